# The stand-in for libgomp; see tools/gomp/gomp.c.

# A program only starts if this has every version of libgomp's that it names. These are GCC 16's.
set(versions
  OMP_1.0 OMP_2.0 OMP_3.0 OMP_3.1 OMP_4.0 OMP_4.5 OMP_5.0 OMP_5.0.1 OMP_5.0.2 OMP_5.1 OMP_5.1.1
  OMP_5.2 GOMP_1.0 GOMP_2.0 GOMP_3.0 GOMP_4.0 GOMP_4.0.1 GOMP_4.5 GOMP_5.0 GOMP_5.0.1 GOMP_5.1
  GOMP_5.1.1 GOMP_5.1.2 GOMP_5.1.3 GOMP_6.0 GOMP_6.0.1 OACC_2.0 OACC_2.0.1 OACC_2.5 OACC_2.5.1
  OACC_2.6 OACC_2.6.1 GOACC_2.0 GOACC_2.0.1 GOACC_2.0.2 GOMP_PLUGIN_1.0 GOMP_PLUGIN_1.1
  GOMP_PLUGIN_1.2 GOMP_PLUGIN_1.3 GOMP_PLUGIN_1.4)
list(TRANSFORM versions APPEND " {}")
file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/gomp.map CONTENT "${versions};\n")

# Only its name matters, which the audit module leads to the real libgomp.
add_library(lighter-gomp-alias SHARED ${release})
set_target_properties(lighter-gomp-alias PROPERTIES PREFIX "")

add_library(lighter-gomp MODULE tools/gomp/gomp.c)
target_include_directories(lighter-gomp PRIVATE src)
target_link_libraries(lighter-gomp PRIVATE lighter-gomp-alias ${CMAKE_DL_LIBS})
target_link_options(lighter-gomp PRIVATE "LINKER:--version-script=${PROJECT_BINARY_DIR}/gomp.map"
  LINKER:-soname,libgomp.so.1,--no-as-needed,-z,nodelete)
set_target_properties(lighter-gomp PROPERTIES SKIP_BUILD_RPATH ON)
list(APPEND modules gomp)

# Lines and names for GCC's constructs, from the program's debugging information.
find_library(LIBDW dw REQUIRED)
find_library(LIBELF elf REQUIRED)
find_sources(gcc_names_sources src/front/gcc/debug/*.c)
add_module(gcc-names ${gcc_names_sources} USES ${LIBDW} ${LIBELF})
