# A project that runs on Lighter and has it check its tests. Configure it with CC set to a clang.
cmake_minimum_required(VERSION 3.18)
project(Saxpy LANGUAGES C)

find_package(Lighter 0.1 REQUIRED)

set(offloading -fopenmp -fopenmp-targets=x86_64-pc-linux-gnu)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL "aarch64")
  set(offloading -fopenmp -fopenmp-targets=aarch64-unknown-linux-gnu)
endif()
add_compile_options(-g ${offloading})
add_link_options(${offloading})

add_executable(saxpy saxpy.c)
target_link_libraries(saxpy PRIVATE Lighter::runtime)
install(TARGETS saxpy)

enable_testing()
lighter_add_check(NAME saxpy OPTIONS --strict COMMAND saxpy 1000)

option(WITH_BUG "Add a program that forgets a map clause, and a test that fails for it" OFF)
if(WITH_BUG)
  add_executable(buggy saxpy.c)
  target_compile_definitions(buggy PRIVATE FORGET_A_MAP)
  target_link_libraries(buggy PRIVATE Lighter::runtime)
  lighter_add_check(NAME buggy COMMAND buggy 1000)
endif()
