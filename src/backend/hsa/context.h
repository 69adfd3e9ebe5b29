// This machine's AMD GPUs, as the files of this folder share them.
#ifndef LIGHTER_BACKEND_HSA_CONTEXT_H
#define LIGHTER_BACKEND_HSA_CONTEXT_H

#include "backend/gpu/driver.h"
#include "backend/hsa/library.h"
#include "base/mutex.h"

typedef LT_VECTOR(lt_hsa_agent) lt_hsa_agents;

// Never changes once it has been found, but for its contexts.
typedef struct {
  lt_hsa_library library;
  lt_hsa_agents processors, gpus;
  lt_gpu_context *contexts; // one for each of `gpus`
} lt_hsa_system;

// What one agent offers. A pool that it lacks has a handle of 0.
typedef struct {
  lt_hsa_pool coarse, fine, arguments;
  size_t coarse_size, team_memory;
} lt_hsa_pools;

typedef struct {
  lt_hsa_ring *ring;
  lt_mutex lock;
  uint64_t read, written; // the indices as last seen, under the lock
  atomic_uint users;      // streams that may have packets in it
} lt_hsa_queue;

// A GPU has about two dozen hardware queues for all processes, and slows down when there are more.
enum { LT_HSA_MOST_QUEUES = 8 };

struct lt_gpu_context {
  const lt_hsa_system *system;
  const lt_hsa_library *hsa;
  lt_hsa_agent agent;
  lt_device_traits traits;

  // The rest is set by opening it.
  atomic_bool is_open;
  _Atomic(const char *) fault; // why it can do no more work
  lt_gpu_limits limits;
  lt_hsa_agent host;
  lt_hsa_pools pools, host_pools;
  lt_hsa_agents peers; // the GPUs that can reach its memory, itself among them
  uint32_t queue_size;
  uint64_t wait_slice; // in the ticks that signals count

  lt_mutex lock; // for what follows
  lt_gpu_module *modules;
  unsigned queue_count, most_queues;
  lt_hsa_queue queues[LT_HSA_MOST_QUEUES];
};

// Looks for the GPUs at the first call, and holds no lock while it does.
const lt_hsa_system *lt_hsa_system_get(void);
void lt_hsa_describe(int index, lt_device_info *info);

// For an attribute of 32 bits; 0 if the agent does not tell.
static inline uint32_t lt_hsa_agent_number(const lt_hsa_library *hsa, lt_hsa_agent agent,
                                           uint32_t attribute) {
  uint32_t number = 0;
  return hsa->agent_get_info(agent, attribute, &number) == LT_HSA_STATUS_SUCCESS ? number : 0;
}

LT_MUST_USE lt_status lt_hsa_context_open(int index, lt_gpu_context **context,
                                          lt_gpu_limits *limits);

// Faults, which HSA reports on a thread of its own. The work that met one never completes, so the
// first is kept with its device, and everything asked of that device afterwards fails with it.
// A memory fault or a reset is kept with every device.

// The callback of every queue.
void lt_hsa_fault_in_queue(lt_hsa_result result, lt_hsa_ring *ring, void *context);

void lt_hsa_fault_record(lt_gpu_context *context, const char *format, ...) LT_PRINTF(2, 3);

LT_MUST_USE static inline lt_status lt_hsa_fault_check(lt_gpu_context *context) {
  const char *fault = atomic_load_explicit(&context->fault, memory_order_acquire);
  return LT_UNLIKELY(fault) ? lt_fail("%s", fault) : LT_OK;
}

// Memory pools, and who may reach what comes from them.

lt_hsa_pools lt_hsa_pools_of(const lt_hsa_library *hsa, lt_hsa_agent agent);

// From one of the host's pools, for every GPU to use, and aligned to a page. Null if there is no
// room.
void *lt_hsa_allocate_on_host(lt_gpu_context *context, lt_hsa_pool pool, size_t size);

// Whether `gpu` can reach what is allocated on `owner`.
bool lt_hsa_is_peer(const lt_gpu_context *owner, const lt_gpu_context *gpu);

bool lt_hsa_allocate(lt_gpu_context *context, lt_memory *memory);
void lt_hsa_release(lt_gpu_context *context, lt_memory memory);
LT_MUST_USE lt_status lt_hsa_pin(lt_gpu_context *context, lt_range host, uintptr_t *pinned);
void lt_hsa_unpin(lt_gpu_context *context, lt_range host);

#endif
