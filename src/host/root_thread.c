#include "host/root_thread.h"

#include "base/backoff.h"
#include "base/mutex.h"
#include "base/stack.h"
#include "host/libomp.h"
#include "host/own_threads.h"

#include <errno.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdlib.h>

#define LEAST_STACK (16 * LT_MIB)

typedef struct root {
  struct root *next_idle;
  pthread_t thread;
  sem_t start, done;
  void (*job)(void *);
  void *argument;
  size_t stack_room;
  bool is_awaited;
} root;

static lt_mutex idle_lock;
static root *idle; // the most recent first, since its team is the likeliest to be awake

static LT_THREAD_LOCAL bool is_awaited;
static atomic_int unawaited; // jobs whose threads are not yet idle again

// libomp numbers them from 1, ahead of all but the first thread; in any other team the gap between
// a thread's two numbers differs.
bool lt_host_is_helper_thread(void) {
  return omp_get_level() == 1 && __kmpc_global_thread_num(&lt_no_ident) == omp_get_thread_num() + 1;
}

static void await(sem_t *semaphore) {
  for (lt_backoff backoff = {0}; !lt_backoff_would_sleep(&backoff); lt_backoff_wait(&backoff))
    if (sem_trywait(semaphore) == 0) return;
  while (sem_wait(semaphore) != 0) continue;
}

static void make_idle(root *finished) {
  lt_mutex_lock(&idle_lock);
  finished->next_idle = idle;
  idle = finished;
  lt_mutex_unlock(&idle_lock);
}

// It does not end when idle: when an initial thread ends, libomp stops its helper threads for good.
static void *serve(void *argument) {
  root *self = argument;
  self->thread = pthread_self();
  lt_own_threads_join();
  // The default of 200 ms would keep idle teams spinning on the cores that the host needs.
  kmp_set_blocktime(1);
  for (await(&self->start); self->job; await(&self->start)) {
    is_awaited = self->is_awaited;
    lt_stack_run(self->stack_room, self->job, self->argument);
    if (self->is_awaited) {
      sem_post(&self->done);
    } else {
      make_idle(self);
      unawaited--;
    }
  }
  return NULL;
}

static root *start_root(void) {
  root *started = calloc(1, sizeof *started);
  if (!started) return NULL;
  sem_init(&started->start, 0, 0);
  sem_init(&started->done, 0, 0);
  pthread_t thread;
  pthread_attr_t attributes;
  size_t worker_stack = kmp_get_stacksize_s();
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, LT_MAX(worker_stack, LEAST_STACK));
  int error = pthread_create(&thread, &attributes, serve, started);
  pthread_attr_destroy(&attributes);
  if (!error) return started;
  free(started);
  errno = error;
  return NULL;
}

static root *give_job(void (*job)(void *), void *argument, bool waits) {
  lt_mutex_lock(&idle_lock);
  root *chosen = idle;
  if (chosen) idle = chosen->next_idle;
  lt_mutex_unlock(&idle_lock);
  if (!chosen) chosen = start_root();
  if (!chosen) return NULL;
  chosen->job = job;
  chosen->argument = argument;
  chosen->is_awaited = waits;
  chosen->stack_room = waits ? lt_stack_room() : 0;
  unawaited += !waits;
  sem_post(&chosen->start);
  return chosen;
}

bool lt_root_thread_run(void (*job)(void *), void *argument) {
  root *chosen = give_job(job, argument, true);
  if (!chosen) return false;
  await(&chosen->done);
  make_idle(chosen);
  return true;
}

bool lt_root_thread_is_awaited(void) { return is_awaited; }

bool lt_root_thread_start(void (*job)(void *), void *argument) {
  return give_job(job, argument, false) != NULL;
}

void lt_root_threads_end(void) {
  enum { PATIENCE_MS = 1000 };
  // A thread is still on its way back when the wait for its last task ends.
  for (lt_backoff backoff = {0}; unawaited && !lt_backoff_exceeds(&backoff, PATIENCE_MS);)
    lt_backoff_wait(&backoff);
  lt_mutex_lock(&idle_lock);
  root *ending = idle;
  idle = NULL;
  lt_mutex_unlock(&idle_lock);
  for (root *next; ending; ending = next) {
    next = ending->next_idle;
    ending->job = NULL;
    sem_post(&ending->start);
    pthread_join(ending->thread, NULL);
    free(ending);
  }
}

void lt_root_threads_forget(void) {
  idle_lock.state = LT_MUTEX_FREE;
  idle = NULL;
  unawaited = 0;
  lt_own_threads_forget();
}
