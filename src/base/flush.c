#include "base/flush.h"

#include "base/backoff.h"
#include "base/object.h"

#include <dlfcn.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdio_ext.h>
#include <stdlib.h>
#include <unistd.h>

// glibc's list of open streams. fflush(NULL) would wait for each one's lock.
extern FILE *_IO_list_all;
void _IO_list_lock(void);
void _IO_list_unlock(void);

extern int __cxa_atexit(lt_closer *handler, void *argument, void *owner);

enum { LOCK_PATIENCE_MS = 100, LOOK_UP_SECONDS = 1, WRITE_SECONDS = 3 };

static bool try_to_flush(FILE *stream) {
  if (ftrylockfile(stream) != 0) return false;
  if (__fpending(stream)) fflush_unlocked(stream);
  funlockfile(stream);
  return true;
}

void lt_flush_streams(void) {
  _IO_list_lock();
  for (FILE *stream = _IO_list_all; stream; stream = stream->_chain)
    if (__fpending(stream)) try_to_flush(stream);
  _IO_list_unlock();
}

typedef struct {
  lt_closer *_Atomic close;
  void *argument;
} closer;

static closer closers[256];

static void forget(void *entry) { ((closer *)entry)->close = NULL; }

void lt_flush_add_closer(lt_closer *close, void *argument, void *owner) {
  for (closer *entry = closers; entry < closers + LT_COUNT_OF(closers); entry++) {
    lt_closer *none = NULL;
    if (!atomic_compare_exchange_strong(&entry->close, &none, close)) continue;
    entry->argument = argument;
    if (__cxa_atexit(forget, entry, owner) != 0) forget(entry);
    return;
  }
}

bool lt_flush_has_closer_beside(const void *code) {
  lt_object object;
  if (!lt_object_containing((uintptr_t)code, &object)) return true;
  for (const closer *entry = closers; entry < closers + LT_COUNT_OF(closers); entry++)
    if (!entry->argument && entry->close && lt_object_holds(&object, (uintptr_t)entry->close, 1, 0))
      return true;
  return false;
}

static pthread_t flusher;
static sigjmp_buf step_failed;
static volatile sig_atomic_t is_in_step;

static void on_mishap(int number) {
  if (pthread_equal(pthread_self(), flusher)) {
    if (is_in_step) siglongjmp(step_failed, 1);
    if (number != SIGALRM) _exit(EXIT_FAILURE);
  } else if (number == SIGALRM) {
    pthread_kill(flusher, number);
  } else {
    for (;;) pause(); // it may have been using a unit that is now closed
  }
}

static void catch_mishaps(void) {
  static const int numbers[] = {SIGALRM, SIGSEGV, SIGBUS, SIGABRT};
  sigset_t caught;
  flusher = pthread_self();
  sigemptyset(&caught);
  for (size_t i = 0; i < LT_COUNT_OF(numbers); i++) {
    sigaction(numbers[i], &(struct sigaction){.sa_handler = on_mishap, .sa_flags = SA_RESTART},
              NULL);
    sigaddset(&caught, numbers[i]);
  }
  // Not `signal`, which programs take as a name for their own data.
  sigaction(SIGPIPE, &(struct sigaction){.sa_handler = SIG_IGN}, NULL);
  sigaction(SIGXFSZ, &(struct sigaction){.sa_handler = SIG_IGN}, NULL);
  pthread_sigmask(SIG_UNBLOCK, &caught, NULL);
}

static void attempt(void (*step)(void *), void *argument, unsigned seconds) {
  if (sigsetjmp(step_failed, true) == 0) {
    alarm(seconds);
    is_in_step = true;
    step(argument);
  }
  is_in_step = false;
  alarm(0);
}

static struct {
  void (*flush_gfortran)(void *unit), (*flush_ostream)(void *stream);
  void *ostreams[2];
} found;

// This waits for ever if another thread is in a constructor that waits for this one.
static void look_up(void *unused) {
  (void)unused;
  found.flush_gfortran = (void (*)(void *))dlsym(RTLD_DEFAULT, "_gfortran_flush_i4");
  found.flush_ostream = (void (*)(void *))dlsym(RTLD_DEFAULT, "_ZNSo5flushEv");
  found.ostreams[0] = dlsym(RTLD_DEFAULT, "_ZSt4cout");
  found.ostreams[1] = dlsym(RTLD_DEFAULT, "_ZSt4clog");
}

// A thread that keeps the lock for so long is not in the middle of changing the buffer.
static void flush_by_force(void *stream) {
  for (lt_backoff backoff = {0}; !lt_backoff_exceeds(&backoff, LOCK_PATIENCE_MS);
       lt_backoff_wait(&backoff))
    if (try_to_flush(stream)) return;
  fflush_unlocked(stream);
}

// Without the list's lock, which a thread in fflush(NULL) holds while it waits for a stream.
static void flush_c_streams(void) {
  for (FILE *stream = _IO_list_all; stream; stream = stream->_chain)
    if (__fpending(stream)) attempt(flush_by_force, stream, WRITE_SECONDS);
}

// These have buffers of their own after sync_with_stdio(false).
static void flush_ostream(void *stream) {
  if (*(void **)stream) found.flush_ostream(stream); // else it has not been constructed
}

void lt_flush_before_death(void) {
  enum { UNTOUCHED, FLUSHING, FLUSHED };
  static atomic_int state;
  int expected = UNTOUCHED;
  if (!atomic_compare_exchange_strong(&state, &expected, FLUSHING)) {
    for (lt_backoff backoff = {0}; state != FLUSHED && !pthread_equal(pthread_self(), flusher);)
      lt_backoff_wait(&backoff);
    return;
  }
  struct sigaction on_abort;
  sigaction(SIGABRT, NULL, &on_abort);
  catch_mishaps();
  flush_c_streams();
  attempt(look_up, NULL, LOOK_UP_SECONDS);
  for (size_t i = 0; found.flush_ostream && i < LT_COUNT_OF(found.ostreams); i++)
    if (found.ostreams[i]) attempt(flush_ostream, found.ostreams[i], LOOK_UP_SECONDS);
  if (found.flush_gfortran) attempt(found.flush_gfortran, NULL, WRITE_SECONDS);
  for (closer *entry = closers; entry < closers + LT_COUNT_OF(closers); entry++) {
    lt_closer *close = atomic_exchange(&entry->close, NULL);
    if (close) attempt(close, entry->argument, WRITE_SECONDS);
  }
  sigaction(SIGABRT, &on_abort, NULL); // the caller may end by that
  state = FLUSHED;
}

void lt_follow_exit(int status) {
  static atomic_bool is_exiting;
  static LT_THREAD_LOCAL bool is_this_thread;
  if (!atomic_exchange(&is_exiting, true)) {
    is_this_thread = true;
    exit(status);
  }
  if (!is_this_thread)
    for (;;) pause();
}
