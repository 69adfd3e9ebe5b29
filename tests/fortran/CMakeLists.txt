# flang cannot build with the sanitizers, whose runtime would have to come first in the program.
if(LIGHTER_SANITIZE)
  return()
endif()

find_program(FLANG flang-22)
if(NOT FLANG)
  add_skipped_test(fortran "flang-22 is missing")
  return()
endif()

# Nothing but -L ties a program to Lighter. -w is for the routines declared without omp_lib.
function(add_fortran_test name source)
  set(folder ${CMAKE_CURRENT_BINARY_DIR}/${name}.modules)
  file(MAKE_DIRECTORY ${folder})
  add_custom_command(OUTPUT ${name} VERBATIM DEPENDS ${source} checks.inc
    COMMAND ${offload_cc} flang -fopenmp -fopenmp-targets=x86_64-pc-linux-gnu -fopenmp-version=52
      -w -module-dir ${folder} ${ARGN} ${CMAKE_CURRENT_SOURCE_DIR}/${source}
      -L${LIGHTER_LIBRARY_DIR} -o ${name})
  add_custom_target(fortran_${name} ALL DEPENDS ${name})
  add_dependencies(fortran_${name} omptarget)
  add_test(NAME fortran.${name} COMMAND lighter run -- ./${name})
  set(tests fortran.${name})
  if(name MATCHES "kernels|mapping|sections")
    add_test(NAME isolated.fortran.${name} COMMAND lighter run --isolated -- ./${name})
    list(APPEND tests isolated.fortran.${name})
  endif()
  set_tests_properties(${tests} PROPERTIES TIMEOUT 120
    ENVIRONMENT "OMP_TARGET_OFFLOAD=mandatory;OMP_NUM_THREADS=4;OMP_DYNAMIC=false")
endfunction()

# With these flags flang promises a thread for each iteration, which a CPU does not have.
add_fortran_test(kernels kernels.f90 -O2
  -fopenmp-assume-teams-oversubscription -fopenmp-assume-threads-oversubscription)
add_fortran_test(mapping mapping.f90 -O0 -g)
add_fortran_test(mapping_optimized mapping.f90 -O2)
add_fortran_test(sections sections.f90 -O1)
add_test(NAME checked.fortran.sections COMMAND lighter check -- ./sections)
set_tests_properties(checked.fortran.sections PROPERTIES TIMEOUT 120)
foreach(refusal "row;'a\\(2,:\\)'.* as if it were contiguous" "block;'a\\(2:3,2:4\\)'.* as if it were contiguous"
    "element;'heap\\(i,j\\)'.* write i:i" "entered;'v'.* whose strides flang drops"
    "crossing;'column'.* only partly" "component;which component.*'points%y'"
    "unsure;'other'.* name a pointer")
  list(GET refusal 0 case)
  list(GET refusal 1 message)
  add_test(NAME fortran.refuses_${case} COMMAND lighter run -- ./sections ${case})
  set_tests_properties(fortran.refuses_${case} PROPERTIES TIMEOUT 120
    PASS_REGULAR_EXPRESSION "^lighter: error: [^\n]*${message}[^\n]*\n$")
endforeach()
add_fortran_test(shared_memory shared_memory.f90)
add_fortran_test(messages messages.f90)
set_tests_properties(fortran.messages PROPERTIES PASS_REGULAR_EXPRESSION "^before\ninside 1.5\nafter\n\
lighter: error: 'grid\\(1:3\\)' \\(12 bytes at 0x[0-9a-f]+, named at messages.f90:4\\) extends [^(]*$")
