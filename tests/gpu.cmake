# The stand-in drivers, and the tests of the GPU back ends that run on them.
set(drivers_folder ${CMAKE_CURRENT_BINARY_DIR}/drivers)

# Builds drivers/FOLDER into libNAME.so.1. Like a real driver, it is never unloaded.
function(add_stand_in folder name)
  file(GLOB sources CONFIGURE_DEPENDS drivers/${folder}/*.c)
  add_library(stand_in_${folder} SHARED ${sources})
  target_include_directories(stand_in_${folder} PRIVATE drivers)
  target_link_libraries(stand_in_${folder} PRIVATE lighter_options ${ARGN})
  # A back end spells the driver's types in its own way, which a real driver cannot notice.
  if(LIGHTER_SANITIZE MATCHES "undefined")
    set_source_files_properties(${sources} PROPERTIES COMPILE_OPTIONS -fno-sanitize=function)
  endif()
  target_link_options(stand_in_${folder} PRIVATE LINKER:-z,nodelete,-Bsymbolic-functions)
  set_target_properties(stand_in_${folder} PROPERTIES OUTPUT_NAME ${name} SOVERSION 1
    LIBRARY_OUTPUT_DIRECTORY ${drivers_folder})
endfunction()

add_stand_in(core stand-in-core)
add_stand_in(cuda cuda stand_in_core)
# Its prototypes are in cuda.h, against which a test compiles it.
target_compile_options(stand_in_cuda PRIVATE -Wno-missing-prototypes)

set(gpu_folder ${CMAKE_CURRENT_BINARY_DIR}/gpu)
file(GLOB body_sources CONFIGURE_DEPENDS backend/*.c backend/*.cpp)
add_custom_target(gpu_programs ALL)
add_dependencies(gpu_programs lighter harness stand_in_cuda)

function(add_gpu_program output compiler sources objects)
  foreach(source ${sources})
    get_filename_component(name ${source} NAME_WE)
    add_custom_command(OUTPUT ${output}.${name}.o VERBATIM
      DEPENDS ${source} backend/body.h support/harness.h
      COMMAND ${compiler} -O1 -gline-tables-only -fopenmp-version=52 -fopenmp-extensions -fPIC
        -fno-exceptions -Wno-pass-failed -Wno-openmp-mapping -I${CMAKE_CURRENT_SOURCE_DIR}/support
        -c ${source} -o ${output}.${name}.o)
    list(APPEND objects ${output}.${name}.o)
  endforeach()
  add_custom_command(OUTPUT ${output} VERBATIM COMMAND_EXPAND_LISTS DEPENDS ${objects}
    COMMAND ${compiler} -O1 ${sanitize_linking} ${objects} -L${LIGHTER_LIBRARY_DIR} -o ${output})
endfunction()

# Builds gpu/body.NAME with one clang and the flags that follow, and with 19 gpu/scenarios.NAME too.
function(add_gpu_programs name version)
  set(compiler ${offload_cc} ${version} -fopenmp ${ARGN})
  set(outputs ${gpu_folder}/body.${name})
  add_gpu_program(${outputs} "${compiler}" "${body_sources}" $<TARGET_OBJECTS:harness>)
  if(version EQUAL 19)
    list(APPEND outputs ${gpu_folder}/scenarios.${name})
    add_gpu_program(${gpu_folder}/scenarios.${name} "${compiler}"
      ${CMAKE_CURRENT_SOURCE_DIR}/helpers/gpu_scenarios.c "")
  endif()
  add_custom_target(gpu_programs_${name} DEPENDS ${outputs})
  add_dependencies(gpu_programs_${name} omptarget harness)
  add_dependencies(gpu_programs gpu_programs_${name})
endfunction()

# Sets llvm_VERSION_folder to where that clang's own runtimes are, if it has those for GPUs.
function(find_gpu_runtimes version)
  execute_process(COMMAND ${offload_cc} ${version} "-###" -fopenmp -x c /dev/null
    ERROR_VARIABLE commands RESULT_VARIABLE failed)
  string(REGEX MATCHALL "-L[^\" ]+" folders "${commands}")
  list(TRANSFORM folders REPLACE "^-L" "")
  foreach(folder ${folders} /usr/lib/llvm-${version}/lib)
    if(NOT failed AND EXISTS ${folder}/libomptarget-nvptx-sm_80.bc)
      set(llvm_${version}_folder ${folder} PARENT_SCOPE)
      return()
    endif()
  endforeach()
endfunction()

file(MAKE_DIRECTORY ${gpu_folder})
execute_process(COMMAND ${PROJECT_SOURCE_DIR}/scripts/cuda-folder OUTPUT_VARIABLE cuda_folder
  OUTPUT_STRIP_TRAILING_WHITESPACE)
set(for_cpu -fopenmp-targets=x86_64-pc-linux-gnu)
foreach(version 19 16)
  find_gpu_runtimes(${version})
  set(for_cuda_${version} --cuda-path=${cuda_folder} -Wno-unknown-cuda-version
    --libomptarget-nvptx-bc-path=${llvm_${version}_folder})
endforeach()
if(llvm_19_folder)
  add_gpu_programs(cpu 19 ${for_cpu})
endif()
if(llvm_19_folder AND cuda_folder)
  add_gpu_programs(cuda 19 --offload-arch=sm_80 ${for_cuda_19})
endif()
# Its kernels take no launch environment, and its constructors are entries in the host's table.
if(llvm_16_folder AND cuda_folder AND NOT LIGHTER_SANITIZE)
  add_gpu_programs(cpu16 16 ${for_cpu})
  add_gpu_programs(cuda16 16 --offload-arch=sm_80 ${for_cuda_16})
endif()

list(APPEND environment LLVM_19_FOLDER=${llvm_19_folder} C_COMPILER=${CMAKE_C_COMPILER})
add_python_test(gpu)
add_python_test(cuda_driver)
add_python_test(check)
add_python_test(bind)
