# The stand-ins for the vendors' drivers.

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

add_stand_in(core stand-in-core)
add_stand_in(cuda cuda stand_in_core)
# Its prototypes are in cuda.h, against which a test compiles it.
target_compile_options(stand_in_cuda PRIVATE -Wno-missing-prototypes)

# It is built against the vendor's own headers.
find_path(HSA_HEADERS hsa/hsa_ext_amd.h HINTS /opt/rocm/include)
if(HSA_HEADERS)
  add_stand_in(hsa hsa-runtime64 stand_in_core)
  target_include_directories(stand_in_hsa SYSTEM PUBLIC ${HSA_HEADERS})
endif()
