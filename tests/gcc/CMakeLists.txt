# Programs from gcc, g++ and gfortran.
file(GLOB files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} test_*.py)
foreach(file ${files})
  string(REGEX REPLACE "^test_|\\.py$" "" name ${file})
  add_python_test(${name} PLAIN)
endforeach()
