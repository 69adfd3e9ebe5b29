# Kernels on the CPU device.
add_unit_test(invoke)
add_unit_test(width)

add_program_test(device.c ISOLATED)
add_program_test(device_runtime.c ISOLATED)
add_program_test(teams.c ISOLATED)
add_program_test(steady.c)
