# Programs of several files and libraries, Lighter's own modules, forks, and the end of a process.
add_program_test(lifecycle.c ISOLATED LIBRARIES plugin data_only)
add_program_test(indirect.c ISOLATED)

add_python_test(linking)
add_python_test(compilers PLAIN)
add_python_test(modules PLAIN)
