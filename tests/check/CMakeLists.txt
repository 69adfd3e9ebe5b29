# `lighter check`: what it finds, how it reports that, and what it says that it saw.
add_python_test(check)
add_python_test(check_reports)
add_python_test(check_coverage PLAIN)
