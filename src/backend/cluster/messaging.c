#include "backend/cluster/messaging.h"

#include "backend/cluster/mpi_threads.h"
#include "base/backoff.h"
#include "base/clock.h"
#include "base/module.h"
#include "base/mutex.h"

#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

// A sleep is a sixteenth of the wait so far, which bounds what it can add to that wait.
enum { EAGER_POLLS = 16, EAGER_NS = 5000, SLEEP_DIVISOR = 16 };

static const lt_mpi_module *mpi;
static lt_mpi_guard *guard;
static lt_mutex lock;
static bool is_finished;
static pthread_t finisher;
static LT_THREAD_LOCAL volatile bool is_in_call;

static lt_status load_and_start(lt_rank_record *record, int *rank_count) {
  const void *table = NULL;
  char why[LT_MPI_TEXT_SIZE];
  int rank = -1;
  LT_TRY(lt_module_load_path(record->mpi_module, LT_MPI_SYMBOL, &table));
  const lt_mpi_module *loaded = table;
  record->stage = LT_RANK_STARTS_MPI;
  bool has_started = loaded->start(&rank, rank_count, why);
  record->stage = LT_RANK_HAS_TRIED_MPI;
  if (!has_started) return lt_fail("%s", why);
  if (rank == record->rank && *rank_count > 1) {
    mpi = loaded;
    return LT_OK;
  }
  loaded->finish();
  return lt_fail("the launcher made this process rank %d, but %s finds it to be rank %d of %d; "
                 "name the launcher's own MPI with --mpi",
                 record->rank, record->mpi_module, rank, *rank_count);
}

typedef struct {
  lt_rank_record *record;
  int rank_count;
  lt_status status;
} start_call;

static void start_here(void *argument) {
  start_call *call = argument;
  is_in_call = true;
  call->status = load_and_start(call->record, &call->rank_count);
  is_in_call = false;
}

// MPI libraries catch faults to print a backtrace, and their threads must not take signals.
lt_status lt_mpi_start(lt_rank_record *record, lt_mpi_guard *preloaded, int *rank_count) {
  start_call call = {.record = record};
  struct sigaction actions[SIGSYS + 1];
  sigset_t all, before;
  sigfillset(&all);
  sigdelset(&all, SIGTERM); // it waits here for all other ranks
  sigdelset(&all, SIGINT);
  for (int number = 1; number <= SIGSYS; number++) sigaction(number, NULL, &actions[number]);
  pthread_sigmask(SIG_BLOCK, &all, &before);
  guard = preloaded;
  if (guard) guard->is_in_mpi = lt_mpi_is_in_call;
  lt_mpi_threads_run(start_here, &call);
  for (int number = 1; number <= SIGSYS; number++)
    if (number != SIGKILL && number != SIGSTOP) sigaction(number, &actions[number], NULL);
  pthread_sigmask(SIG_SETMASK, &before, NULL);
  if (!call.status) *rank_count = call.rank_count;
  return call.status;
}

static LT_COLD lt_status refuse_after_finish(void) {
  lt_mutex_unlock(&lock);
  is_in_call = false;
  // Its error would change the status of the exit that is under way, unless that waits for it.
  if (!pthread_equal(finisher, pthread_self())) lt_sleep_ns(5000 * LT_MILLISECOND);
  return lt_fail("the job's workers have been dismissed");
}

static inline lt_status enter(void) {
  is_in_call = true;
  lt_mutex_lock(&lock);
  return LT_UNLIKELY(is_finished) ? refuse_after_finish() : LT_OK;
}

static inline lt_status leave(int error) {
  char text[LT_MPI_TEXT_SIZE];
  if (LT_UNLIKELY(error)) mpi->explain(error, text);
  lt_mutex_unlock(&lock);
  is_in_call = false;
  return LT_UNLIKELY(error) ? lt_fail("MPI failed: %s", text) : LT_OK;
}

bool lt_mpi_is_in_call(void) { return is_in_call; }

static void finish_here(void *unused) {
  (void)unused;
  if (guard) guard->release_exit_handlers();
  mpi->finish();
}

void lt_mpi_finish(void) {
  lt_mutex_lock(&lock);
  finisher = pthread_self();
  is_finished = true;
  lt_mutex_unlock(&lock);
  lt_mpi_threads_run(finish_here, NULL);
}

// Without the lock if a thread is stuck in MPI, which may be the very reason.
void lt_mpi_abort(void) {
  unsigned expected = LT_MUTEX_FREE;
  // MPICH's launcher drops a message that it has not passed on by the time of the abort.
  lt_sleep_ns(100 * LT_MILLISECOND);
  for (int tries = 0; tries < 200; tries++, expected = LT_MUTEX_FREE) {
    if (atomic_compare_exchange_strong(&lock.state, &expected, LT_MUTEX_HELD)) {
      if (!is_finished) mpi->abort_job(EXIT_FAILURE);
      break;
    }
    lt_sleep_ns(LT_MILLISECOND);
  }
  _exit(EXIT_FAILURE);
}

lt_status lt_mpi_send(lt_route to, const void *bytes, size_t size, lt_message *message) {
  *message = (lt_message){0};
  LT_TRY(enter());
  int error = mpi->send(to, bytes, size, message);
  message->is_pending = !error;
  return leave(error);
}

lt_status lt_mpi_receive(lt_route from, void *room, size_t size, lt_message *message) {
  *message = (lt_message){.is_incoming = true};
  LT_TRY(enter());
  int error = mpi->receive(from, room, size, message);
  message->is_pending = !error;
  return leave(error);
}

lt_status lt_mpi_poll(lt_message *message) {
  if (!message->is_pending) return LT_OK;
  LT_TRY(enter());
  return leave(mpi->poll(message));
}

void lt_mpi_withdraw(lt_message *message) {
  if (!message->is_pending || !message->is_incoming) return;
  lt_status status = enter();
  if (!status) mpi->withdraw(message);
  lt_status_free(status ? status : leave(0));
}

// Under one hold of the lock, unless another thread wants that.
static lt_status poll_eagerly(lt_message *message) {
  LT_TRY(enter());
  int error = 0;
  for (int polls = 0; message->is_pending && polls < EAGER_POLLS; polls++) {
    error = mpi->poll(message);
    if (atomic_load_explicit(&lock.state, memory_order_relaxed) == LT_MUTEX_AWAITED) break;
  }
  return leave(error);
}

static LT_NOINLINE lt_status await_long(lt_message *message, const lt_patience *patience) {
  for (uint64_t start = lt_now_ns(); message->is_pending;) {
    uint64_t waited = lt_now_ns() - start;
    if (waited < EAGER_NS) {
      LT_TRY(poll_eagerly(message));
      continue;
    }
    if (patience->limit_ns && waited >= patience->limit_ns) break;
    if (patience->check) LT_TRY(patience->check(patience->argument));
    if (waited >= LT_MILLISECOND + patience->busy_ns || !lt_try_yield())
      lt_sleep_ns(LT_MIN(waited / SLEEP_DIVISOR, LT_MILLISECOND));
    LT_TRY(lt_mpi_poll(message));
  }
  return LT_OK;
}

lt_status lt_mpi_await(lt_message *message, const lt_patience *patience) {
  if (message->is_pending) LT_TRY(poll_eagerly(message));
  return message->is_pending ? await_long(message, patience) : LT_OK;
}

lt_status lt_mpi_deliver(lt_route to, const void *bytes, size_t size, const lt_patience *patience) {
  lt_message message;
  LT_TRY(lt_mpi_send(to, bytes, size, &message));
  return lt_mpi_await(&message, patience);
}
