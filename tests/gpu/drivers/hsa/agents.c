// Queries about agents and their instruction sets.
#include "machine.h"

#include <stdio.h>

// Newer than the oldest headers that this builds with.
enum { AGENT_INFO_MEMORY_AVAILABLE = 0xa015, AGENT_INFO_TIMESTAMP_FREQUENCY = 0xa016 };
enum { AGENT_INFO_NEAREST_CPU = 0xa113, AGENT_INFO_MEMORY_PROPERTIES = 0xa114, APU_PROPERTY = 2 };
enum { FIRST_ISA = 0x15a00, NAME_SIZE = 64 };

hsa_status_t hsa_iterate_agents(hsa_status_t (*callback)(hsa_agent_t, void *), void *data) {
  ENTER(HSA_STATUS_ERROR);
  REQUIRE(callback, INVALID_ARGUMENT, "no callback");
  hsa_status_t status = HSA_STATUS_SUCCESS;
  for (unsigned i = 0; i < agent_count && !status; i++)
    status = callback(handle_of(&agents[i]), data);
  return status;
}

// Writes the whole array, which shows a buffer that is too short.
static hsa_status_t answer_name(void *value, const char *name) {
  memset(value, 0, NAME_SIZE);
  snprintf(value, NAME_SIZE, "%s", name);
  return HSA_STATUS_SUCCESS;
}

static hsa_isa_t isa_of(const agent *gpu, bool generic) {
  return (hsa_isa_t){FIRST_ISA + 2 * gpu->index + generic};
}

static hsa_status_t describe_gpu(const agent *gpu, int attribute, void *value) {
  typedef struct {
    uint16_t x, y, z;
  } group_limits;
  const processor *model = gpu->processor;
  if (attribute >= AGENT_INFO_NEAREST_CPU && !gpu->is_recent)
    return HSA_STATUS_ERROR_INVALID_ARGUMENT;
  switch (attribute) {
  case HSA_AGENT_INFO_WAVEFRONT_SIZE: ANSWER(uint32_t, model->wave_size);
  case HSA_AGENT_INFO_WORKGROUP_MAX_DIM:
    ANSWER(group_limits, MOST_GROUP_THREADS, MOST_GROUP_THREADS, MOST_GROUP_THREADS);
  case HSA_AGENT_INFO_WORKGROUP_MAX_SIZE: ANSWER(uint32_t, MOST_GROUP_THREADS);
  case HSA_AGENT_INFO_GRID_MAX_DIM:
    ANSWER(hsa_dim3_t, most_items(gpu, 0), most_items(gpu, 1), most_items(gpu, 2));
  case HSA_AGENT_INFO_GRID_MAX_SIZE: ANSWER(uint32_t, most_items(gpu, 0));
  case HSA_AGENT_INFO_FBARRIER_MAX_SIZE: ANSWER(uint32_t, 32);
  case HSA_AGENT_INFO_QUEUES_MAX: ANSWER(uint32_t, 128);
  case HSA_AGENT_INFO_QUEUE_MIN_SIZE: ANSWER(uint32_t, SMALLEST_QUEUE);
  case HSA_AGENT_INFO_QUEUE_MAX_SIZE: ANSWER(uint32_t, LARGEST_QUEUE);
  case HSA_AGENT_INFO_QUEUE_TYPE: ANSWER(hsa_queue_type32_t, HSA_QUEUE_TYPE_MULTI);
  case HSA_AGENT_INFO_ISA: ANSWER(uint64_t, isa_of(gpu, false).handle);
  case HSA_AGENT_INFO_FAST_F16_OPERATION: ANSWER(bool, true);
  case HSA_AMD_AGENT_INFO_CHIP_ID: ANSWER(uint32_t, gpu->is_apu ? model->chip & ~1U : model->chip);
  case HSA_AMD_AGENT_INFO_COMPUTE_UNIT_COUNT: ANSWER(uint32_t, model->compute_units);
  case HSA_AMD_AGENT_INFO_MAX_WAVES_PER_CU: ANSWER(uint32_t, model->waves_per_unit);
  case HSA_AMD_AGENT_INFO_NUM_SIMDS_PER_CU: ANSWER(uint32_t, model->wave_size / 16);
  case HSA_AMD_AGENT_INFO_BDFID: ANSWER(uint32_t, (gpu->card + 1) << 8 | gpu->partition);
  case HSA_AMD_AGENT_INFO_DOMAIN: ANSWER(uint32_t, 0);
  case HSA_AMD_AGENT_INFO_SVM_DIRECT_HOST_ACCESS: ANSWER(bool, gpu->is_apu);
  case AGENT_INFO_MEMORY_AVAILABLE: ANSWER(uint64_t, gpu->device.capacity - gpu->device.used);
  case AGENT_INFO_TIMESTAMP_FREQUENCY: ANSWER(uint64_t, 100000000);
  case AGENT_INFO_NEAREST_CPU: ANSWER(uint64_t, handle_of(&agents[0]).handle);
  case AGENT_INFO_MEMORY_PROPERTIES: ANSWER(uint64_t, gpu->is_apu ? APU_PROPERTY : 0);
  default: return HSA_STATUS_ERROR_INVALID_ARGUMENT;
  }
}

// An unknown attribute is not rejected: asking is how a caller learns of a runtime's age.
hsa_status_t hsa_agent_get_info(hsa_agent_t handle, hsa_agent_info_t attribute, void *value) {
  ENTER(HSA_STATUS_ERROR);
  const agent *asked = find_agent(handle);
  REQUIRE(asked, INVALID_AGENT, "no such agent");
  REQUIRE(value, INVALID_ARGUMENT, "no place for the value");
  const processor *gpu = asked->processor;
  switch ((int)attribute) {
  case HSA_AGENT_INFO_NAME: return answer_name(value, gpu ? gpu->name : "Stand-in CPU");
  case HSA_AGENT_INFO_VENDOR_NAME: return answer_name(value, gpu ? "AMD" : "CPU");
  case HSA_AMD_AGENT_INFO_PRODUCT_NAME:
    return answer_name(value, gpu ? "Stand-in AMD GPU" : "Stand-in CPU");
  case HSA_AMD_AGENT_INFO_UUID: write_uuid(asked, value); return HSA_STATUS_SUCCESS;
  case HSA_AGENT_INFO_FEATURE: ANSWER(uint32_t, gpu ? HSA_AGENT_FEATURE_KERNEL_DISPATCH : 0);
  case HSA_AGENT_INFO_DEVICE: ANSWER(uint32_t, gpu ? HSA_DEVICE_TYPE_GPU : HSA_DEVICE_TYPE_CPU);
  case HSA_AGENT_INFO_PROFILE: ANSWER(uint32_t, gpu ? HSA_PROFILE_BASE : HSA_PROFILE_FULL);
  case HSA_AGENT_INFO_MACHINE_MODEL: ANSWER(uint32_t, HSA_MACHINE_MODEL_LARGE);
  case HSA_AGENT_INFO_NODE:
  case HSA_AMD_AGENT_INFO_DRIVER_NODE_ID: ANSWER(uint32_t, asked->node);
  case HSA_AMD_AGENT_INFO_CACHELINE_SIZE: ANSWER(uint32_t, 64);
  case HSA_AMD_AGENT_INFO_MAX_CLOCK_FREQUENCY: ANSWER(uint32_t, 2100);
  default:
    return gpu ? describe_gpu(asked, (int)attribute, value) : HSA_STATUS_ERROR_INVALID_ARGUMENT;
  }
}

hsa_status_t hsa_agent_iterate_isas(hsa_agent_t handle, hsa_status_t (*callback)(hsa_isa_t, void *),
                                    void *data) {
  ENTER(HSA_STATUS_ERROR);
  const agent *asked = find_agent(handle);
  REQUIRE(asked, INVALID_AGENT, "no such agent");
  REQUIRE(callback, INVALID_ARGUMENT, "no callback");
  if (!asked->processor) return HSA_STATUS_SUCCESS;
  hsa_status_t status = callback(isa_of(asked, false), data);
  return status || !has_generic_isa(asked) ? status : callback(isa_of(asked, true), data);
}

hsa_status_t hsa_isa_get_info_alt(hsa_isa_t isa, hsa_isa_info_t attribute, void *value) {
  static const char *const sramecc[] = {"", "", ":sramecc-", ":sramecc+"};
  static const char *const xnack[] = {"", "", ":xnack-", ":xnack+"};
  ENTER(HSA_STATUS_ERROR);
  uint64_t index = (isa.handle - FIRST_ISA) / 2;
  REQUIRE(index && index < agent_count, INVALID_ISA, "no such ISA");
  REQUIRE(value, INVALID_ARGUMENT, "no place for the value");
  const agent *gpu = &agents[index];
  char name[NAME_SIZE];
  // The header leaves the null byte out, but ROCm's runtime counts it and writes it.
  int size = 1 + snprintf(name, sizeof name, "amdgcn-amd-amdhsa--%s%s%s",
                          isa.handle & 1 ? gpu->processor->generic_name : gpu->processor->name,
                          sramecc[gpu->sramecc], xnack[gpu->xnack]);
  if (attribute == HSA_ISA_INFO_NAME_LENGTH) ANSWER(uint32_t, (uint32_t)size);
  if (attribute != HSA_ISA_INFO_NAME) return HSA_STATUS_ERROR_INVALID_ARGUMENT;
  memcpy(value, name, (size_t)size);
  return HSA_STATUS_SUCCESS;
}
