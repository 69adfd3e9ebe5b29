# The stand-ins for the vendors' drivers.

# For a build without tests, tests/gpu/simulate builds this folder alone.
if(CMAKE_CURRENT_SOURCE_DIR STREQUAL CMAKE_SOURCE_DIR)
  cmake_minimum_required(VERSION 3.18)
  project(stand_ins C)
  set(CMAKE_C_VISIBILITY_PRESET hidden)
  add_compile_definitions(_GNU_SOURCE)
  add_compile_options(-O1)
  add_library(lighter_options INTERFACE)
  target_include_directories(lighter_options INTERFACE ../../../src)
  target_link_libraries(lighter_options INTERFACE pthread ${CMAKE_DL_LIBS})
endif()

# Builds FOLDER into libNAME.so.1. Like a real driver, it is never unloaded.
function(add_stand_in folder name)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.c)
  add_library(stand_in_${folder} SHARED ${sources})
  target_include_directories(stand_in_${folder} PRIVATE .)
  target_link_libraries(stand_in_${folder} PRIVATE lighter_options ${ARGN})
  # A back end spells the driver's types in its own way, which a real driver cannot notice.
  if(LIGHTER_SANITIZE MATCHES "undefined")
    set_source_files_properties(${sources} PROPERTIES COMPILE_OPTIONS -fno-sanitize=function)
  endif()
  target_link_options(stand_in_${folder} PRIVATE LINKER:-z,nodelete,-Bsymbolic-functions)
  set_target_properties(stand_in_${folder} PROPERTIES OUTPUT_NAME ${name} SOVERSION 1)
endfunction()

# It switches stacks, so it has no sanitizer, and its loops must not become calls of memcpy.
file(GLOB simulator_sources CONFIGURE_DEPENDS simulator/*.c)
add_library(simulator OBJECT ${simulator_sources})
target_compile_options(simulator PRIVATE -O2 -fno-builtin -frounding-math -fcf-protection=none)
set_target_properties(simulator PROPERTIES POSITION_INDEPENDENT_CODE ON)

# Retargeted code calls the compiler's helpers, which the core looks up by name.
add_stand_in(core stand-in-core simulator -Wl,--push-state,--no-as-needed m gcc_s -Wl,--pop-state)
add_stand_in(cuda cuda stand_in_core)
# Its prototypes are in cuda.h, against which a test compiles it.
target_compile_options(stand_in_cuda PRIVATE -Wno-missing-prototypes)

# It is built against the vendor's own headers.
find_path(HSA_HEADERS hsa/hsa_ext_amd.h HINTS /opt/rocm/include)
if(HSA_HEADERS)
  add_stand_in(hsa hsa-runtime64 stand_in_core)
  target_include_directories(stand_in_hsa SYSTEM PUBLIC ${HSA_HEADERS})
endif()
