# Isolated devices and their worker. The programs of other subjects run on them too, as isolated.NAME.
if(machine STREQUAL "x86_64")
  add_unit_test(access)
endif()
add_unit_test(interrupted SOURCES ${worker}/interrupted_${machine}.c)

add_program_test(isolated.c)
add_python_test(effects PLAIN)
