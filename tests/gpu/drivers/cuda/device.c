// What a device says of itself. The figures are those of NVIDIA's table of compute capabilities.
#include "driver.h"

#include <stdio.h>
#include <string.h>

static bool is_for_data_centres(CUcontext context) { return context->sm % 10 == 0; }

static int most_shared_kilobytes(CUcontext context) {
  if (!is_for_data_centres(context) || context->sm >= 120) return 99;
  return context->sm == 80 ? 163 : 227;
}

int device_attribute(CUcontext context, CUdevice_attribute attribute) {
  switch (attribute) {
  case CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK:
  case CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X:
  case CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y: return MOST_THREADS;
  case CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z: return 64;
  case CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X: return INT32_MAX;
  case CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y:
  case CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z: return UINT16_MAX;
  case CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK: return USUAL_SHARED_BYTES;
  case CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN:
    return most_shared_kilobytes(context) << 10;
  case CU_DEVICE_ATTRIBUTE_WARP_SIZE: return WARP;
  case CU_DEVICE_ATTRIBUTE_MAX_PITCH: return MOST_PITCH;
  case CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_BLOCK: return 65536;
  case CU_DEVICE_ATTRIBUTE_CLOCK_RATE: return 1410000;
  case CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT: return context->processors;
  case CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR:
    return is_for_data_centres(context) ? 2048 : 1536;
  case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR: return context->sm / 10;
  case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR: return context->sm % 10;
  case CU_DEVICE_ATTRIBUTE_PCI_BUS_ID: return context->index + 1;
  case CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS: return context->reaches_host_memory;
  case CU_DEVICE_ATTRIBUTE_CAN_MAP_HOST_MEMORY:
  case CU_DEVICE_ATTRIBUTE_UNIFIED_ADDRESSING:
  case CU_DEVICE_ATTRIBUTE_MANAGED_MEMORY:
  case CU_DEVICE_ATTRIBUTE_CONCURRENT_MANAGED_ACCESS:
  case CU_DEVICE_ATTRIBUTE_CAN_USE_HOST_POINTER_FOR_REGISTERED_MEM: return 1;
  case CU_DEVICE_ATTRIBUTE_INTEGRATED:
  case CU_DEVICE_ATTRIBUTE_COMPUTE_MODE:
  case CU_DEVICE_ATTRIBUTE_PCI_DEVICE_ID:
  case CU_DEVICE_ATTRIBUTE_PCI_DOMAIN_ID:
  case CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS_USES_HOST_PAGE_TABLES: return 0;
  default: return -1;
  }
}

API cuDeviceGetAttribute(int *value, CUdevice_attribute attribute, CUdevice device) {
  DRIVER_CALL();
  CUcontext context;
  TRY(find_device(device, &context));
  int known = device_attribute(context, attribute);
  REQUIRE(known >= 0, INVALID_VALUE, "the stand-in has no attribute %d", (int)attribute);
  *value = known;
  return CUDA_SUCCESS;
}

API cuDeviceGetName(char *name, int room, CUdevice device) {
  DRIVER_CALL();
  CUcontext context;
  TRY(find_device(device, &context));
  REQUIRE(name && room > 0, INVALID_VALUE, "no room for the name");
  snprintf(name, (size_t)room, "Stand-in sm_%d", context->sm);
  return CUDA_SUCCESS;
}

static CUresult get_uuid(CUuuid *uuid, CUdevice device, bool knows_mig) {
  CUcontext context;
  TRY(find_device(device, &context));
  int of_instance = knows_mig ? 0xc0 + context->index : 0xa0;
  memset(uuid->bytes, context->is_mig ? of_instance : 0xa0 + context->index, sizeof uuid->bytes);
  return CUDA_SUCCESS;
}

// CUDA 13's header gives the first name to the second function.
#undef cuDeviceGetUuid
API cuDeviceGetUuid(CUuuid *uuid, CUdevice device) {
  DRIVER_CALL();
  return get_uuid(uuid, device, false);
}

API cuDeviceGetUuid_v2(CUuuid *uuid, CUdevice device) {
  DRIVER_CALL();
  return get_uuid(uuid, device, true);
}

API cuDeviceTotalMem_v2(size_t *bytes, CUdevice device) {
  DRIVER_CALL();
  CUcontext context;
  TRY(find_device(device, &context));
  *bytes = context->device.capacity;
  return CUDA_SUCCESS;
}
