# test_jit_fortran.py builds this, with the flags for offloading in CMAKE_Fortran_FLAGS.
cmake_minimum_required(VERSION 3.24)
project(many_files Fortran)
find_package(Lighter REQUIRED)

add_library(steps STATIC steps.f90 state.f90)
add_executable(app main.f90)
target_link_libraries(app steps)
lighter_add_bitcode(app steps)
