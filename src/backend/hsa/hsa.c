#include "backend/hsa/hsa.h"

#include "backend/gpu/gpu.h"
#include "backend/hsa/context.h"

static int count_devices(void) { return (int)lt_hsa_system_get()->gpus.count; }

static lt_device_traits traits(int index) { return lt_hsa_system_get()->contexts[index].traits; }

static lt_status open_device(int index, lt_device_place place, lt_backend_device **device) {
  return lt_gpu_open(&lt_hsa_driver, index, place, device);
}

const lt_backend lt_hsa_backend = {
    .kind = "hsa",
    .machine = EM_AMDGPU,
    .count_devices = count_devices,
    .traits = traits,
    .describe = lt_hsa_describe,
    .open = open_device,
    LT_GPU_OPERATIONS,
};
