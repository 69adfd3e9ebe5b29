# The tests of `lighter inspect`, `lighter wrap` and the reports of `lighter check`, and the fuzzers.

string(REPLACE ";" " " sanitizer_flags "${sanitize_linking}")
list(APPEND environment "SANITIZE_LINKING=${sanitizer_flags}")
add_python_test(inspect)
add_python_test(wrap)
add_python_test(linking)
add_python_test(check_reports)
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

# What users rely on: the recorded interface, the docs, settings as typed, and the limits.
add_executable(settings_page ${PROJECT_SOURCE_DIR}/tools/docs/settings_page.c)
target_link_libraries(settings_page PRIVATE lighter_core)
add_custom_target(settings-doc COMMAND settings_page > ${PROJECT_SOURCE_DIR}/docs/settings.md)
add_python_test(settings)
if(NOT LIGHTER_SANITIZE)
  add_python_test(interface)
  add_python_test(docs)
  add_python_test(tools)
  add_offload_program(limits helpers/limits.c VERSION ${LIGHTER_OFFLOAD_VERSION}
    COMPILE -O1 -g -D_GNU_SOURCE -I${CMAKE_CURRENT_SOURCE_DIR}/support
    LINK $<TARGET_OBJECTS:harness> DEPENDS harness $<TARGET_OBJECTS:harness> support/harness.h)
  add_test(NAME limits COMMAND lighter run -- ./limits)
endif()
