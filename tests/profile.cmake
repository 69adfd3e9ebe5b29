# The tests of `lighter profile`.
add_python_test(profile)
