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
set(stand_in support/stand_in.c ${abi}/run.c ${abi}/maps.c ${abi}/mapper.c ${abi}/strided.c)
add_unit_test(threads ${stand_in})
add_unit_test(pool ${stand_in})
# libomp is not built for ThreadSanitizer, so that runs on the table and the pool alone.
if(LIGHTER_SANITIZE MATCHES "thread")
  return()
endif()
add_unit_test(rules unit/model.c ${stand_in})
add_unit_test(btree)
add_unit_test(image)
add_unit_test(width)
add_unit_test(text ${PROJECT_SOURCE_DIR}/tools/lighter/json.c)

add_library(harness OBJECT support/harness.c)
target_link_libraries(harness PRIVATE lighter_options)
set_target_properties(harness PROPERTIES INTERPROCEDURAL_OPTIMIZATION OFF)

set(flags -O1 -g -fopenmp-version=52 -fopenmp-extensions -D_GNU_SOURCE -I${CMAKE_CURRENT_SOURCE_DIR}/support)
add_offload_program(plugin.so helpers/plugin.c COMPILE ${flags} LINK -shared)
add_offload_program(data_only.so helpers/data_only.c COMPILE ${flags} LINK -shared)
add_offload_program(probe helpers/probe.c COMPILE ${flags} -O0)

file(GLOB programs CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} programs/*.c programs/*.cpp)
foreach(source ${programs})
  get_filename_component(name ${source} NAME_WE)
  add_offload_program(${name} ${source} COMPILE ${flags} LINK -rdynamic $<TARGET_OBJECTS:harness>
    DEPENDS harness $<TARGET_OBJECTS:harness> support/harness.h)
  add_test(NAME program.${name} COMMAND lighter run -- ./${name})
  set_tests_properties(program.${name} PROPERTIES TIMEOUT 300)
endforeach()

add_test(NAME command COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/command/test_command.py)
set_tests_properties(command PROPERTIES TIMEOUT 300 ENVIRONMENT
  "BUILD_DIR=${PROJECT_BINARY_DIR};OFFLOAD_CC=${LIGHTER_OFFLOAD_CC};SANITIZE=${LIGHTER_SANITIZE}")
