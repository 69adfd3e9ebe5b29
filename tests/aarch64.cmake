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
  add_library(through_qemu MODULE support/through_qemu.c)
  target_compile_definitions(through_qemu PRIVATE QEMU="${QEMU}")
  target_link_libraries(through_qemu PRIVATE lighter_options)
endif()
