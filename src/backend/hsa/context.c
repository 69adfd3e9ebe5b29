// Opens a GPU: its limits, its pools and the host's, who can reach its memory, and its faults.
#include "backend/hsa/context.h"

#include "base/clock.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

enum { BYSTANDER_DELAY_NS = 200 * 1000 * 1000 }; // several slices of a wait

void lt_hsa_fault_record(lt_gpu_context *context, const char *format, ...) {
  char *text;
  va_list arguments;
  va_start(arguments, format);
  if (vasprintf(&text, format, arguments) < 0) text = NULL;
  va_end(arguments);
  const char *none = NULL;
  if (!atomic_compare_exchange_strong(&context->fault, &none, text ? text : "the GPU has failed"))
    free(text);
}

void lt_hsa_fault_in_queue(lt_hsa_result result, lt_hsa_ring *ring, void *context) {
  (void)ring;
  lt_gpu_context *owner = context;
  lt_hsa_fault_record(owner, "the GPU stopped a kernel: %s",
                      lt_hsa_library_explain(owner->hsa, result));
}

static const char *reason_of(uint32_t mask) {
  if (mask & (LT_HSA_AMD_MEMORY_FAULT_DRAMECC | LT_HSA_AMD_MEMORY_FAULT_SRAMECC))
    return "the memory has an error that ECC cannot correct";
  if (mask & LT_HSA_AMD_MEMORY_FAULT_PAGE_NOT_PRESENT) return "nothing is mapped there for it";
  if (mask & LT_HSA_AMD_MEMORY_FAULT_READ_ONLY) return "the page is read-only";
  if (mask & LT_HSA_AMD_MEMORY_FAULT_NX) return "the page is not executable";
  return "the driver gives no reason";
}

static void record_event(lt_gpu_context *context, const lt_hsa_event *event, const char *gpu,
                         const char *sequel) {
  if (event->event_type == LT_HSA_AMD_GPU_HW_EXCEPTION_EVENT)
    lt_hsa_fault_record(context, "%s was reset after a hang or a hardware error%s", gpu, sequel);
  else
    lt_hsa_fault_record(context, "%s had a memory fault at 0x%" PRIx64 ": %s%s", gpu,
                        event->memory_fault.virtual_address,
                        reason_of(event->memory_fault.fault_reason_mask), sequel);
}

// The library reports each kind of event once for the whole process. A wait for another GPU could
// then last for ever, so all of them fail.
static lt_hsa_result handle_event(const lt_hsa_event *event, void *argument) {
  const lt_hsa_system *system = argument;
  if (event->event_type != LT_HSA_AMD_GPU_HW_EXCEPTION_EVENT &&
      event->event_type != LT_HSA_AMD_GPU_MEMORY_FAULT_EVENT)
    return LT_HSA_STATUS_ERROR;
  bool is_ours = false;
  for (size_t i = 0; i < system->gpus.count; i++) {
    lt_gpu_context *context = &system->contexts[i];
    if (context->agent.handle != event->memory_fault.agent.handle) continue;
    record_event(context, event, "the GPU", "");
    is_ours = context->is_open;
  }
  // So that a kernel of the GPU at fault is the one to report it.
  if (is_ours && system->gpus.count > 1) lt_sleep_ns(BYSTANDER_DELAY_NS);
  for (size_t i = 0; i < system->gpus.count; i++)
    record_event(&system->contexts[i], event, "another GPU",
                 "; HSA reports only the first, so this one cannot be used either");
  // An error leaves the event to the library, as it must for a GPU that only others have used.
  return is_ours ? LT_HSA_STATUS_SUCCESS : LT_HSA_STATUS_ERROR;
}

// Under the registry's lock. Without this, the library aborts the process at a memory fault.
static lt_status watch_faults(const lt_hsa_system *system) {
  static bool is_watching;
  if (is_watching) return LT_OK;
  const lt_hsa_library *hsa = &system->library;
  LT_TRY(lt_hsa_check(hsa, hsa->amd_register_system_event_handler(handle_event, (void *)system),
                      "watch for the GPU's faults"));
  is_watching = true;
  return LT_OK;
}

enum {
  USUAL_THREADS = 256,
  TEAMS_PER_COMPUTE_UNIT = 4,
  USUAL_CLOCK_RATE = 100000000, // for a library too old to tell
  QUEUE_PACKETS = 1024,
  WAIT_SLICES_PER_SECOND = 20,
};

static uint32_t number(const lt_gpu_context *context, uint32_t attribute) {
  return lt_hsa_agent_number(context->hsa, context->agent, attribute);
}

static lt_status read_limits(lt_gpu_context *context) {
  const lt_hsa_library *hsa = context->hsa;
  uint32_t units = number(context, LT_HSA_AMD_AGENT_INFO_COMPUTE_UNIT_COUNT);
  lt_gpu_limits limits = {
      .warp_size = number(context, LT_HSA_AGENT_INFO_WAVEFRONT_SIZE),
      .resident_warps = units * number(context, LT_HSA_AMD_AGENT_INFO_MAX_WAVES_PER_CU),
      .usual_threads = USUAL_THREADS,
      .usual_teams = units * TEAMS_PER_COMPUTE_UNIT,
      .most_threads = number(context, LT_HSA_AGENT_INFO_WORKGROUP_MAX_SIZE),
      .most_team_memory = (uint32_t)context->pools.team_memory,
  };
  uint16_t block[3] = {0};
  uint32_t grid[3] = {0};
  if (hsa->agent_get_info(context->agent, LT_HSA_AGENT_INFO_WORKGROUP_MAX_DIM, block) ||
      hsa->agent_get_info(context->agent, LT_HSA_AGENT_INFO_GRID_MAX_DIM, grid) || !block[0] ||
      !block[1] || !block[2] || grid[0] < block[0] || !grid[1] || !grid[2] || !limits.warp_size ||
      !limits.resident_warps || !limits.most_threads)
    return lt_fail("HSA does not tell the GPU's limits");
  // HSA counts a grid in threads, so it takes this many teams only if each has one.
  for (int i = 0; i < 3; i++) {
    limits.most_block[i] = block[i];
    limits.most_teams[i] = limits.most_grid[i] = grid[i];
  }
  if (hsa->agent_get_info(context->agent, LT_HSA_AMD_AGENT_INFO_TIMESTAMP_FREQUENCY,
                          &limits.clock_rate) ||
      !limits.clock_rate)
    limits.clock_rate = USUAL_CLOCK_RATE;
  context->limits = limits;
  return LT_OK;
}

static bool adopt_host(lt_gpu_context *context, lt_hsa_agent host) {
  context->host = host;
  context->host_pools = lt_hsa_pools_of(context->hsa, host);
  return context->host_pools.fine.handle && context->host_pools.arguments.handle;
}

// Each NUMA node is an agent, and some have no memory.
static lt_status choose_host(lt_gpu_context *context) {
  lt_hsa_agent nearest = {0};
  if (!context->hsa->agent_get_info(context->agent, LT_HSA_AMD_AGENT_INFO_NEAREST_CPU, &nearest) &&
      nearest.handle && adopt_host(context, nearest))
    return LT_OK;
  LT_FOR_EACH(lt_hsa_agent, processor, context->system->processors)
    if (adopt_host(context, *processor)) return LT_OK;
  return lt_fail("HSA offers no host memory that the GPU can share");
}

static lt_status list_peers(lt_gpu_context *context) {
  context->peers.count = 0;
  if (!LT_VECTOR_RESERVE(context->peers, context->system->gpus.count)) return lt_out_of_memory();
  LT_FOR_EACH(lt_hsa_agent, gpu, context->system->gpus) {
    uint32_t access = LT_HSA_AMD_MEMORY_POOL_ACCESS_NEVER_ALLOWED;
    if (gpu->handle == context->agent.handle ||
        (!context->hsa->amd_agent_memory_pool_get_info(
             *gpu, context->pools.coarse, LT_HSA_AMD_AGENT_MEMORY_POOL_INFO_ACCESS, &access) &&
         access != LT_HSA_AMD_MEMORY_POOL_ACCESS_NEVER_ALLOWED))
      LT_VECTOR_NEXT(context->peers) = *gpu;
  }
  return LT_OK;
}

static lt_status prepare_queues(lt_gpu_context *context) {
  uint32_t least = number(context, LT_HSA_AGENT_INFO_QUEUE_MIN_SIZE);
  uint32_t most = number(context, LT_HSA_AGENT_INFO_QUEUE_MAX_SIZE);
  if (!most) return lt_fail("HSA does not tell how large the GPU's queues may be");
  context->queue_size = LT_MIN(LT_MAX((uint32_t)QUEUE_PACKETS, least), most);
  context->most_queues = LT_HSA_MOST_QUEUES;
  uint64_t rate = 0;
  lt_hsa_result result =
      context->hsa->system_get_info(LT_HSA_SYSTEM_INFO_TIMESTAMP_FREQUENCY, &rate);
  context->wait_slice = rate / WAIT_SLICES_PER_SECOND;
  return lt_hsa_check(context->hsa, result, "read the rate of HSA's clock");
}

lt_status lt_hsa_context_open(int index, lt_gpu_context **context, lt_gpu_limits *limits) {
  lt_gpu_context *gpu = &lt_hsa_system_get()->contexts[index];
  LT_TRY(lt_hsa_fault_check(gpu));
  if (!gpu->is_open) {
    gpu->pools = lt_hsa_pools_of(gpu->hsa, gpu->agent);
    if (!gpu->pools.coarse.handle) return lt_fail("HSA offers no memory on the GPU");
    LT_TRY(read_limits(gpu));
    LT_TRY(choose_host(gpu));
    LT_TRY(list_peers(gpu));
    LT_TRY(prepare_queues(gpu));
    LT_TRY(watch_faults(gpu->system));
    gpu->is_open = true;
  }
  *context = gpu;
  *limits = gpu->limits;
  return LT_OK;
}
