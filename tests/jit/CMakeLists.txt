# Bitcode images, which are compiled at run time.
add_python_test(jit)
