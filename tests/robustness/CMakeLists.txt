# Limits, injected failures and the soak. All cap, replace or measure malloc, as sanitizers do.
if(LIGHTER_SANITIZE)
  return()
endif()

add_harness_program(limits limits.c)
add_test(NAME limits COMMAND lighter run -- ./limits)

include(CheckFunctionExists)
check_function_exists(_dl_find_object HAS_DL_FIND_OBJECT)
if(NOT HAS_DL_FIND_OBJECT)
  foreach(name failures soak)
    add_skipped_test(${name} "needs glibc 2.35")
  endforeach()
  return()
endif()

set(folder ${CMAKE_CURRENT_BINARY_DIR})
file(GLOB injector_sources CONFIGURE_DEPENDS injector/*.c)
add_library(injector MODULE ${injector_sources})
target_compile_options(injector PRIVATE -fno-builtin -Wno-format-nonliteral)
set_target_properties(injector PROPERTIES PREFIX "")

# The tour has code for each kind of GPU that has both a compiler and a stand-in here.
set(version ${LIGHTER_OFFLOAD_VERSION})
set(triples x86_64-pc-linux-gnu)
set(for_gpus "")
set(tour_gpus "")
set(drivers "")
if(TARGET gpu_programs_hsa)
  set(version 19)
  string(APPEND triples ,amdgcn-amd-amdhsa)
  list(APPEND for_gpus -Xopenmp-target=amdgcn-amd-amdhsa --offload-arch=gfx942 ${for_amd})
  string(APPEND tour_gpus hsa,)
  set(drivers stand_in_hsa)
endif()
if(TARGET gpu_programs_cuda)
  set(version 19)
  string(APPEND triples ,nvptx64-nvidia-cuda)
  list(APPEND for_gpus -Xopenmp-target=nvptx64-nvidia-cuda --offload-arch=sm_80 ${for_cuda_19})
  string(APPEND tour_gpus cuda,)
endif()

set(finish "")
if(tour_gpus)
  list(APPEND for_gpus ${keep_bitcode})
  set(finish COMMAND ${retarget} tour.so)
endif()

set(programs ${fixtures}/tour)
set(compiler ${offload_cc} ${version} -fopenmp -fopenmp-version=51 -O1 -gline-tables-only -fPIC
  -D_GNU_SOURCE -Wno-unused-command-line-argument -Wno-openmp-mapping -L${LIGHTER_LIBRARY_DIR})
set(with_tour ${folder}/host.o ${folder}/tour.so -lomptarget)
add_custom_command(OUTPUT ${folder}/tour.so ${folder}/copy.so VERBATIM
  DEPENDS ${programs}/constructs.c ${programs}/tour.h ../gpu/retarget.py
  COMMAND ${compiler} -fopenmp-targets=${triples} ${for_gpus} -shared -Xlinker -Bsymbolic
    ${programs}/constructs.c -o ${folder}/tour.so
  ${finish}
  COMMAND ${CMAKE_COMMAND} -E copy ${folder}/tour.so ${folder}/copy.so)
add_custom_command(OUTPUT ${folder}/twice ${folder}/soak VERBATIM
  DEPENDS ${programs}/host.c ${programs}/twice.c ${programs}/soak.c ${folder}/tour.so
  COMMAND ${compiler} -c ${programs}/host.c -o ${folder}/host.o
  COMMAND ${compiler} ${programs}/twice.c ${with_tour} -o ${folder}/twice
  COMMAND ${compiler} ${for_cpu} ${programs}/soak.c ${with_tour} -o ${folder}/soak)
add_custom_target(robustness ALL DEPENDS ${folder}/twice ${folder}/soak)
add_dependencies(robustness lighter injector stand_in_cuda ${drivers})

# The time is for FAILURES=all and long soaks. Each program that they run has a limit of its own.
add_python_test(failures TIMEOUT 86400 ENVIRONMENT TOUR_GPUS=${tour_gpus})
add_python_test(soak TIMEOUT 86400 COST 100 ENVIRONMENT TOUR_GPUS=${tour_gpus})
