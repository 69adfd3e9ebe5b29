# The kinds of test. Each function does nothing in a build that cannot have its kind.
# PLAIN keeps a test out of the builds with sanitizers.
find_library(CMOCKA cmocka REQUIRED)
find_path(CMOCKA_HEADERS cmocka.h REQUIRED)

# Stands for a test that cannot be built here. run.py lists the reason.
function(add_skipped_test name reason)
  add_test(NAME ${name} COMMAND ${CMAKE_COMMAND} -E echo "skipped: all: ${reason}")
  set_tests_properties(${name} PROPERTIES SKIP_REGULAR_EXPRESSION "skipped")
endfunction()

# unit.NAME, from test_NAME.c. Only those with THREADS run under ThreadSanitizer.
function(add_unit_test name)
  cmake_parse_arguments(PARSE_ARGV 1 given "THREADS" "" "SOURCES;HEADERS;LIBRARIES")
  if(LIGHTER_SANITIZE MATCHES "thread" AND NOT given_THREADS)
    return()
  endif()
  add_executable(test_${name} test_${name}.c ${given_SOURCES})
  target_include_directories(test_${name} PRIVATE ${support})
  target_include_directories(test_${name} SYSTEM PRIVATE ${CMOCKA_HEADERS} ${given_HEADERS})
  target_link_libraries(test_${name} PRIVATE lighter_core ${CMOCKA} ${given_LIBRARIES})
  add_test(NAME unit.${name} COMMAND test_${name} $<TARGET_FILE:omptarget>)
  set_tests_properties(unit.${name} PROPERTIES TIMEOUT 120 SKIP_REGULAR_EXPRESSION "^skipped: all: ")
endfunction()

# Builds a program of cases; see harness.h. What follows the source is as for add_offload_program.
function(add_harness_program output source)
  add_offload_program(${output} ${source} COMPILE -O1 -g -D_GNU_SOURCE -I${support} ${ARGN}
    LINK $<TARGET_OBJECTS:harness> DEPENDS harness $<TARGET_OBJECTS:harness> ${support}/harness.h)
endfunction()

# program.NAME, clangN.NAME for each other clang, and with ISOLATED isolated.NAME.
# LIBRARIES and HOST_LIBRARIES are fixtures that the program opens, with and without device code.
function(add_program_test source)
  cmake_parse_arguments(PARSE_ARGV 1 given "ISOLATED" "" "LIBRARIES;HOST_LIBRARIES")
  if(NOT with_programs)
    return()
  endif()
  get_filename_component(name ${source} NAME_WE)
  foreach(version ${LIGHTER_OFFLOAD_VERSION} ${other_versions})
    set(test program.${name})
    set(folder "")
    if(NOT version EQUAL LIGHTER_OFFLOAD_VERSION)
      set(test clang${version}.${name})
      set(folder clang${version}/)
    endif()
    set(standard 52)
    if(version LESS 15)
      set(standard 51)
    endif()
    set(common VERSION ${version}
      COMPILE -fopenmp-version=${standard} -fopenmp-extensions -Wno-pass-failed -Wno-openmp-mapping)
    set(shared ${common} -O1 -g -D_GNU_SOURCE LINK -shared)
    file(MAKE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/${folder})
    foreach(library ${given_LIBRARIES})
      add_offload_program(${folder}${library}.so ${fixtures}/${library}.c ${shared})
    endforeach()
    foreach(library ${given_HOST_LIBRARIES})
      add_offload_program(${folder}${library}.so ${fixtures}/${library}.c ${shared} HOST_ONLY)
    endforeach()
    add_harness_program(${folder}${name} ${source} ${common} LINK -rdynamic)
    add_test(NAME ${test} COMMAND lighter run -- ./${name}
      WORKING_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/${folder})
    set_tests_properties(${test} PROPERTIES TIMEOUT 300 ENVIRONMENT "${program_environment}")
  endforeach()
  if(given_ISOLATED)
    add_test(NAME isolated.${name} COMMAND lighter run --isolated -- ./${name})
    set_tests_properties(isolated.${name} PROPERTIES TIMEOUT 300 ENVIRONMENT "${isolated_environment}")
  endif()
endfunction()

# NAME, from test_NAME.py. One that is APART has a target of its own in the Makefile, which prepares it.
function(add_python_test name)
  # They are the longest, and so have a cost that starts them first. A later value wins.
  cmake_parse_arguments(given "PLAIN;APART" "COST;TIMEOUT" "ENVIRONMENT" COST 10 TIMEOUT 600 ${ARGN})
  if(NOT with_all OR (given_PLAIN AND LIGHTER_SANITIZE))
    return()
  endif()
  set(when "")
  if(given_APART)
    set(when CONFIGURATIONS apart)
  endif()
  list(JOIN sanitize_linking " " linking)
  set(environment BUILD_DIR=${PROJECT_BINARY_DIR} OFFLOAD_VERSION=${LIGHTER_OFFLOAD_VERSION}
    SANITIZE=${LIGHTER_SANITIZE} "SANITIZE_LINKING=${linking}" ${given_ENVIRONMENT})
  add_test(NAME ${name} ${when} COMMAND Python3::Interpreter -B ${support}/main.py ${name})
  set_tests_properties(${name} PROPERTIES COST ${given_COST} TIMEOUT ${given_TIMEOUT} SKIP_RETURN_CODE 77
    ENVIRONMENT "${environment}")
endfunction()
