# The tests of the files that Lighter writes, of what a check says that it saw, and of the modules.
add_python_test(report_files)
if(NOT LIGHTER_SANITIZE)
  add_python_test(check_coverage)
  add_python_test(modules)
endif()
