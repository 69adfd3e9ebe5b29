# The GPU back ends, on the stand-in drivers; see docs/contributing/gpu-testing.md.
add_unit_test(copies)
add_unit_test(grid)
add_unit_test(rpc THREADS SOURCES rpc_warp.c)
add_unit_test(rpc_format)
if(NOT with_all)
  return()
endif()

add_subdirectory(drivers)

set(gpu_folder ${CMAKE_CURRENT_BINARY_DIR})
set(programs ${CMAKE_CURRENT_SOURCE_DIR}/programs)
file(GLOB body_sources CONFIGURE_DEPENDS backend/*.c backend/*.cpp)
add_custom_target(gpu_programs ALL)
add_dependencies(gpu_programs lighter harness stand_in_cuda)

set(retarget ${Python3_EXECUTABLE} ${CMAKE_CURRENT_SOURCE_DIR}/retarget.py)
set(toolchain ${Python3_EXECUTABLE} ${CMAKE_CURRENT_SOURCE_DIR}/toolchain.py)

# The stand-ins get code for every GPU that the compiler's command names.
function(add_gpu_program output compiler sources objects)
  foreach(source ${sources})
    get_filename_component(name ${source} NAME_WE)
    add_custom_command(OUTPUT ${output}.${name}.o VERBATIM
      DEPENDS ${source} backend/body.h ${support}/harness.h
      COMMAND ${compiler} -gline-tables-only -fopenmp-version=52 -fopenmp-extensions -fPIC
        -fno-exceptions -Wno-pass-failed -Wno-openmp-mapping -I${support}
        -c ${source} -o ${output}.${name}.o)
    list(APPEND objects ${output}.${name}.o)
  endforeach()
  set(finish "")
  if(compiler MATCHES "[;=](sm_|gfx)[0-9]")
    set(finish COMMAND ${retarget} ${output} DEPENDS retarget.py)
  endif()
  add_custom_command(OUTPUT ${output} VERBATIM COMMAND_EXPAND_LISTS DEPENDS ${objects}
    COMMAND ${compiler} ${sanitize_linking} ${objects} -L${LIGHTER_LIBRARY_DIR} -o ${output}
    ${finish})
endfunction()

# Builds body.NAME for one GPU or for "cpu", with the flags that follow. clang 19 builds scenarios.NAME too.
function(add_gpu_programs name version arch)
  set(compiler ${toolchain} ${version} ${arch} ${ARGN})
  if(arch STREQUAL "cpu")
    set(compiler ${offload_cc} ${version} -O1 -fopenmp ${for_cpu})
  endif()
  set(outputs ${gpu_folder}/body.${name})
  add_gpu_program(${outputs} "${compiler}" "${body_sources}" $<TARGET_OBJECTS:harness>)
  set(edges ${gpu_folder}/edges.${name})
  list(APPEND outputs ${edges} ${edges}.so)
  add_gpu_program(${edges} "${compiler};-fno-threadsafe-statics" ${programs}/edges.cpp $<TARGET_OBJECTS:harness>)
  add_gpu_program(${edges}.so "${compiler};-shared" ${programs}/plugin.cpp "")
  if(version EQUAL 19)
    list(APPEND outputs ${gpu_folder}/scenarios.${name})
    add_gpu_program(${gpu_folder}/scenarios.${name} "${compiler}" ${programs}/gpu_scenarios.c "")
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

execute_process(COMMAND ${PROJECT_SOURCE_DIR}/scripts/cuda-folder OUTPUT_VARIABLE cuda_folder
  OUTPUT_STRIP_TRAILING_WHITESPACE)
set(for_cpu -fopenmp-targets=x86_64-pc-linux-gnu)
find_gpu_runtimes(19)
find_gpu_runtimes(16)
if(llvm_19_folder)
  add_gpu_programs(cpu 19 cpu)
endif()
if(llvm_19_folder AND cuda_folder)
  add_gpu_programs(cuda 19 sm_80)
endif()
# With no bound, clang 16's OpenMP optimizer takes two minutes to link the body.
set(bounded -Wl,--offload-opt=-openmp-opt-max-iterations=4)
# Its kernels take no launch environment, and its constructors are entries in the host's table.
if(llvm_16_folder AND cuda_folder AND NOT LIGHTER_SANITIZE)
  add_gpu_programs(cuda16 16 sm_80 ${bounded})
endif()

set(tools ENVIRONMENT LLVM_19_FOLDER=${llvm_19_folder} C_COMPILER=${CMAKE_C_COMPILER})
add_python_test(gpu COST 20 ${tools})
add_python_test(edges)
add_python_test(cuda_driver ${tools})
add_python_test(simulator COST 20 ${tools})
add_python_test(generations PLAIN COST 20)
add_python_test(kit APART)

# The AMD back end alone, on code objects from OpenCL.
add_unit_test(hsa_headers)
if(LIGHTER_OFFLOAD_VERSION LESS 19)
  foreach(name amd_kernels hsa_driver)
    add_skipped_test(unit.${name} "code objects of version 6 need clang 19")
  endforeach()
else()
  set(amd_cc ${offload_cc} ${LIGHTER_OFFLOAD_VERSION} --target=amdgcn-amd-amdhsa -nogpulib -O2 -w
    -cl-std=CL2.0)
  set(amd_source ${programs}/amd_kernels.cl)
  set(amd_processors gfx90a gfx1100 gfx942)
  set(amd_versions 4 5 6)
  foreach(processor version IN ZIP_LISTS amd_processors amd_versions)
    set(object amd_kernels_v${version})
    set(compile ${amd_cc} -mcpu=${processor} -mcode-object-version=${version})
    add_custom_command(OUTPUT ${object}.co ${object}_last.co DEPENDS ${amd_source} VERBATIM
      COMMAND ${compile} -c ${amd_source} -o ${object}.o
      COMMAND ${compile} -DFUNCTION -c ${amd_source} -o ${object}_function.o
      COMMAND ${compile} ${object}.o ${object}_function.o -o ${object}.co
      COMMAND ${compile} ${object}_function.o ${object}.o -o ${object}_last.co)
    list(APPEND amd_objects ${object}.co)
  endforeach()
  add_custom_target(amd_objects DEPENDS ${amd_objects})
  add_unit_test(amd_kernels)
  add_dependencies(test_amd_kernels amd_objects)

  # The same code serves every version.
  set(compile ${amd_cc} -mcpu=gfx90a)
  add_custom_command(OUTPUT amd_kernels.gfx90a.code DEPENDS ${amd_source} retarget.py VERBATIM
    COMMAND ${compile} -DWHOLE -emit-llvm -c ${amd_source} -o amd_kernels.device.bc
    COMMAND ${retarget} amd_kernels)
  add_custom_target(amd_code DEPENDS amd_kernels.gfx90a.code)
  add_unit_test(hsa_driver)
  add_dependencies(test_hsa_driver amd_objects amd_code)
  set_tests_properties(unit.hsa_driver PROPERTIES FAIL_REGULAR_EXPRESSION "stand-in: ")
endif()

# Programs for several kinds of device, such as the tour in tests/robustness, are more than
# toolchain.py builds. With `keep_bitcode`, the link leaves OUTPUT.TRIPLE.ARCH.postopt.bc.
set(keep_bitcode -foffload-lto -Wl,--save-temps)
set(for_cuda_19 --cuda-path=${cuda_folder} -Wno-unknown-cuda-version
  --libomptarget-nvptx-bc-path=${llvm_19_folder})
# ROCm's device libraries are not needed, so the device runtime is linked like any library.
# clang 19's linker crashes on this code at -O1.
set(for_amd -nogpulib -lomptarget.devicertl -Wl,--opt-level=O2)
foreach(flags for_cpu for_amd for_cuda_19 keep_bitcode retarget)
  set(${flags} ${${flags}} PARENT_SCOPE)
endforeach()
if(NOT TARGET stand_in_hsa)
  add_skipped_test(hsa "libhsa-runtime-dev is missing")
  return()
endif()

file(GLOB rule_sources CONFIGURE_DEPENDS hsa_rules/*.c)
add_executable(hsa_rules ${rule_sources})
target_include_directories(hsa_rules PRIVATE ${support})
target_link_libraries(hsa_rules PRIVATE lighter_options harness stand_in_hsa)
target_compile_options(hsa_rules PRIVATE -Wno-missing-field-initializers)
add_dependencies(gpu_programs hsa_rules)

# Without an lld of its own version, clang takes any, and an older one refuses its objects.
execute_process(COMMAND ${offload_cc} 19 --target=amdgcn-amd-amdhsa -mcpu=gfx942 -nogpulib -x cl /dev/null
  -o ${gpu_folder}/empty.co RESULT_VARIABLE cannot_link_for_amd OUTPUT_QUIET ERROR_QUIET)
if(llvm_19_folder AND NOT cannot_link_for_amd)
  # clang 19's linker crashes on the body at the toolchain's -O2 as well.
  add_gpu_programs(hsa 19 gfx942 -O1 -Wl,--opt-level=O2)
  set(clang_19 ${offload_cc} 19 -O1 -fopenmp ${keep_bitcode})
  set(triples x86_64-pc-linux-gnu,amdgcn-amd-amdhsa)
  set(fat -Xopenmp-target=amdgcn-amd-amdhsa --offload-arch=gfx942 ${for_amd})
  add_gpu_program(${gpu_folder}/counter.fat "${clang_19};-fopenmp-targets=${triples};${fat}"
    ${programs}/hsa_counter.c "")
  list(TRANSFORM fat REPLACE gfx942 gfx942,gfx90a)
  if(cuda_folder)
    string(APPEND triples ,nvptx64-nvidia-cuda)
    list(APPEND fat -Xopenmp-target=nvptx64-nvidia-cuda --offload-arch=sm_80 ${for_cuda_19})
  endif()
  add_gpu_program(${gpu_folder}/machine.fat "${clang_19};-fopenmp-targets=${triples};${fat}"
    ${programs}/machine.c "")
  add_custom_target(gpu_programs_fat DEPENDS ${gpu_folder}/machine.fat ${gpu_folder}/counter.fat)
  add_dependencies(gpu_programs_fat omptarget)
  add_dependencies(gpu_programs gpu_programs_fat)
endif()
# Its code objects are of version 4, and have no malloc.
find_path(ROCM_BITCODE ocml.bc PATHS /usr/lib/x86_64-linux-gnu/amdgcn/bitcode)
if(llvm_16_folder AND ROCM_BITCODE AND NOT LIGHTER_SANITIZE)
  add_gpu_programs(hsa16 16 gfx90a -DWITHOUT_DEVICE_HEAP ${bounded})
endif()

add_python_test(hsa COST 20 ${tools})
