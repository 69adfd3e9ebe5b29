// The constants of HSA that Lighter uses, under the vendor's names with LT_ in front.
#ifndef LIGHTER_BACKEND_HSA_CONSTANTS_H
#define LIGHTER_BACKEND_HSA_CONSTANTS_H

#define LT_HSA_CONSTANTS(X)                                                                        \
  X(HSA_STATUS_SUCCESS, 0)                                                                         \
  X(HSA_STATUS_ERROR, 0x1000)                                                                      \
  X(HSA_STATUS_ERROR_OUT_OF_RESOURCES, 0x1008)                                                     \
  X(HSA_STATUS_ERROR_INVALID_SYMBOL_NAME, 0x1013)                                                  \
  X(HSA_SYSTEM_INFO_TIMESTAMP_FREQUENCY, 3)                                                        \
  X(HSA_AGENT_INFO_NAME, 0)                                                                        \
  X(HSA_AGENT_INFO_FEATURE, 2)                                                                     \
  X(HSA_AGENT_INFO_WAVEFRONT_SIZE, 6)                                                              \
  X(HSA_AGENT_INFO_WORKGROUP_MAX_DIM, 7)                                                           \
  X(HSA_AGENT_INFO_WORKGROUP_MAX_SIZE, 8)                                                          \
  X(HSA_AGENT_INFO_GRID_MAX_DIM, 9)                                                                \
  X(HSA_AGENT_INFO_QUEUE_MIN_SIZE, 13)                                                             \
  X(HSA_AGENT_INFO_QUEUE_MAX_SIZE, 14)                                                             \
  X(HSA_AGENT_INFO_DEVICE, 17)                                                                     \
  X(HSA_AMD_AGENT_INFO_CHIP_ID, 0xA000)                                                            \
  X(HSA_AMD_AGENT_INFO_COMPUTE_UNIT_COUNT, 0xA002)                                                 \
  X(HSA_AMD_AGENT_INFO_BDFID, 0xA006)                                                              \
  X(HSA_AMD_AGENT_INFO_PRODUCT_NAME, 0xA009)                                                       \
  X(HSA_AMD_AGENT_INFO_MAX_WAVES_PER_CU, 0xA00A)                                                   \
  X(HSA_AMD_AGENT_INFO_DOMAIN, 0xA00F)                                                             \
  X(HSA_AMD_AGENT_INFO_UUID, 0xA011)                                                               \
  X(HSA_AGENT_FEATURE_KERNEL_DISPATCH, 1)                                                          \
  X(HSA_DEVICE_TYPE_CPU, 0)                                                                        \
  X(HSA_DEVICE_TYPE_GPU, 1)                                                                        \
  X(HSA_ISA_INFO_NAME_LENGTH, 0)                                                                   \
  X(HSA_ISA_INFO_NAME, 1)                                                                          \
  X(HSA_AMD_MEMORY_POOL_INFO_SEGMENT, 0)                                                           \
  X(HSA_AMD_MEMORY_POOL_INFO_GLOBAL_FLAGS, 1)                                                      \
  X(HSA_AMD_MEMORY_POOL_INFO_SIZE, 2)                                                              \
  X(HSA_AMD_MEMORY_POOL_INFO_RUNTIME_ALLOC_ALLOWED, 5)                                             \
  X(HSA_AMD_SEGMENT_GLOBAL, 0)                                                                     \
  X(HSA_AMD_SEGMENT_GROUP, 3)                                                                      \
  X(HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_KERNARG_INIT, 1)                                               \
  X(HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_FINE_GRAINED, 2)                                               \
  X(HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_COARSE_GRAINED, 4)                                             \
  X(HSA_AMD_AGENT_MEMORY_POOL_INFO_ACCESS, 0)                                                      \
  X(HSA_AMD_MEMORY_POOL_ACCESS_NEVER_ALLOWED, 0)                                                   \
  X(hsaHostToDevice, 1)                                                                            \
  X(hsaDeviceToHost, 2)                                                                            \
  X(hsaDeviceToDevice, 3)                                                                          \
  X(HSA_PROFILE_FULL, 1)                                                                           \
  X(HSA_DEFAULT_FLOAT_ROUNDING_MODE_NEAR, 2)                                                       \
  X(HSA_EXECUTABLE_SYMBOL_INFO_TYPE, 0)                                                            \
  X(HSA_EXECUTABLE_SYMBOL_INFO_VARIABLE_SIZE, 9)                                                   \
  X(HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_DYNAMIC_CALLSTACK, 15)                                       \
  X(HSA_EXECUTABLE_SYMBOL_INFO_VARIABLE_ADDRESS, 21)                                               \
  X(HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_OBJECT, 22)                                                  \
  X(HSA_SYMBOL_KIND_VARIABLE, 0)                                                                   \
  X(HSA_SYMBOL_KIND_KERNEL, 1)                                                                     \
  X(HSA_QUEUE_TYPE_MULTI, 0)                                                                       \
  X(HSA_PACKET_TYPE_KERNEL_DISPATCH, 2)                                                            \
  X(HSA_PACKET_TYPE_BARRIER_AND, 3)                                                                \
  X(HSA_PACKET_HEADER_BARRIER, 8)                                                                  \
  X(HSA_PACKET_HEADER_SCACQUIRE_FENCE_SCOPE, 9)                                                    \
  X(HSA_PACKET_HEADER_SCRELEASE_FENCE_SCOPE, 11)                                                   \
  X(HSA_FENCE_SCOPE_SYSTEM, 2)                                                                     \
  X(HSA_SIGNAL_CONDITION_LT, 2)                                                                    \
  X(HSA_WAIT_STATE_BLOCKED, 0)                                                                     \
  X(HSA_AMD_GPU_MEMORY_FAULT_EVENT, 0)                                                             \
  X(HSA_AMD_MEMORY_FAULT_PAGE_NOT_PRESENT, 1)                                                      \
  X(HSA_AMD_MEMORY_FAULT_READ_ONLY, 2)                                                             \
  X(HSA_AMD_MEMORY_FAULT_NX, 4)                                                                    \
  X(HSA_AMD_MEMORY_FAULT_DRAMECC, 16)                                                              \
  X(HSA_AMD_MEMORY_FAULT_SRAMECC, 64)

// Newer than ROCm 5.2.3, whose library refuses or never sends them. The values are those of
// runtime/hsa-runtime/inc/hsa_ext_amd.h in ROCm/ROCR-Runtime at commit c7785a6d.
#define LT_HSA_NEWER_CONSTANTS(X)                                                                  \
  X(HSA_AMD_AGENT_INFO_TIMESTAMP_FREQUENCY, 0xA016)                                                \
  X(HSA_AMD_AGENT_INFO_NEAREST_CPU, 0xA113)                                                        \
  X(HSA_AMD_AGENT_INFO_MEMORY_PROPERTIES, 0xA114)                                                  \
  X(HSA_AMD_MEMORY_PROPERTY_AGENT_IS_APU, 1)                                                       \
  X(HSA_AMD_GPU_HW_EXCEPTION_EVENT, 1)

#define LT_HSA_ENUMERATOR(name, value) LT_##name = (value),
enum { LT_HSA_CONSTANTS(LT_HSA_ENUMERATOR) LT_HSA_NEWER_CONSTANTS(LT_HSA_ENUMERATOR) };

#endif
