#include "host/root_thread.h"

#include "base/backoff.h"
#include "base/mutex.h"
#include "host/libomp.h"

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
} root;

static lt_mutex idle_lock;
static root *idle; // the most recent first, since its team is the likeliest to be awake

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

// It does not end when idle: when an initial thread ends, libomp stops its helper threads for good.
static void *serve(void *argument) {
  root *self = argument;
  // The default of 200 ms would keep idle teams spinning on the cores that the host needs.
  kmp_set_blocktime(1);
  for (;;) {
    await(&self->start);
    if (!self->job) return NULL;
    self->job(self->argument);
    sem_post(&self->done);
  }
}

static root *start_root(void) {
  root *started = calloc(1, sizeof *started);
  if (!started) return NULL;
  sem_init(&started->start, 0, 0);
  sem_init(&started->done, 0, 0);
  pthread_attr_t attributes;
  size_t worker_stack = kmp_get_stacksize_s();
  pthread_attr_init(&attributes);

  pthread_attr_setstacksize(&attributes, LT_MAX(worker_stack, LEAST_STACK));
  int error = pthread_create(&started->thread, &attributes, serve, started);
  pthread_attr_destroy(&attributes);
  if (!error) return started;
  free(started);
  return NULL;
}

bool lt_root_thread_run(void (*job)(void *), void *argument) {
  lt_mutex_lock(&idle_lock);
  root *chosen = idle;
  if (chosen) idle = chosen->next_idle;
  lt_mutex_unlock(&idle_lock);
  if (!chosen) chosen = start_root();
  if (!chosen) return false;
  chosen->job = job;
  chosen->argument = argument;
  sem_post(&chosen->start);
  await(&chosen->done);
  lt_mutex_lock(&idle_lock);
  chosen->next_idle = idle;
  idle = chosen;
  lt_mutex_unlock(&idle_lock);
  return true;
}

void lt_root_threads_end(void) {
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
}
