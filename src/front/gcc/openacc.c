// The entry points for OpenACC's constructs, and its queues.
#include "front/gcc/openacc.h"

#include "front/gcc/construct.h"
#include "front/gcc/export.h"
#include "front/gcc/maps.h"
#include "front/gcc/openacc_locals.h"
#include "host/libgomp/order.h"

#include <stdarg.h>

static bool is_checked(void) { return LT_UNLIKELY(lt_watchers & 1U << LT_WATCHER_CHECKER); }

static lt_gomp_queue queue_of(int number, const void *caller) {
  if (number < LT_ACC_SYNC)
    lt_acc_stop(caller,
                lt_fail("the async argument is %d; a queue's number cannot be negative", number));
  return (lt_gomp_queue){lt_acc_device_number(caller), number};
}

void lt_acc_begin_work(int queue, const void *caller) {
  if (queue == LT_ACC_SYNC) return;
  lt_gomp_queue checked = queue_of(queue, caller);
  if (is_checked()) lt_gomp_order_begin_async(checked, caller);
}

void lt_acc_end_work(void) {
  if (is_checked()) lt_gomp_order_end();
}

// Nothing is ever left to wait for, but the checker must know. `waiter` is a queue or the host.
static void wait_for(int queue, int waiter, const void *caller) {
  if (queue == LT_ACC_SYNC) return;
  lt_gomp_queue awaited = queue_of(queue, caller), waiting = queue_of(waiter, caller);
  if (is_checked()) lt_gomp_order_wait(awaited, waiter == LT_ACC_SYNC ? NULL : &waiting);
}

static void wait_for_all(int waiter, const void *caller) {
  lt_gomp_queue waiting = queue_of(waiter, caller);
  if (is_checked()) lt_gomp_order_wait_all(waiting.device, waiter == LT_ACC_SYNC ? NULL : &waiting);
}

// A `wait` clause with no argument is listed as the default queue.
static void wait_for_listed(int count, va_list *queues, int waiter, const void *caller) {
  for (int i = 0; i < count; i++) {
    int queue = va_arg(*queues, int);
    if (queue == LT_ACC_DEFAULT_QUEUE) wait_for_all(waiter, caller);
    else wait_for(queue, waiter, caller);
  }
}

// A Fortran array in the `deviceptr` clause of an open data region. gfortran forgets that clause in
// the constructs within, and has them copy the array as if it were the host's.
typedef struct device_array {
  struct device_array *outer;
  lt_range bytes;
  size_t depth;
} device_array;

static LT_THREAD_LOCAL device_array *device_arrays;
static LT_THREAD_LOCAL size_t open_regions;

static void note_device_arrays(const lt_gcc_maps *maps, const void *caller) {
  for (size_t i = 0; i < maps->count; i++) {
    if (lt_gcc_kind(maps, i) != LT_GCC_DEVICE_POINTER ||
        !lt_gcc_maps_is_reached_indirectly(maps, i))
      continue;
    device_array *added = malloc(sizeof *added);
    if (!added) lt_acc_stop(caller, lt_out_of_memory());
    *added = (device_array){
        device_arrays, {(uintptr_t)maps->addresses[i], LT_MAX(maps->sizes[i], 1)}, open_regions};
    device_arrays = added;
  }
}

// The caller frees the result.
static uint16_t *correct_kinds(const lt_gcc_maps *maps, const void *caller) {
  uint16_t *kinds = malloc((maps->count + 1) * sizeof *kinds);
  if (!kinds) lt_acc_stop(caller, lt_out_of_memory());
  for (size_t i = 0; i < maps->count; i++) {
    kinds[i] = maps->kinds[i];
    for (const device_array *array = device_arrays; array; array = array->outer)
      if ((uintptr_t)maps->addresses[i] - array->bytes.address < array->bytes.size &&
          lt_gcc_maps_is_reached_indirectly(maps, i))
        kinds[i] = LT_GCC_DEVICE_POINTER;
  }
  return kinds;
}

// The flags come inverted, and a false `if` sets the first.
enum { NO_FLAGS = -1, IS_FOR_HOST = 1 };

static void run(lt_gcc_call *call, int flags, int queue) {
  int device = lt_acc_device_number(call->caller);
  call->is_openacc = true;
  call->is_deferred = queue != LT_ACC_SYNC;
  call->device = ~flags & IS_FOR_HOST ? LT_GCC_HOST : device;
  lt_gcc_meet(call);
  uint16_t *corrected = device_arrays ? correct_kinds(&call->maps, call->caller) : NULL;
  if (corrected) call->maps.kinds = corrected;
  lt_acc_locals_make_way(call);
  lt_acc_begin_work(queue, call->caller);
  // The host's version of a region is one plain loop, with no gangs.
  if (lt_gcc_run(call, call->kernel ? &(lt_launch){.teams = -1} : NULL)) lt_acc_locals_note(call);
  else if (call->kernel) call->kernel((void *)call->maps.addresses);
  lt_acc_end_work();
  free(corrected);
}

void lt_acc_run_directive(lt_construct_kind kind, lt_gcc_maps maps, int queue, const void *caller) {
  run(&(lt_gcc_call){.kind = kind, .maps = maps, .caller = caller}, NO_FLAGS, queue);
}

#define MAPS size_t count, void **addresses, const size_t *sizes, const uint16_t *kinds
#define CALL(its_kind, ...)                                                                        \
  &(lt_gcc_call){.kind = (its_kind),                                                               \
                 .maps = {count, addresses, sizes, kinds},                                         \
                 .caller = LT_GCC_CALLER,                                                          \
                 __VA_ARGS__}
#define WAIT_FOR_ARGUMENTS()                                                                       \
  va_list queues;                                                                                  \
  va_start(queues, wait_count);                                                                    \
  wait_for_listed(wait_count, &queues, queue, LT_GCC_CALLER);                                      \
  va_end(queues)

// Each tag has a code and an operand, and values may follow it. `async` comes before `wait`.
static int read_tags(va_list *tags, const void *caller) {
  enum { CODE_SHIFT = 28, OPERAND = 0xffff, DIMENSIONS = 1, ASYNC = 2, WAIT = 3 };
  int queue = LT_ACC_SYNC;
  for (unsigned tag; (tag = va_arg(*tags, unsigned));) {
    int operand = (int)(tag & OPERAND);
    switch (tag >> CODE_SHIFT) {
    case DIMENSIONS:
      for (; operand; operand &= operand - 1) (void)va_arg(*tags, unsigned);
      break;
    case ASYNC: queue = operand == OPERAND ? va_arg(*tags, int) : operand; break;
    case WAIT: wait_for_listed(operand, tags, queue, caller); break;
    default:
      lt_acc_stop(caller,
                  lt_fail("the launch has the tag %#x, which GCC 12 to 15 do not make", tag));
    }
  }
  return queue;
}

LT_GCC_ENTRY(void, GOACC_parallel_keyed)(int flags, lt_gomp_region *kernel, MAPS, ...) {
  va_list tags;
  va_start(tags, kinds);
  int queue = read_tags(&tags, LT_GCC_CALLER);
  va_end(tags);
  run(CALL(LT_CONSTRUCT_TARGET, .kernel = kernel), flags, queue);
}

LT_GCC_ENTRY(void, GOACC_parallel)(int flags, lt_gomp_region *kernel, MAPS, LT_UNUSED int gangs,
                                   LT_UNUSED int workers, LT_UNUSED int vector_length, int queue,
                                   int wait_count, ...) {
  WAIT_FOR_ARGUMENTS();
  run(CALL(LT_CONSTRUCT_TARGET, .kernel = kernel), flags, queue);
}

LT_GCC_ENTRY(void, GOACC_data_start)(int flags, MAPS) {
  run(CALL(LT_CONSTRUCT_ENTER, .is_region = true), flags, LT_ACC_SYNC);
  open_regions++;
  note_device_arrays(&(lt_gcc_maps){count, addresses, sizes, kinds}, LT_GCC_CALLER);
}

LT_GCC_ENTRY(void, GOACC_data_end)(void) {
  while (device_arrays && device_arrays->depth == open_regions) {
    device_array *ended = device_arrays;
    device_arrays = ended->outer;
    free(ended);
  }
  open_regions--;
  lt_gcc_end_region();
}

// For the calls that serve both ways.
static lt_construct_kind direction_of(size_t count, const uint16_t *kinds) {
  for (size_t i = 0; i < count; i++) {
    switch (kinds[i] & 0xff) {
    case LT_GCC_FROM:
    case LT_GCC_FROM | LT_GCC_FORCE:
    case LT_GCC_RELEASE:
    case LT_GCC_DELETE:
    case LT_GCC_DETACH:
    case LT_GCC_FINAL_DETACH: return LT_CONSTRUCT_EXIT;
    default: break;
    }
  }
  return LT_CONSTRUCT_ENTER;
}

#define DIRECTIVE(name, kind)                                                                      \
  LT_GCC_ENTRY(void, name)(int flags, MAPS, int queue, int wait_count, ...) {                      \
    WAIT_FOR_ARGUMENTS();                                                                          \
    run(CALL(kind, ), flags, queue);                                                               \
  }
DIRECTIVE(GOACC_enter_data, LT_CONSTRUCT_ENTER)
DIRECTIVE(GOACC_exit_data, LT_CONSTRUCT_EXIT)
DIRECTIVE(GOACC_enter_exit_data, direction_of(count, kinds))
DIRECTIVE(GOACC_update, LT_CONSTRUCT_UPDATE)

LT_GCC_ENTRY(void, GOACC_declare)(int flags, MAPS) {
  run(CALL(direction_of(count, kinds), .is_declared = true), flags, LT_ACC_SYNC);
}

LT_GCC_ENTRY(void, GOACC_wait)(int queue, int wait_count, ...) {
  if (!wait_count) wait_for_all(queue, LT_GCC_CALLER);
  WAIT_FOR_ARGUMENTS();
}

// A test that succeeds is a wait too.
#define ON_QUEUE(name, result, wait, answer)                                                       \
  LT_GCC_ENTRY(result, name)(int queue) {                                                          \
    wait;                                                                                          \
    return answer;                                                                                 \
  }                                                                                                \
  LT_GCC_ENTRY(result, name##_h_)(const int32_t *given) {                                          \
    int queue = *given;                                                                            \
    wait;                                                                                          \
    return answer;                                                                                 \
  }
ON_QUEUE(acc_wait, void, wait_for(queue, LT_ACC_SYNC, LT_GCC_CALLER), )
ON_QUEUE(acc_async_test, int, wait_for(queue, LT_ACC_SYNC, LT_GCC_CALLER), true)
ON_QUEUE(acc_wait_all_async, void, wait_for_all(queue, LT_GCC_CALLER), )

#define ON_ALL(name, result, answer)                                                               \
  LT_GCC_ENTRY(result, name)(void) {                                                               \
    wait_for_all(LT_ACC_SYNC, LT_GCC_CALLER);                                                      \
    return answer;                                                                                 \
  }
ON_ALL(acc_wait_all, void, )
ON_ALL(acc_wait_all_h_, void, )
ON_ALL(acc_async_wait_all, void, )
ON_ALL(acc_async_test_all, int, true)
ON_ALL(acc_async_test_all_h_, int, true)

LT_GCC_ENTRY(void, acc_async_wait)(int queue) { wait_for(queue, LT_ACC_SYNC, LT_GCC_CALLER); }

LT_GCC_ENTRY(void, acc_wait_async)(int queue, int waiter) {
  wait_for(queue, waiter, LT_GCC_CALLER);
}

LT_GCC_ENTRY(void, acc_wait_async_h_)(const int32_t *queue, const int32_t *waiter) {
  wait_for(*queue, *waiter, LT_GCC_CALLER);
}
