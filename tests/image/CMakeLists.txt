# Device images: how they are parsed, chosen and registered, `lighter inspect` and `lighter wrap`.
add_unit_test(image)
add_unit_test(target)
add_unit_test(binary LIBRARIES lighter_binary)
if(machine STREQUAL "x86_64")
  add_unit_test(x86)
endif()
if(NOT with_all)
  return()
endif()

add_program_test(registration.c) # it makes up x86-64 images

# The runtime once more, with a synthetic machine in place of the real back ends.
add_library(synthetic SHARED ${support}/synthetic.c $<TARGET_OBJECTS:lighter_entry_objects>
  $<TARGET_OBJECTS:lighter_core_objects>)
link_as_part(synthetic)
set_target_properties(synthetic PROPERTIES OUTPUT_NAME omptarget VERSION 22.1
  LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/synthetic)
add_executable(loader ${fixtures}/loader.c)
target_link_libraries(loader PRIVATE lighter_options synthetic)
target_link_options(loader PRIVATE -rdynamic)
add_python_test(registration)

add_python_test(inspect)
add_python_test(wrap)
set_tests_properties(inspect wrap PROPERTIES FIXTURES_SETUP seeds)

# Without libFuzzer, each runs once over the seeds and over fixtures/fuzz.
add_custom_target(fuzzers)
foreach(name image file wrap recording)
  add_executable(fuzz_${name} fuzz/fuzz_${name}.c)
  target_link_libraries(fuzz_${name} PRIVATE lighter_binary lighter_recording)
  add_dependencies(fuzzers fuzz_${name})
  if(LIGHTER_SANITIZE MATCHES "fuzzer")
    target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
  else()
    target_sources(fuzz_${name} PRIVATE fuzz/replay.c)
    add_test(NAME replay.${name} COMMAND fuzz_${name} ${fixtures}/fuzz ${PROJECT_BINARY_DIR}/tests/seeds)
    set_tests_properties(replay.${name} PROPERTIES FIXTURES_REQUIRED seeds TIMEOUT 120)
  endif()
endforeach()
