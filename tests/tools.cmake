# The tests of `lighter inspect` and `lighter wrap`, and the fuzzers of what they read.
add_unit_test(binary)
target_link_libraries(test_binary PRIVATE lighter_binary)

string(REPLACE ";" " " sanitizer_flags "${sanitize_linking}")
list(APPEND environment "SANITIZE_LINKING=${sanitizer_flags}")
add_python_test(inspect)
add_python_test(wrap)
set_tests_properties(inspect wrap PROPERTIES FIXTURES_SETUP seeds)

# Without libFuzzer, each runs once over the seeds and over fuzz/inputs.
add_custom_target(fuzzers)
foreach(name image file wrap)
  add_executable(fuzz_${name} fuzz/fuzz_${name}.c)
  target_link_libraries(fuzz_${name} PRIVATE lighter_binary)
  add_dependencies(fuzzers fuzz_${name})
  if(LIGHTER_SANITIZE MATCHES "fuzzer")
    target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
  else()
    target_sources(fuzz_${name} PRIVATE fuzz/replay.c)
    add_test(NAME replay.${name} COMMAND fuzz_${name} ${CMAKE_CURRENT_SOURCE_DIR}/fuzz/inputs seeds)
    set_tests_properties(replay.${name} PROPERTIES FIXTURES_REQUIRED seeds TIMEOUT 120)
  endif()
endforeach()
