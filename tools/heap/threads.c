// Lists the live threads, so that the checker can tell whether any has run while a page was open.
// A new thread comes here before a sanitizer knows it, and so must not allocate.
#include "preloaded.h"

#include <pthread.h>
#include <threads.h>

enum { MOST_THREADS = 4096 };

typedef struct {
  _Atomic uintptr_t creator; // 0 marks a free place
  _Atomic clockid_t clock;   // of its CPU time; 0 until it has started
  void *routine, *argument;
} listed_thread;

static listed_thread threads[MOST_THREADS];
static atomic_size_t places_used;
static atomic_bool is_incomplete;
static pthread_key_t own_place;

static void strike_off(void *place) {
  listed_thread *thread = place;
  thread->clock = 0;
  thread->creator = 0;
}

static void create_key(void) { is_incomplete = pthread_key_create(&own_place, strike_off) != 0; }

// Null if there is no room.
static listed_thread *enlist(uintptr_t creator, void *routine, void *argument) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, create_key);
  for (size_t i = 0; i < MOST_THREADS && !is_incomplete; i++) {
    listed_thread *thread = &threads[i];
    if (thread->creator ||
        !atomic_compare_exchange_strong(&thread->creator, &(uintptr_t){0}, creator))
      continue;
    for (size_t used = places_used; used <= i;)
      if (atomic_compare_exchange_weak(&places_used, &used, i + 1)) break;
    thread->routine = routine;
    thread->argument = argument;
    return thread;
  }
  is_incomplete = true;
  return NULL;
}

static clockid_t own_clock(void) {
  clockid_t clock = 0;
  pthread_getcpuclockid(pthread_self(), &clock);
  return clock;
}

static listed_thread *arrive(listed_thread *thread) {
  thread->clock = own_clock();
  if (pthread_setspecific(own_place, thread) != 0) is_incomplete = true;
  return thread;
}

__attribute__((constructor)) static void enlist_main(void) {
  listed_thread *thread = enlist((uintptr_t)enlist_main, NULL, NULL);
  if (thread) arrive(thread);
}

uint64_t lt_threads_time(bool (*counts)(uintptr_t creator)) {
  static uint64_t unlisted_time;
  uint64_t sum = is_incomplete ? ++unlisted_time : 0;
  clockid_t own = own_clock();
  for (size_t i = 0; i < places_used; i++) {
    clockid_t clock = threads[i].clock;
    struct timespec time;
    if (clock && clock != own && counts(threads[i].creator) && clock_gettime(clock, &time) == 0)
      sum += (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
  }
  return sum;
}

static void *begin_pthread(void *place) {
  const listed_thread *own = arrive(place);
  return ((void *(*)(void *))own->routine)(own->argument);
}

static int begin_thrd(void *place) {
  const listed_thread *own = arrive(place);
  return ((thrd_start_t)own->routine)(own->argument);
}

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
EXPORT int pthread_create(pthread_t *thread, const pthread_attr_t *attributes,
                          void *(*routine)(void *), void *argument) {
  NEXT(pthread_create);
  listed_thread *place = enlist((uintptr_t)CALLER, (void *)routine, argument);
  if (!place) return next(thread, attributes, routine, argument);
  int error = next(thread, attributes, begin_pthread, place);
  if (error) strike_off(place);
  return error;
}

EXPORT int thrd_create(thrd_t *thread, thrd_start_t routine, void *argument) {
  NEXT(thrd_create);
  listed_thread *place = enlist((uintptr_t)CALLER, (void *)routine, argument);
  if (!place) return next(thread, routine, argument);
  int outcome = next(thread, begin_thrd, place);
  if (outcome != thrd_success) strike_off(place);
  return outcome;
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
