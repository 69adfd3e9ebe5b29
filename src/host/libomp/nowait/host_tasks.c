#include "host/libomp/nowait/host_tasks.h"

#include "host/libomp/nowait/scheduler.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

// The addresses that a parent's host tasks have named since it last waited for them all, as a set
// of hashes. Where two parents meet in one place, any address counts as named from then on.
typedef struct {
  _Alignas(LT_CACHE_LINE) _Atomic uintptr_t parent;
  _Atomic uint64_t bits[7];
} named_addresses;

enum { SEVERAL_PARENTS = 1, PLACES = 512 };

static named_addresses named[PLACES];
static atomic_bool has_unseen;
static atomic_size_t closed_gates;

static uint64_t scramble(uint64_t value) { return value * UINT64_C(0x9e3779b97f4a7c15) >> 32; }

static named_addresses *named_by(const void *parent) {
  return &named[scramble((uintptr_t)parent) % PLACES];
}

typedef struct {
  size_t first, end; // words
  uint64_t mask;
} address_bits;

static address_bits bits_of(const lt_dependence *given) {
  size_t words = LT_COUNT_OF(named->bits), bit = scramble((uint64_t)given->address) % (64 * words);
  if (lt_is_on_all_memory(given)) return (address_bits){0, words, UINT64_MAX};
  return (address_bits){bit / 64, bit / 64 + 1, UINT64_C(1) << bit % 64};
}

static void note_named(const void *parent, const lt_dependence *list, size_t count) {
  named_addresses *own = named_by(parent);
  uintptr_t owner = own->parent;
  while (owner != (uintptr_t)parent && owner != SEVERAL_PARENTS &&
         !atomic_compare_exchange_weak(&own->parent, &owner,
                                       owner ? SEVERAL_PARENTS : (uintptr_t)parent))
    continue;
  for (size_t i = 0; i < count; i++)
    for (address_bits at = bits_of(&list[i]); at.first < at.end; at.first++)
      if (~own->bits[at.first] & at.mask) own->bits[at.first] |= at.mask;
}

void lt_host_tasks_note_complete(const void *parent) {
  named_addresses *own = named_by(parent);
  uintptr_t owner = (uintptr_t)parent;
  if (own->parent != owner) return;
  for (size_t i = 0; i < LT_COUNT_OF(own->bits); i++) own->bits[i] = 0;
  atomic_compare_exchange_strong(&own->parent, &owner, 0);
}

bool lt_host_tasks_may_precede(const void *parent, const lt_dependence *list, size_t count) {
  const named_addresses *own = named_by(parent);
  if (count && has_unseen) return true;
  for (size_t i = 0; own->parent == (uintptr_t)parent && i < count; i++)
    for (address_bits at = bits_of(&list[i]); at.first < at.end; at.first++)
      if (own->bits[at.first] & at.mask) return true;
  return count && own->parent == SEVERAL_PARENTS;
}

void lt_host_tasks_assume_unseen(void) { has_unseen = true; }

static int32_t open_gate(int32_t thread, lt_omp_task *gate) {
  (void)thread;
  closed_gates--;
  lt_scheduler_unblock(*(lt_target_task **)gate->shareds);
  return 0;
}

// libomp opens a chain of gates by recursion. So of a long one, some end only with their tasks.
// They are picked by a hash, since chains may interleave.
static bool breaks_chain(void) {
  enum { SHORT_CHAIN = 256, SPACING = 64 };
  uint64_t place = ++closed_gates;
  return place > SHORT_CHAIN && scramble(place) % SPACING == 0;
}

// A device must not stand idle until a thread of a busy team is free. And libomp's helpers cannot
// open it, since they stop for good when any thread ends.
void lt_host_tasks_gate(lt_target_task *task, int32_t thread, lt_dependence *list, int32_t count) {
  bool is_detached = breaks_chain();
  int32_t flags = LT_TASK_TIED | LT_TASK_IS_SERIAL | (is_detached ? LT_TASK_DETACHABLE : 0);
  lt_omp_task *gate =
      __kmpc_omp_task_alloc(task->ident, thread, flags, sizeof *gate, sizeof(void *), open_gate);
  if (is_detached) task->event = __kmpc_task_allow_completion_event(task->ident, thread, gate);
  *(lt_target_task **)gate->shareds = task;
  for (int32_t i = 0; i < count; i++)
    if (list[i].kinds == LT_MUTEXINOUTSET) list[i].kinds = LT_IN | LT_OUT;
  __kmpc_omp_task_with_deps(task->ident, thread, gate, count, list, 0, NULL);
}

// libomp remembers every address, so these come round again. A host task then also follows the one
// that last had its token, which is long gone as a rule.
static intptr_t next_token(void) {
  static char tokens[4096];
  static atomic_uint next;
  return (intptr_t)&tokens[next++ % sizeof tokens];
}

lt_dependence *lt_host_tasks_bridge(int32_t thread, lt_dependence *list, int32_t *count,
                                    bool is_task) {
  if (*count <= 0) return list;
  size_t length = (size_t)*count;
  const void *parent = lt_current_task(thread);
  if (is_task) note_named(parent, list, length);
  if (!lt_scheduler_has_tasks()) return list;
  lt_target_task *bridge = calloc(1, sizeof *bridge);
  lt_dependence *longer = malloc((length + 1) * sizeof *longer);
  if (!bridge || !longer) lt_scheduler_stop(NULL, lt_out_of_memory());
  else bridge->parent = parent;
  if (!bridge || !longer || !lt_scheduler_submit_bridge(bridge, list, length)) {
    free(bridge);
    free(longer);
    return list;
  }
  lt_dependence token = {next_token(), 1, LT_IN | LT_OUT};
  memcpy(longer, list, length * sizeof *longer);
  longer[(*count)++] = (lt_dependence){token.address, 1, LT_IN};
  lt_omp_task *detached = __kmpc_omp_task_alloc(
      &lt_no_ident, thread, LT_TASK_TIED | LT_TASK_DETACHABLE, sizeof *detached, 0, lt_empty_task);
  bridge->event = __kmpc_task_allow_completion_event(&lt_no_ident, thread, detached);
  __kmpc_omp_task_with_deps(&lt_no_ident, thread, detached, 1, &token, 0, NULL);
  lt_scheduler_unblock(bridge);
  return longer;
}
