# The tests of `--cluster`. They skip what needs an MPI that is not installed.
add_library(mpi_spy MODULE support/mpi_spy.c)
target_include_directories(mpi_spy PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(mpi_spy PRIVATE ${CMAKE_DL_LIBS})
add_offload_program(cluster_cases helpers/cluster_cases.c VERSION ${LIGHTER_OFFLOAD_VERSION}
  COMPILE -O1 -g -fopenmp-version=51 -D_GNU_SOURCE -I${CMAKE_CURRENT_SOURCE_DIR}/support
  LINK $<TARGET_OBJECTS:harness> DEPENDS harness $<TARGET_OBJECTS:harness> support/harness.h)
add_python_test(cluster)
set_tests_properties(cluster PROPERTIES COST 30)
