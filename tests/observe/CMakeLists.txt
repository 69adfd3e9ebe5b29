# The profile, the tool interface, LLVM's own switches and outside tools. Some use the stand-in drivers.
set(profile ${PROJECT_SOURCE_DIR}/src/observe/profile)
if(machine STREQUAL "x86_64")
  add_unit_test(hash SOURCES ${profile}/hash_x86_64.c ${profile}/hash_avx2_x86_64.c
    ${profile}/hash_avx512_x86_64.c)
endif()
if(NOT with_all)
  return()
endif()

add_executable(scribbled_trace ${fixtures}/info_scribbled.c ${profile}/trace.c)
target_link_libraries(scribbled_trace PRIVATE lighter_core)
add_python_test(info)
add_python_test(ompt)
add_python_test(page PLAIN)
add_python_test(profile)
add_python_test(tools PLAIN)
