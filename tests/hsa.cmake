# The tests of the AMD back end that need no stand-in for its library, and of the RPC server.
add_unit_test(rpc unit/rpc_warp.c)
add_unit_test(rpc_format)

add_unit_test(hsa_headers)
set_tests_properties(unit.hsa_headers PROPERTIES SKIP_REGULAR_EXPRESSION "skipped")

if(LIGHTER_OFFLOAD_VERSION LESS 19)
  add_test(NAME unit.amd_kernels COMMAND ${CMAKE_COMMAND} -E echo "skipped: v6 needs clang 19")
  set_tests_properties(unit.amd_kernels PROPERTIES SKIP_REGULAR_EXPRESSION "skipped")
  return()
endif()
set(amd_cc ${offload_cc} ${LIGHTER_OFFLOAD_VERSION} --target=amdgcn-amd-amdhsa -nogpulib -O2 -w)
set(amd_source ${CMAKE_CURRENT_SOURCE_DIR}/helpers/amd_kernels.cl)
set(amd_processors gfx90a gfx1100 gfx942)
set(amd_versions 4 5 6)
foreach(processor version IN ZIP_LISTS amd_processors amd_versions)
  set(object amd_kernels_v${version})
  set(compile ${amd_cc} -mcpu=${processor} -mcode-object-version=${version})
  add_custom_command(OUTPUT ${object}.co DEPENDS ${amd_source} VERBATIM
    COMMAND ${compile} -DSECOND_PART=0 -c ${amd_source} -o ${object}_0.o
    COMMAND ${compile} -DSECOND_PART=1 -c ${amd_source} -o ${object}_1.o
    COMMAND ${compile} ${object}_0.o ${object}_1.o -o ${object}.co)
  list(APPEND amd_objects ${object}.co)
endforeach()
add_unit_test(amd_kernels ${amd_objects})
