#include "host/libgomp/order.h"

#include "base/mutex.h"

#include <string.h>
#include <unistd.h>

enum { WINDOW = 64, MOST_LANES = 256, MOST_DEPENDENCES = 32 };
enum { PLACE_SLOTS = 4093, TRACES_OF_A_PLACE = 16, OF_OPENMP = -1 };

typedef uint64_t work_set; // a bit for each place in the window

typedef struct {
  uint64_t trace; // 0 once it may have been waited for
  const void *creator;
  pid_t thread;
  bool is_task;
} pending_work;

// A queue, or an address in `depend` clauses. To use a queue is to write to it. Both sets include
// what their members follow, and a lane whose sets are empty is free.
typedef struct {
  int device; // or OF_OPENMP
  uintptr_t key;
  work_set writers, readers;
} lane;

typedef struct {
  uintptr_t key;
  bool only_reads;
} use;

static struct {
  lt_mutex lock;
  uint64_t last;
  pending_work window[WINDOW];
  lane lanes[MOST_LANES];
  size_t lane_count;
  uint8_t traces_of_place[PLACE_SLOTS];
} order;

// Of the work that this thread is doing, traced or not.
static LT_THREAD_LOCAL struct {
  uint64_t trace;
  work_set predecessors;
  bool has_tasks; // perhaps, that are pending
} self;

static work_set only(uint64_t trace) { return trace ? (work_set)1 << trace % WINDOW : 0; }

static void drop(work_set dropped) {
  for (work_set left = dropped; left; left &= left - 1)
    order.window[__builtin_ctzll(left)].trace = 0;
  for (size_t i = dropped ? order.lane_count : 0; i-- > 0;) {
    lane *each = &order.lanes[i];
    each->writers &= ~dropped;
    each->readers &= ~dropped;
    if (!each->writers && !each->readers) *each = order.lanes[--order.lane_count];
  }
}

static lane *find_lane(int device, uintptr_t key) {
  for (lane *each = order.lanes; each < order.lanes + order.lane_count; each++)
    if (each->device == device && each->key == key) return each;
  return NULL;
}

static work_set find_predecessors(int device, const use *uses, size_t count) {
  work_set found = 0;
  for (const use *each = uses; each < uses + count; each++) {
    const lane *used = find_lane(device, each->key);
    if (used) found |= used->writers | (each->only_reads ? 0 : used->readers);
  }
  return found;
}

// With no room to remember an order, the work counts as awaited.
static void add_to_lanes(int device, const use *uses, size_t count, work_set added) {
  if (order.lane_count + count > MOST_LANES) drop(added);
  else
    for (const use *each = uses; added && each < uses + count; each++) {
      lane *used = find_lane(device, each->key);
      if (!used) *(used = &order.lanes[order.lane_count++]) = (lane){device, each->key, 0, 0};
      *(each->only_reads ? &used->readers : &used->writers) |= added;
    }
}

static void begin(int device, const use *uses, size_t count, const void *place) {
  uint8_t *traces = &order.traces_of_place[(uintptr_t)place % PLACE_SLOTS];
  lt_mutex_lock(&order.lock);
  self.trace = 0;
  if (*traces < TRACES_OF_A_PLACE) {
    ++*traces;
    self.trace = ++order.last;
    drop(only(self.trace));
    order.window[self.trace % WINDOW] =
        (pending_work){self.trace, &self, gettid(), device == OF_OPENMP};
  }
  self.predecessors = find_predecessors(device, uses, count) | only(self.trace);
  add_to_lanes(device, uses, count, self.predecessors);
  lt_mutex_unlock(&order.lock);
}

static use use_of(lt_gomp_queue queue) { return (use){(uintptr_t)queue.number, false}; }

void lt_gomp_order_begin_async(lt_gomp_queue queue, const void *place) {
  use used = use_of(queue);
  begin(queue.device, &used, 1, place);
}

void lt_gomp_order_end(void) { self.trace = self.predecessors = 0; }

static void follow(work_set awaited, const lt_gomp_queue *waiter) {
  use used = waiter ? use_of(*waiter) : (use){0};
  if (waiter) add_to_lanes(waiter->device, &used, 1, awaited);
  else drop(awaited);
}

void lt_gomp_order_wait(lt_gomp_queue queue, const lt_gomp_queue *waiter) {
  use used = use_of(queue);
  lt_mutex_lock(&order.lock);
  follow(find_predecessors(queue.device, &used, 1), waiter);
  lt_mutex_unlock(&order.lock);
}

void lt_gomp_order_wait_all(int device, const lt_gomp_queue *waiter) {
  work_set awaited = 0;
  lt_mutex_lock(&order.lock);
  for (size_t i = 0; i < order.lane_count; i++)
    if (order.lanes[i].device == device) awaited |= order.lanes[i].writers;
  follow(awaited, waiter);
  lt_mutex_unlock(&order.lock);
}

void lt_gomp_order_note_wait(void) {
  if (!self.has_tasks) return;
  lt_mutex_lock(&order.lock);
  for (const pending_work *work = order.window; work < order.window + WINDOW; work++)
    if (work->is_task && work->creator == &self) drop(only(work->trace));
  lt_mutex_unlock(&order.lock);
  self.has_tasks = false;
}

// The short form counts all and then the writers. The long one starts with 0, and counts all, the
// writers, the mutually exclusive and the readers; the rest are objects, of an address and a kind.
// False if there are too many, or one is omp_all_memory. Not under the lock, as it may fault.
static bool read_dependences(void *const *list, use uses[MOST_DEPENDENCES], size_t *count) {
  enum { KIND_IN = 1 };
  const uintptr_t *words = (const uintptr_t *)list;
  bool is_long = list && !words[0];
  *count = list ? words[is_long] : 0;
  if (!*count || *count > MOST_DEPENDENCES) return !*count;
  size_t writers = is_long ? words[2] + words[3] : words[1];
  size_t plain = is_long ? writers + words[4] : *count;
  words += is_long ? 5 : 2;
  for (size_t i = 0; i < *count; i++) {
    const uintptr_t *object = (const uintptr_t *)words[i];
    uses[i] = i < plain ? (use){words[i], i >= writers} : (use){object[0], object[1] == KIND_IN};
    if (!uses[i].key) return false;
  }
  return true;
}

void lt_gomp_order_begin_nowait(void *const *dependences, const void *place) {
  use uses[MOST_DEPENDENCES];
  size_t count;
  if (!read_dependences(dependences, uses, &count)) {
    lt_gomp_order_note_wait();
    return;
  }
  self.has_tasks = true;
  begin(OF_OPENMP, uses, count, place);
}

void lt_gomp_order_note_dependences(void *const *dependences) {
  use uses[MOST_DEPENDENCES];
  size_t count;
  if (!self.has_tasks || !dependences) return;
  if (!read_dependences(dependences, uses, &count)) {
    lt_gomp_order_note_wait();
    return;
  }
  lt_mutex_lock(&order.lock);
  drop(find_predecessors(OF_OPENMP, uses, count));
  lt_mutex_unlock(&order.lock);
}

uint64_t lt_gomp_order_current(void) { return self.trace; }

pid_t lt_gomp_order_creator_of(uint64_t trace) { return order.window[trace % WINDOW].thread; }

// Another thread may have been told to go on by means that cannot be seen.
lt_task_order lt_gomp_order_of(uint64_t trace) {
  lt_mutex_lock(&order.lock);
  pending_work work = order.window[trace % WINDOW];
  lt_mutex_unlock(&order.lock);
  if (work.trace != trace) return LT_TASK_AWAITED;
  return work.creator == &self && !(self.predecessors & only(trace)) ? LT_TASK_UNORDERED
                                                                     : LT_TASK_PERHAPS_ORDERED;
}

void lt_gomp_order_forget(void) {
  if (order.last) memset(&order, 0, sizeof order);
  else order.lock = (lt_mutex){0};
}
