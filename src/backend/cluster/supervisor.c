#include "backend/cluster/messages.h"
#include "backend/cluster/mpi_threads.h"
#include "backend/cluster/worker.h"
#include "base/clock.h"
#include "base/flush.h"
#include "base/log.h"
#include "base/mutex.h"
#include "base/thread.h"
#include "host/host.h"

#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#define TICK_NS (20 * LT_MILLISECOND)
// For a construct to run into a lost worker, and so give the message its source line.
#define GRACE_NS (1000 * LT_MILLISECOND)

static lt_workers workers;
static lt_mutex lock; // over the notices and heartbeats
static lt_notice notice;
static lt_message incoming;
static atomic_bool is_ending, has_ended, was_reported;

static void fail_worker(lt_worker *worker, lt_status cause, const lt_notice *told) {
  static lt_mutex failing;
  lt_mutex_lock(&failing);
  if (worker->failure) {
    lt_status_free(cause);
  } else {
    worker->failed_channel = told ? told->channel : -1;
    worker->exit_status = told && told->kind == LT_NOTICE_EXIT ? told->exit_status & 0xff : -1;
    worker->failed_at_ns = lt_now_ns();
    worker->failure = lt_worker_blame(worker, cause);
  }
  lt_mutex_unlock(&failing);
}

void lt_supervisor_lose(lt_worker *worker, lt_status cause) {
  fail_worker(worker, lt_status_wrap(cause, "the worker is lost"), NULL);
  worker->is_lost = true;
}

static _Noreturn void abort_job(const char *cause) {
  is_ending = true;
  lt_flush_before_death();
  if (!atomic_exchange(&was_reported, true)) lt_log_error(NULL, cause);
  lt_host.clean_up_after(getpid());
  lt_mpi_abort();
}

static void stop_if_failed(lt_status status) {
  if (status) abort_job(lt_status_text(status));
}

static void expect_notice(void) {
  stop_if_failed(
      lt_mpi_receive((lt_route){LT_ANY_RANK, LT_TAG_NOTICE}, &notice, sizeof notice, &incoming));
}

static void take_notice(lt_worker *worker) {
  worker->heartbeat.silent_ns = 0;
  if (notice.kind == LT_NOTICE_FAREWELL) worker->has_left = true;
  else if (notice.kind == LT_NOTICE_CPU_LIMIT) kill(getpid(), SIGXCPU);
  else if (notice.kind != LT_NOTICE_HEARTBEAT && incoming.size == sizeof notice)
    fail_worker(worker, lt_fail("%.255s", notice.text), &notice);
}

// One poll may only bring a message nearer.
static void read_notices(void) {
  for (int idle_polls = 0; idle_polls < 4; idle_polls++) {
    stop_if_failed(lt_mpi_poll(&incoming));
    if (incoming.is_pending) continue;
    if (incoming.rank > 0) take_notice(&workers.at[incoming.rank - 1]);
    expect_notice();
    idle_polls = 0;
  }
}

static void look_after(lt_worker *worker, uint64_t elapsed_ns) {
  if (worker->is_lost) {
    if (lt_now_ns() - worker->failed_at_ns > GRACE_NS) abort_job(lt_status_text(worker->failure));
    return;
  }
  if (!worker->has_greeted) worker->heartbeat.silent_ns = 0;
  lt_status status = lt_heartbeat_advance(&worker->heartbeat, worker->rank, elapsed_ns);
  if (status) lt_supervisor_lose(worker, status);
}

static _Noreturn void give_up_ending(void) {
  LT_FOR_EACH(const lt_worker, worker, workers)
    if (!worker->has_left)
      stop_if_failed(lt_worker_blame(worker, lt_fail("the worker is lost: it did not end")));
  abort_job("MPI_Finalize did not return in time (--cluster-timeout)");
}

static void *exit_quietly(void *unused) {
  (void)unused;
  exit(EXIT_SUCCESS);
}

// After pthread_exit in main, the process is to end with the program's last thread. Exit handlers
// may offload, so the supervisor cannot be the one to run them.
static void end_if_program_has(void) {
  static bool is_exiting;
  pthread_t thread;
  if (is_exiting || !lt_mpi_threads_are_last(1)) return;
  is_exiting = pthread_create(&thread, NULL, exit_quietly, NULL) == 0;
}

static void *keep(void *unused) {
  uint64_t last_ns = 0, ending_ns = 0;
  for (unsigned tick = 1; !has_ended; tick++) {
    uint64_t elapsed_ns = lt_heartbeat_elapsed(&last_ns);
    if (is_ending) {
      ending_ns += elapsed_ns;
      if (lt_heartbeat_timeout_ns() && ending_ns > lt_heartbeat_timeout_ns()) give_up_ending();
    } else {
      lt_mutex_lock(&lock);
      if (!is_ending) read_notices();
      LT_FOR_EACH(lt_worker, worker, workers)
        if (!is_ending) look_after(worker, elapsed_ns);
      lt_mutex_unlock(&lock);
      if (tick % 16 == 0) end_if_program_has();
    }
    lt_sleep_ns(TICK_NS);
  }
  return unused;
}

lt_status lt_supervisor_start(lt_workers all) {
  pthread_t thread;
  workers = all;
  expect_notice();
  int error = lt_thread_start(&thread, NULL, keep, NULL);
  if (error) return lt_fail("cannot start a thread: %s", strerror(error));
  pthread_detach(thread);
  return LT_OK;
}

void lt_supervisor_end(bool has_failed) {
  static const uint32_t kind = LT_NOTICE_DISMISSAL;
  if (has_failed) was_reported = true;
  if (atomic_exchange(&is_ending, true)) return;
  if (!has_failed) lt_flush_streams(); // a launcher may not wait for what a finished rank writes
  lt_mutex_lock(&lock);
  LT_FOR_EACH(const lt_worker, worker, workers)
    if (worker->is_lost) abort_job(lt_status_text(worker->failure));
  LT_FOR_EACH(lt_worker, worker, workers)
    stop_if_failed(lt_mpi_send((lt_route){worker->rank, LT_TAG_NOTICE}, &kind, sizeof kind,
                               &worker->dismissal));
  LT_FOR_EACH(lt_worker, worker, workers) {
    for (read_notices(); !worker->has_left; read_notices()) lt_sleep_ns(LT_MILLISECOND / 4);
    stop_if_failed(lt_mpi_await(&worker->heartbeat.sent, &(lt_patience){0}));
    stop_if_failed(lt_mpi_await(&worker->dismissal, &(lt_patience){0}));
  }
  lt_mpi_withdraw(&incoming);
  lt_mpi_finish();
  has_ended = true;
  // No construct ran into it, as when a worker fails while it frees memory.
  LT_FOR_EACH(const lt_worker, worker, workers)
    if (worker->failure && worker->exit_status < 0 && !was_reported)
      abort_job(lt_status_text(worker->failure));
  lt_mutex_unlock(&lock);
}
