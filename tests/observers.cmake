# The tests of the tool interface, LLVM's own switches and the profile. Some use the stand-in drivers.
add_executable(scribbled_trace command/sources/info_scribbled.c
  ${PROJECT_SOURCE_DIR}/src/observe/profile/trace.c)
target_link_libraries(scribbled_trace PRIVATE lighter_core)
add_python_test(info)
add_python_test(ompt)
add_python_test(profile)
