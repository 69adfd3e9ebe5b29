# The tests that are particular to aarch64. scripts/test-aarch64 runs them under qemu-user.
function(add_command_test name pattern)
  add_test(NAME command.${name} COMMAND lighter ${ARGN})
  set_tests_properties(command.${name} PROPERTIES PASS_REGULAR_EXPRESSION "${pattern}" TIMEOUT 60)
endfunction()

add_command_test(check "^lighter: error: 'lighter check' works only on x86-64[^\n]*\n$" check -- true)
add_command_test(wrap "^lighter: error: 'lighter wrap' works only on x86-64[^\n]*\n$" wrap a -o a.o)

if(CMAKE_CROSSCOMPILING)
  function(add_core_test core target name)
    add_command_test(devices.${core} "\"aarch64\", \"target\": \"${target}\", \"name\": \"${name}" devices --json)
    set_tests_properties(command.devices.${core} PROPERTIES ENVIRONMENT QEMU_CPU=${core})
  endfunction()
  add_core_test(cortex-a72 aarch64 "Arm Cortex-A72")
  add_core_test(neoverse-n1 aarch64.lse "Arm Neoverse N1")
  add_core_test(a64fx aarch64.sve "Fujitsu A64FX")
  add_core_test(max aarch64.sve2 CPU)

  find_program(QEMU ${CMAKE_CROSSCOMPILING_EMULATOR} REQUIRED)
  add_library(through_qemu MODULE ${support}/through_qemu_aarch64.c)
  target_compile_definitions(through_qemu PRIVATE QEMU="${QEMU}")
  target_link_libraries(through_qemu PRIVATE lighter_options)
endif()

if(NOT with_programs)
  return()
endif()
add_offload_program(heat ${PROJECT_SOURCE_DIR}/examples/heat.c COMPILE -O2 -g LINK -lm)
add_test(NAME example.heat COMMAND lighter run -- ./heat)
set_tests_properties(example.heat PROPERTIES TIMEOUT 300)
add_command_test(inspect "aarch64-unknown-linux-gnu.*__omp_offloading_" inspect heat)
add_command_test(profile "kernels .* launches on device 0" profile -- ../mapping/strided)
if(NOT CMAKE_CROSSCOMPILING)
  return()
endif()

# The harness would object to the line that qemu adds when a worker dies.
add_command_test(fault "isolated.c:[0-9]+: device 0: a kernel read 0x" run --isolated -- ../isolated/isolated)
set_tests_properties(command.fault PROPERTIES ENVIRONMENT HARNESS_CASE=nor_a_global)

set(beyond_qemu
  # They measure resident memory, which is qemu's.
  reloading_leaks_nothing a_million_mappings_cost_at_most_150_bytes_each
  a_pause_gives_pooled_memory_back
  # qemu has no limit on addresses, no seccomp, no subreaper and no robust mutexes.
  no_memory_left a_steady_launch_neither_allocates_nor_calls_the_system
  a_host_that_is_killed_leaves_no_worker and_one_whose_monitor_is_killed
  # It lays out every process in its own way, and prints a line when one crashes.
  a_kernel_cannot_read_the_heap nor_a_global nor_the_stack nor_the_c_library
  an_overlap_that_cannot_be_helped_is_told many_threads_get_one_message
  # It has a thread of its own, so the program's are never the last.
  main_may_end_with_pthread_exit threads_may_end_after_their_tasks_and_so_may_main
  # It crashes itself when the child of a threaded process starts a thread.
  a_child_offloads_whatever_other_threads_were_doing)
list(JOIN beyond_qemu " " names)
set(program_environment "HARNESS_SKIP= ${names} " PARENT_SCOPE)

# The worker has memory of its own where the host has its tables.
set(with_tables "HARNESS_SKIP= ${names} a_virtual_call_reaches_the_device_function ")
set(isolated_environment "${with_tables}" PARENT_SCOPE)

# Pages as on Grace, which qemu pretends to have up to version 8. It cannot load an audit module then.
execute_process(COMMAND ${QEMU} -h OUTPUT_VARIABLE help)
if(NOT help MATCHES "set the host page size")
  return()
endif()
set(large QEMU_PAGESIZE=65536 LD_LIBRARY_PATH=${LIGHTER_LIBRARY_DIR} "HARNESS_SKIP= ${names} ")
foreach(program mapping/cpp cpu/device mapping/routines)
  get_filename_component(name ${program} NAME)
  add_test(NAME large_pages.${name} COMMAND ${QEMU} ../${program})
  set_tests_properties(large_pages.${name} PROPERTIES TIMEOUT 300 ENVIRONMENT "${large}")
endforeach()
add_test(NAME large_pages.isolated COMMAND ${QEMU} ../isolated/isolated)
add_test(NAME large_pages.isolated_cpp COMMAND ${QEMU} ../mapping/cpp)
set_tests_properties(large_pages.isolated large_pages.isolated_cpp PROPERTIES TIMEOUT 300
  ENVIRONMENT "${large};LIGHTER_ISOLATED=on;${with_tables}")
