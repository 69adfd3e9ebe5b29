# The unit tests of the AMD back end and of the RPC server.

add_unit_test(hsa_headers)

if(LIGHTER_OFFLOAD_VERSION LESS 19)
  foreach(name amd_kernels hsa_driver)
    add_skipped_test(unit.${name} "code objects of version 6 need clang 19")
  endforeach()
  return()
endif()
set(amd_cc ${offload_cc} ${LIGHTER_OFFLOAD_VERSION} --target=amdgcn-amd-amdhsa -nogpulib -O2 -w
  -cl-std=CL2.0)
set(amd_source ${CMAKE_CURRENT_SOURCE_DIR}/helpers/amd_kernels.cl)
set(amd_processors gfx90a gfx1100 gfx942)
set(amd_versions 4 5 6)
foreach(processor version IN ZIP_LISTS amd_processors amd_versions)
  set(object amd_kernels_v${version})
  set(compile ${amd_cc} -mcpu=${processor} -mcode-object-version=${version})
  add_custom_command(OUTPUT ${object}.co ${object}_last.co DEPENDS ${amd_source} VERBATIM
    COMMAND ${compile} -c ${amd_source} -o ${object}.o
    COMMAND ${compile} -DFUNCTION -c ${amd_source} -o ${object}_function.o
    COMMAND ${compile} ${object}.o ${object}_function.o -o ${object}.co
    COMMAND ${compile} ${object}_function.o ${object}.o -o ${object}_last.co)
  list(APPEND amd_objects ${object}.co)
endforeach()
add_custom_target(amd_objects DEPENDS ${amd_objects})
add_unit_test(amd_kernels)
add_dependencies(test_amd_kernels amd_objects)

add_offload_program(amd_twin.so helpers/amd_twin.c VERSION ${LIGHTER_OFFLOAD_VERSION} LINK -shared)
add_unit_test(hsa_driver)
add_dependencies(test_hsa_driver amd_objects offload_amd_twin_so)
set_tests_properties(unit.hsa_driver PROPERTIES FAIL_REGULAR_EXPRESSION "stand-in: ")
