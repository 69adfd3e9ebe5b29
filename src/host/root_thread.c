#include "host/root_thread.h"

#include "base/backoff.h"
#include "base/mutex.h"
#include "base/stack.h"
#include "base/thread.h"
#include "host/host.h"

#include <errno.h>
#include <semaphore.h>
#include <stdlib.h>
#include <unistd.h>

#define LEAST_STACK (16 * LT_MIB)

static atomic_int member_count;
static atomic_bool has_main_ended, has_reaper;
static pthread_key_t member_key;
static bool has_key;
static LT_THREAD_LOCAL bool is_member;

// The main thread stays listed as a zombie, so its others are this one and the members.
static void *exit_when_alone(void *unused) {
  for (lt_backoff backoff = {0};; lt_backoff_wait(&backoff)) {
    int members = member_count;
    lt_thread_facts main_thread = lt_thread_examine(0, 0);
    if (main_thread.has_ended && main_thread.others <= members + 1 && members == member_count)
      exit(EXIT_SUCCESS);
  }
  return unused;
}

static void start_reaper_if_needed(void) {
  pthread_t reaper;
  if (has_main_ended && member_count && !atomic_exchange(&has_reaper, true) &&
      lt_thread_start(&reaper, NULL, exit_when_alone, NULL) == 0)
    pthread_detach(reaper);
}

// Such destructors run for pthread_exit, and not for exit.
static void note_end(void *is_main) {
  if (is_main != &has_main_ended) {
    member_count--;
    return;
  }
  has_main_ended = true;
  start_reaper_if_needed();
}

__attribute__((constructor)) static void watch_main_thread(void) {
  has_key = pthread_key_create(&member_key, note_end) == 0;
  if (has_key && gettid() == getpid()) pthread_setspecific(member_key, &has_main_ended);
}

void lt_own_threads_join(void) {
  if (LT_LIKELY(is_member)) return;
  is_member = true;
  if (has_key && pthread_setspecific(member_key, &member_count) == 0) member_count++;
  start_reaper_if_needed();
}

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
  lt_host.shorten_spinning(false);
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
  size_t worker_stack = lt_host.stack_size();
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
  unawaited = member_count = 0;
  has_main_ended = has_reaper = false;
  // Whichever forked is now the main thread.
  if (has_key) pthread_setspecific(member_key, &has_main_ended);
}
