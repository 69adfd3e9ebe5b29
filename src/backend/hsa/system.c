// Finds the agents. Threads that race each do it all, and the losers throw theirs away: one that
// waited for another might hold the dynamic loader's lock, which that other needs.
#include "backend/hsa/context.h"
#include "backend/hsa/traits.h"

static const lt_hsa_system no_gpus;
static _Atomic(const lt_hsa_system *) found;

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
    context->traits = lt_hsa_traits_read(system, i);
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
