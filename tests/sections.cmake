# Strided updates without -g. programs/strided.c and fortran/sections.f90 have the rest.
if(NOT LIGHTER_SANITIZE)
  add_python_test(sections)
endif()
