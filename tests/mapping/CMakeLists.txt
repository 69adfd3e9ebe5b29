# The rules of mapping, the table and the pool, and the device memory routines.
add_unit_test(rules SOURCES model.c LIBRARIES stand_in)
add_unit_test(threads THREADS LIBRARIES stand_in)
add_unit_test(pool THREADS LIBRARIES stand_in)

add_program_test(mapping.c ISOLATED)
add_program_test(structs.c ISOLATED)
add_program_test(strided.c ISOLATED)
add_program_test(routines.c ISOLATED)
add_program_test(cpp.cpp ISOLATED)
add_program_test(shared_memory.c)
add_program_test(zero_copy.c)

# Strided updates without -g. strided.c and fortran/sections.f90 have the rest.
add_python_test(sections PLAIN)
