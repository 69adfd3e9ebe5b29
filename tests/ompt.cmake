# The test of the tool interface. Its last cases use the stand-in drivers and their programs.
add_python_test(ompt)
