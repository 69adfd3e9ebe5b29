# The stand-in drivers, and the tests of the GPU back ends that run on them.
set(drivers_folder ${CMAKE_CURRENT_BINARY_DIR}/drivers)

# Builds drivers/FOLDER into libNAME.so.1. Like a real driver, it is never unloaded.
function(add_stand_in folder name)
  file(GLOB sources CONFIGURE_DEPENDS drivers/${folder}/*.c)
  add_library(stand_in_${folder} SHARED ${sources})
  target_include_directories(stand_in_${folder} PRIVATE drivers)
  target_link_libraries(stand_in_${folder} PRIVATE lighter_options ${ARGN})
  target_link_options(stand_in_${folder} PRIVATE LINKER:-z,nodelete,-Bsymbolic-functions)
  set_target_properties(stand_in_${folder} PROPERTIES OUTPUT_NAME ${name} SOVERSION 1
    LIBRARY_OUTPUT_DIRECTORY ${drivers_folder} INTERPROCEDURAL_OPTIMIZATION OFF)
endfunction()

add_stand_in(core stand-in-core)
add_stand_in(cuda cuda stand_in_core)
# Its prototypes are in cuda.h, against which a test compiles it.
target_compile_options(stand_in_cuda PRIVATE -Wno-missing-prototypes)
