# The stand-in for AMD's runtime, built against the vendor's own headers, and the tests on it.
find_path(HSA_HEADERS hsa/hsa_ext_amd.h HINTS /opt/rocm/include)
if(NOT HSA_HEADERS)
  add_skipped_test(hsa "libhsa-runtime-dev is missing")
  return()
endif()

add_stand_in(hsa hsa-runtime64 stand_in_core)
target_include_directories(stand_in_hsa SYSTEM PUBLIC ${HSA_HEADERS})

file(GLOB rule_sources CONFIGURE_DEPENDS drivers/hsa_rules/*.c)
add_executable(hsa_rules ${rule_sources})
target_include_directories(hsa_rules PRIVATE support)
target_link_libraries(hsa_rules PRIVATE lighter_options harness stand_in_hsa)
target_compile_options(hsa_rules PRIVATE -Wno-missing-field-initializers)
add_dependencies(gpu_programs hsa_rules)

# ROCm's device libraries are not needed, so the device runtime is linked like any library.
# clang 19's linker crashes on this code at -O1.
set(for_amd -nogpulib -lomptarget.devicertl -Wl,--opt-level=O2)
# Without an lld of its own version, clang takes any, and an older one refuses its objects.
execute_process(COMMAND ${offload_cc} 19 --target=amdgcn-amd-amdhsa -mcpu=gfx942 -nogpulib -x cl /dev/null
  -o ${gpu_folder}/empty.co RESULT_VARIABLE cannot_link_for_amd OUTPUT_QUIET ERROR_QUIET)
if(llvm_19_folder AND NOT cannot_link_for_amd)
  add_gpu_programs(hsa 19 --offload-arch=gfx942 ${for_amd})
  set(clang_19 ${offload_cc} 19 -fopenmp)
  set(sources ${CMAKE_CURRENT_SOURCE_DIR}/command/sources)
  set(triples x86_64-pc-linux-gnu,amdgcn-amd-amdhsa)
  set(fat -Xopenmp-target=amdgcn-amd-amdhsa --offload-arch=gfx942 ${for_amd})
  add_gpu_program(${gpu_folder}/counter.fat "${clang_19};-fopenmp-targets=${triples};${fat}"
    ${sources}/hsa_counter.c "")
  list(TRANSFORM fat REPLACE gfx942 gfx942,gfx90a)
  if(cuda_folder)
    string(APPEND triples ,nvptx64-nvidia-cuda)
    list(APPEND fat -Xopenmp-target=nvptx64-nvidia-cuda --offload-arch=sm_80 ${for_cuda_19})
  endif()
  add_gpu_program(${gpu_folder}/machine.fat "${clang_19};-fopenmp-targets=${triples};${fat}"
    ${sources}/machine.c "")
  add_custom_target(gpu_programs_fat DEPENDS ${gpu_folder}/machine.fat ${gpu_folder}/counter.fat)
  add_dependencies(gpu_programs_fat omptarget)
  add_dependencies(gpu_programs gpu_programs_fat)
endif()
# Its code objects are of version 4, and have no malloc. It shares its twins with NVIDIA's.
# With no bound, its OpenMP optimizer takes two minutes to link the body.
find_path(ROCM_BITCODE ocml.bc PATHS /usr/lib/x86_64-linux-gnu/amdgcn/bitcode)
if(TARGET gpu_programs_cpu16 AND ROCM_BITCODE)
  add_gpu_programs(hsa16 16 --offload-arch=gfx90a --rocm-device-lib-path=${ROCM_BITCODE}
    --libomptarget-amdgpu-bc-path=${llvm_16_folder} -DWITHOUT_DEVICE_HEAP -Wno-unknown-cuda-version
    -Wl,--offload-opt=-openmp-opt-max-iterations=4)
endif()

add_python_test(hsa)
set_tests_properties(hsa gpu PROPERTIES COST 20)
