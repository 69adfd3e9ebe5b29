# Each subject has a folder, which docs/contributing/testing.md lists.
# A build has unit tests, then perhaps OpenMP programs, then perhaps all the rest.
# libomp is not built for ThreadSanitizer, and the rest builds for x86-64 by name.
if(LIGHTER_TESTS AND NOT LIGHTER_SANITIZE MATCHES "thread")
  set(with_programs ON)
  include(${PROJECT_SOURCE_DIR}/cmake/Offload.cmake)
  if(machine STREQUAL "x86_64")
    set(with_all ON)
    find_package(Python3 REQUIRED COMPONENTS Interpreter)
  endif()
endif()

set(fixtures ${CMAKE_CURRENT_SOURCE_DIR}/fixtures)
set(support ${CMAKE_CURRENT_SOURCE_DIR}/support)
set(worker ${PROJECT_SOURCE_DIR}/tools/worker)
include(support/Tests.cmake)

# The programs are built with every clang that is ready.
set(other_versions "")
if(with_all AND NOT LIGHTER_SANITIZE)
  string(REPLACE " " ";" ready "${LIGHTER_READY_VERSIONS}")
  foreach(version RANGE 14 23)
    if(version EQUAL LIGHTER_OFFLOAD_VERSION)
    elseif(version IN_LIST ready)
      list(APPEND other_versions ${version})
    else()
      add_skipped_test(clang${version} "clang ${version} is missing")
    endif()
  endforeach()
endif()

add_subdirectory(support)
if(machine STREQUAL "aarch64")
  add_subdirectory(aarch64) # first, since it says what the programs must leave out
endif()
foreach(subject base image mapping cpu isolated nowait gpu cluster linking command observe)
  add_subdirectory(${subject})
endforeach()
if(with_all)
  foreach(subject fixtures check fortran gcc jit record robustness project)
    add_subdirectory(${subject})
  endforeach()
endif()
