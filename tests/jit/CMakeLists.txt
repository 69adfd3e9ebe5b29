# Bitcode images, which are compiled at run time.
add_unit_test(heat SOURCES ${PROJECT_SOURCE_DIR}/src/jit/heat.c)
add_python_test(jit)
add_python_test(collapse PLAIN)
add_python_test(jit_fortran PLAIN)
add_python_test(jit_gpu PLAIN)
