find_package(Python3 REQUIRED COMPONENTS Interpreter)
find_library(CMOCKA cmocka REQUIRED)
include(${PROJECT_SOURCE_DIR}/cmake/Offload.cmake)

function(add_unit_test name)
  add_executable(test_${name} unit/test_${name}.c ${ARGN})
  target_include_directories(test_${name} PRIVATE support)
  target_link_libraries(test_${name} PRIVATE lighter_core ${CMOCKA})
  add_test(NAME unit.${name} COMMAND test_${name} $<TARGET_FILE:omptarget>)
  set_tests_properties(unit.${name} PROPERTIES TIMEOUT 120)
endfunction()

set(abi ${PROJECT_SOURCE_DIR}/src/abi)
set(stand_in support/stand_in.c ${abi}/run.c ${abi}/maps.c ${abi}/mapper.c ${abi}/strided.c
  ${abi}/descriptor.c ${abi}/flang.c)
add_unit_test(threads ${stand_in})
add_unit_test(pool ${stand_in})
# libomp is not built for ThreadSanitizer, so that runs on the table and the pool alone.
if(LIGHTER_SANITIZE MATCHES "thread")
  return()
endif()
add_unit_test(rules unit/model.c ${stand_in})
add_unit_test(btree)
add_unit_test(copies)
add_unit_test(grid)
add_unit_test(image)
add_unit_test(target)
add_unit_test(width)
add_unit_test(text ${PROJECT_SOURCE_DIR}/tools/lighter/json.c)

add_library(harness OBJECT support/harness.c)
target_link_libraries(harness PRIVATE lighter_options)
set_target_properties(harness PROPERTIES INTERPROCEDURAL_OPTIMIZATION OFF)

file(GLOB programs CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} programs/*.c programs/*.cpp)

# Builds the programs into `folder`, which is empty or ends with a slash.
function(add_program_tests version folder label)
  set(standard 52)
  if(version LESS 15)
    set(standard 51)
  endif()
  set(common VERSION ${version} COMPILE -O1 -g -fopenmp-version=${standard} -fopenmp-extensions
    -Wno-pass-failed -Wno-openmp-mapping -D_GNU_SOURCE -I${CMAKE_CURRENT_SOURCE_DIR}/support)
  file(MAKE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/${folder})
  add_offload_program(${folder}plugin.so helpers/plugin.c ${common} LINK -shared)
  add_offload_program(${folder}data_only.so helpers/data_only.c ${common} LINK -shared)
  foreach(source ${programs})
    get_filename_component(name ${source} NAME_WE)
    add_offload_program(${folder}${name} ${source} ${common} LINK -rdynamic $<TARGET_OBJECTS:harness>
      DEPENDS harness $<TARGET_OBJECTS:harness> support/harness.h)
    add_test(NAME ${label}.${name} COMMAND lighter run -- ./${name}
      WORKING_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/${folder})
    set_tests_properties(${label}.${name} PROPERTIES TIMEOUT 300)
  endforeach()
endfunction()

add_program_tests(${LIGHTER_OFFLOAD_VERSION} "" program)
add_offload_program(probe helpers/probe.c VERSION ${LIGHTER_OFFLOAD_VERSION} COMPILE -g)

set(environment BUILD_DIR=${PROJECT_BINARY_DIR} OFFLOAD_VERSION=${LIGHTER_OFFLOAD_VERSION}
  SANITIZE=${LIGHTER_SANITIZE})
function(add_python_test name)
  add_test(NAME ${name} COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/command/test_${name}.py)
  set_tests_properties(${name} PROPERTIES TIMEOUT 600 ENVIRONMENT "${environment}")
endfunction()
add_python_test(command)

# The runtime once more, with a synthetic machine in place of the real back ends.
file(GLOB abi_sources CONFIGURE_DEPENDS ${abi}/*.c)
add_library(synthetic SHARED support/synthetic.c ${abi_sources} $<FILTER:$<TARGET_OBJECTS:lighter_core_objects>,EXCLUDE,/backends\\.c>)
target_link_libraries(synthetic PRIVATE lighter_options)
target_link_options(synthetic PRIVATE LINKER:--version-script=${abi}/exports.map,-Bsymbolic-functions,-z,nodelete)
set_target_properties(synthetic PROPERTIES OUTPUT_NAME omptarget VERSION 22.1
  LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/synthetic)
add_dependencies(synthetic lighter_core_objects)
add_executable(loader helpers/loader.c)
target_link_libraries(loader PRIVATE lighter_options synthetic)
target_link_options(loader PRIVATE -rdynamic)
add_python_test(registration)

if(NOT LIGHTER_SANITIZE)
  add_python_test(compilers)
  string(REPLACE " " ";" ready "${LIGHTER_READY_VERSIONS}")
  foreach(version RANGE 14 23)
    if(version EQUAL LIGHTER_OFFLOAD_VERSION)
    elseif(version IN_LIST ready)
      add_program_tests(${version} clang${version}/ clang${version})
    else()
      add_test(NAME clang${version} COMMAND ${CMAKE_COMMAND} -E echo "skipped: see make test-compilers")
      set_tests_properties(clang${version} PROPERTIES SKIP_REGULAR_EXPRESSION "skipped")
    endif()
  endforeach()
endif()

add_subdirectory(fortran)
include(tools.cmake)
