# `lighter record` and `lighter replay`. A sanitizer's own addresses leave no room for a replay's.
add_python_test(record PLAIN)
add_python_test(recording_format)
set_tests_properties(recording_format PROPERTIES FIXTURES_SETUP seeds)
