#include "backend/cluster/mpi_threads.h"

#include "base/backoff.h"
#include "base/object.h"
#include "base/thread.h"

#include <dirent.h>
#include <dlfcn.h>
#include <execinfo.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/prctl.h>

enum { LOADER_PATIENCE_MS = 250 };

static struct {
  bool is_in_use;
  sem_t call;
  _Atomic enum progress { IDLE, CALLED, AT_LOADER, WORKING } progress;
  void (*step)(void *);
  void *argument;
} main_thread;

static bool advance(enum progress from, enum progress to) {
  return atomic_compare_exchange_strong(&main_thread.progress, &from, to);
}

// It never ends, so that the count of MPI's threads stays right.
static void *take_steps(void *unused) {
  for (;;) {
    while (sem_wait(&main_thread.call) != 0) continue;
    main_thread.progress = AT_LOADER;
    dladdr(&main_thread, &(Dl_info){0}); // for its lock
    if (!advance(AT_LOADER, WORKING)) continue;
    main_thread.step(main_thread.argument);
    main_thread.progress = IDLE;
  }
  return unused;
}

bool lt_is_called_by_loader(void) {
  void *frames[256];
  lt_object loader;
  if (!lt_object_containing(getauxval(AT_BASE), &loader)) return false;
  for (int depth = backtrace(frames, LT_COUNT_OF(frames)); depth-- > 0;)
    if (lt_object_holds(&loader, (uintptr_t)frames[depth], 1, PF_X)) return true;
  return false;
}

// The loader also calls constructors at the start and destructors at exit, but without its lock.
// Only an attempt tells.
static bool hand_over(void (*step)(void *), void *argument) {
  lt_backoff backoff = {0};
  main_thread.step = step;
  main_thread.argument = argument;
  main_thread.progress = CALLED;
  sem_post(&main_thread.call);
  while (main_thread.progress == CALLED) lt_backoff_wait(&backoff);
  for (backoff = (lt_backoff){0};
       main_thread.progress == AT_LOADER && !lt_backoff_exceeds(&backoff, LOADER_PATIENCE_MS);)
    lt_backoff_wait(&backoff);
  if (main_thread.progress == AT_LOADER && lt_is_called_by_loader() && advance(AT_LOADER, IDLE))
    return false;
  while (main_thread.progress != IDLE) lt_backoff_wait(&backoff);
  return true;
}

void lt_mpi_threads_run(void (*step)(void *), void *argument) {
  if (main_thread.is_in_use) main_thread.is_in_use = hand_over(step, argument);
  if (!main_thread.is_in_use) step(argument);
}

// A thread inherits its creator's name, which tells MPI's from those that the program starts
// meanwhile. MPI may rename its own, so those count that lack the program's name.
static char usual_name[16];
static int count;

static int count_renamed(void) {
  int renamed = 0;
  DIR *threads = opendir("/proc/self/task");
  for (const struct dirent *thread; threads && (thread = readdir(threads));) {
    if (*thread->d_name == '.') continue;
    lt_thread_facts facts = lt_thread_examine(0, (pid_t)strtol(thread->d_name, NULL, 10));
    renamed += *facts.name && strcmp(facts.name, usual_name) != 0;
  }
  if (threads) closedir(threads);
  return renamed;
}

lt_status lt_mpi_threads_begin(void) {
  pthread_t thread;
  prctl(PR_GET_NAME, usual_name);
  count = -count_renamed();
  prctl(PR_SET_NAME, "lighter-mpi");
  sem_init(&main_thread.call, 0, 0);
  int error = lt_thread_start(&thread, NULL, take_steps, NULL);
  if (error) return lt_fail("cannot start a thread: %s", strerror(error));
  pthread_detach(thread);
  main_thread.is_in_use = true;
  return LT_OK;
}

void lt_mpi_threads_end(void) {
  prctl(PR_SET_NAME, usual_name);
  count += count_renamed();
}

bool lt_mpi_threads_are_last(int own) {
  lt_thread_facts first = lt_thread_examine(0, 0);
  return first.has_ended && first.others <= count + own;
}
