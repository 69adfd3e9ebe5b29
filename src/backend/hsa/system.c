// Finds the agents, and what is known of a GPU without opening it. Threads that race each do it
// all, and the losers throw theirs away: one that waited for another might hold the dynamic
// loader's lock, which that other needs.
#include "backend/hsa/context.h"

#include <stdio.h>

static const lt_hsa_system no_gpus;
static _Atomic(const lt_hsa_system *) found;

typedef struct {
  const lt_hsa_library *hsa;
  lt_target target;
} isa_search;

// The list may also hold the generic ISAs that cover the processor, which lt_target_fit knows.
static lt_hsa_result consider_isa(lt_hsa_isa isa, void *argument) {
  isa_search *search = argument;
  char name[128] = "";
  uint32_t length = 0;
  if (*search->target.processor ||
      search->hsa->isa_get_info_alt(isa, LT_HSA_ISA_INFO_NAME_LENGTH, &length) ||
      length >= sizeof name - 1 || search->hsa->isa_get_info_alt(isa, LT_HSA_ISA_INFO_NAME, name))
    return LT_HSA_STATUS_SUCCESS;
  lt_target target = {0};
  lt_status_free(lt_target_parse(name, &target));
  if (target.machine == EM_AMDGPU && !strstr(target.processor, "generic")) search->target = target;
  return LT_HSA_STATUS_SUCCESS;
}

static bool is_apu(const lt_hsa_library *hsa, lt_hsa_agent agent, lt_target target) {
  // The constant is the number of a bit, although the vendor writes it like a mask.
  uint64_t properties = 0;
  if (!hsa->agent_get_info(agent, LT_HSA_AMD_AGENT_INFO_MEMORY_PROPERTIES, &properties))
    return properties >> LT_HSA_AMD_MEMORY_PROPERTY_AGENT_IS_APU & 1;
  // Older libraries cannot say. Of the chips that they know, MI300A has an even id and MI300X an
  // odd.
  return strcmp(target.processor, "gfx940") == 0 ||
         (strcmp(target.processor, "gfx942") == 0 &&
          lt_hsa_agent_number(hsa, agent, LT_HSA_AMD_AGENT_INFO_CHIP_ID) % 2 == 0);
}

typedef struct {
  char text[64];
} agent_text;

static agent_text text_of(const lt_hsa_library *hsa, lt_hsa_agent agent, uint32_t attribute) {
  agent_text value = {""};
  if (hsa->agent_get_info(agent, attribute, value.text)) return (agent_text){""};
  value.text[sizeof value.text - 1] = '\0';
  return value;
}

// The kernel puts a partition's number in the PCI function, or else in the highest bits.
static uint32_t function_of(const lt_hsa_library *hsa, lt_hsa_agent agent) {
  uint32_t location = lt_hsa_agent_number(hsa, agent, LT_HSA_AMD_AGENT_INFO_BDFID);
  return (location & 7) | location >> 28;
}

// Some GPUs have no UUID, and the partitions of one share theirs. The PCI address tells those
// apart. Unlike a node's number, it does not depend on which GPUs the process may see.
static void write_uid(const lt_hsa_system *system, size_t index, lt_device_traits *traits) {
  const lt_hsa_library *hsa = &system->library;
  lt_hsa_agent agent = system->gpus.at[index];
  agent_text uuid = text_of(hsa, agent, LT_HSA_AMD_AGENT_INFO_UUID);
  uint32_t function = function_of(hsa, agent);
  bool is_unique = *uuid.text && strcmp(uuid.text, "GPU-XX") != 0 && !function;
  LT_FOR_EACH(const lt_hsa_agent, other, system->gpus)
    if (is_unique && other->handle != agent.handle && !function_of(hsa, *other))
      is_unique = strcmp(uuid.text, text_of(hsa, *other, LT_HSA_AMD_AGENT_INFO_UUID).text) != 0;
  uint32_t location = lt_hsa_agent_number(hsa, agent, LT_HSA_AMD_AGENT_INFO_BDFID);
  if (is_unique) snprintf(traits->uid, sizeof traits->uid, "%.47s", uuid.text);
  else
    snprintf(traits->uid, sizeof traits->uid, "%.20s-%04x:%02x:%02x.%x",
             *uuid.text ? uuid.text : "GPU-XX",
             lt_hsa_agent_number(hsa, agent, LT_HSA_AMD_AGENT_INFO_DOMAIN), location >> 8 & 0xff,
             location >> 3 & 0x1f, function);
}

static lt_device_traits read_traits(const lt_hsa_system *system, size_t index) {
  const lt_hsa_library *hsa = &system->library;
  lt_hsa_agent agent = system->gpus.at[index];
  isa_search search = {hsa, {.machine = EM_AMDGPU}};
  hsa->agent_iterate_isas(agent, consider_isa, &search);
  lt_device_traits traits = {.target = search.target,
                             .meets = lt_requirements_possible(search.target),
                             .is_apu = is_apu(hsa, agent, search.target)};
  // Without XNACK, a kernel cannot retry an access to a page that was not mapped for it.
  if (search.target.xnack != LT_FEATURE_ON) traits.meets &= ~(uint64_t)LT_REQUIRES_SHARED_MEMORY;
  write_uid(system, index, &traits);
  return traits;
}

static lt_hsa_result add_agent(lt_hsa_agent agent, void *argument) {
  lt_hsa_system *system = argument;
  const lt_hsa_library *hsa = &system->library;
  uint32_t type;
  if (hsa->agent_get_info(agent, LT_HSA_AGENT_INFO_DEVICE, &type)) return LT_HSA_STATUS_SUCCESS;
  bool is_gpu =
      type == LT_HSA_DEVICE_TYPE_GPU && lt_hsa_agent_number(hsa, agent, LT_HSA_AGENT_INFO_FEATURE) &
                                            LT_HSA_AGENT_FEATURE_KERNEL_DISPATCH;
  if (!is_gpu && type != LT_HSA_DEVICE_TYPE_CPU) return LT_HSA_STATUS_SUCCESS;
  lt_hsa_agents *agents = is_gpu ? &system->gpus : &system->processors;
  if (!LT_VECTOR_RESERVE(*agents, 1)) return LT_HSA_STATUS_ERROR_OUT_OF_RESOURCES;
  LT_VECTOR_NEXT(*agents) = agent;
  return LT_HSA_STATUS_SUCCESS;
}

static bool list_gpus(lt_hsa_system *system) {
  lt_hsa_result result = system->library.iterate_agents(add_agent, system);
  if (result == LT_HSA_STATUS_ERROR_OUT_OF_RESOURCES) lt_hsa_warn_unused(lt_out_of_memory());
  else if (result)
    lt_hsa_warn_unused(lt_fail("%s", lt_hsa_library_explain(&system->library, result)));
  if (result || !system->gpus.count) return false;
  system->contexts = calloc(system->gpus.count, sizeof *system->contexts);
  if (!system->contexts) lt_hsa_warn_unused(lt_out_of_memory());
  for (size_t i = 0; system->contexts && i < system->gpus.count; i++) {
    lt_gpu_context *context = &system->contexts[i];
    context->system = system;
    context->hsa = &system->library;
    context->agent = system->gpus.at[i];
    context->traits = read_traits(system, i);
  }
  return system->contexts != NULL;
}

// The library counts the calls of hsa_init, so this leaves it running for any other user.
static void discard(lt_hsa_system *system) {
  system->library.shut_down();
  LT_VECTOR_FREE(system->processors);
  LT_VECTOR_FREE(system->gpus);
  free(system->contexts);
  free(system);
}

static lt_hsa_system *discover(void) {
  lt_hsa_system *system = calloc(1, sizeof *system);
  if (!system) lt_hsa_warn_unused(lt_out_of_memory());
  if (!system || !lt_hsa_library_load(&system->library) || system->library.init()) {
    free(system);
    return NULL;
  }
  if (list_gpus(system)) return system;
  discard(system);
  return NULL;
}

const lt_hsa_system *lt_hsa_system_get(void) {
  const lt_hsa_system *winner = atomic_load(&found);
  if (winner) return winner;
  lt_hsa_system *own = discover();
  const lt_hsa_system *offered = own ? own : &no_gpus;
  if (atomic_compare_exchange_strong(&found, &winner, offered)) return offered;
  if (own) discard(own);
  return winner;
}

void lt_hsa_describe(int index, lt_device_info *info) {
  const lt_gpu_context *context = &lt_hsa_system_get()->contexts[index];
  const lt_hsa_library *hsa = context->hsa;
  agent_text name = text_of(hsa, context->agent, LT_HSA_AMD_AGENT_INFO_PRODUCT_NAME);
  if (!*name.text) name = text_of(hsa, context->agent, LT_HSA_AGENT_INFO_NAME);
  snprintf(info->name, sizeof info->name, "%s", name.text);
  info->memory_bytes = lt_hsa_pools_of(hsa, context->agent).coarse_size;
  info->compute_units =
      (int)lt_hsa_agent_number(hsa, context->agent, LT_HSA_AMD_AGENT_INFO_COMPUTE_UNIT_COUNT);
}
