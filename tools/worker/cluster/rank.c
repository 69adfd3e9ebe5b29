#include "rank.h"

#include "../layout.h"
#include "../libraries.h"
#include "../signals.h"
#include "backend/cluster/heartbeat.h"
#include "base/clock.h"
#include "base/flush.h"
#include "base/log.h"
#include "base/settings.h"
#include "ending.h"
#include "host/host.h"
#include "output.h"
#include "servers.h"
#include "streams.h"

#include <signal.h>
#include <stdio.h>
#include <unistd.h>

enum { TICKS_PER_NOTICE = 4 };

static const lt_route to_rank_0 = {0, LT_TAG_NOTICE};
static lt_heartbeat heartbeat;
static lt_message greeting, last_words, time_warning;
static atomic_bool has_reached_cpu_limit;

// The program may want to save its state, and its own process may have used next to no time.
static void on_own_signal(int number) {
  if (number == SIGXCPU) has_reached_cpu_limit = true;
  else if (number != SIGPIPE) lt_signals_act_by_default(number); // MPI sees to a broken socket
}

// True once rank 0 has dismissed this rank.
static bool read_notices(void) {
  static lt_notice notice;
  static lt_message incoming;
  for (;;) {
    if (!incoming.is_pending)
      lt_ending_check(lt_mpi_receive(to_rank_0, &notice, sizeof notice, &incoming));
    lt_ending_check(lt_mpi_poll(&incoming));
    if (incoming.is_pending) return false;
    if (notice.kind == LT_NOTICE_DISMISSAL) return true;
    heartbeat.silent_ns = 0;
  }
}

static void keep_in_touch(void) {
  static uint64_t last_ns;
  static bool has_told;
  const lt_notice *ending = lt_ending_notice();
  if (ending && !has_told) {
    lt_ending_check(lt_mpi_send(to_rank_0, ending, sizeof *ending, &last_words));
    has_told = true;
  }
  lt_ending_check(lt_mpi_poll(&greeting));
  lt_ending_check(lt_mpi_poll(&time_warning));
  if (!time_warning.is_pending && atomic_exchange(&has_reached_cpu_limit, false)) {
    static const uint32_t kind = LT_NOTICE_CPU_LIMIT;
    lt_ending_check(lt_mpi_send(to_rank_0, &kind, sizeof kind, &time_warning));
  }
  lt_output_release_stale();
  lt_status status = lt_heartbeat_advance(&heartbeat, 0, lt_heartbeat_elapsed(&last_ns));
  // Later than rank 0 would, whose message has the source line.
  if (status && heartbeat.silent_ns > lt_heartbeat_timeout_ns() + 3000 * LT_MILLISECOND)
    lt_ending_fail(lt_status_wrap(status, "rank 0 is lost"));
  lt_status_free(status);
}

// No destructor runs, as kernels may still be at work.
static _Noreturn void leave(void) {
  static const uint32_t farewell = LT_NOTICE_FAREWELL;
  lt_patience patience = {0};
  signal(SIGALRM, SIG_DFL);
  alarm(2 * (unsigned)lt_setting_value(LT_SETTING_CLUSTER_TIMEOUT));
  lt_servers_stop_listening();
  lt_flush_streams();
  lt_output_release();
  lt_ending_check(lt_mpi_await(&greeting, &patience));
  lt_ending_check(lt_mpi_await(&heartbeat.sent, &patience));
  lt_ending_check(lt_mpi_await(&last_words, &patience));
  lt_ending_check(lt_mpi_await(&time_warning, &patience));
  lt_ending_check(lt_mpi_deliver(to_rank_0, &farewell, sizeof farewell, &patience));
  lt_mpi_finish();
  lt_host.clean_up_after(getpid());
  _exit(EXIT_SUCCESS);
}

int lt_rank_serve(void) {
  static lt_rank_offer offer;
  lt_rank_record *record = NULL;
  int rank_count = 0;
  lt_signals_divert(on_own_signal);
  lt_output_hold();
  lt_status status = lt_libraries_subdue() ? LT_OK : lt_out_of_memory();
  lt_layout_size_stacks();
  lt_layout_reserve_descriptors();
  // Drivers start while rank 0's program does.
  size_t greeting_size = lt_rank_offer_make(&offer);
  if (!status) status = lt_rank_record_take(&record);
  if (!status) status = lt_mpi_start(record, NULL, &rank_count);
  if (status) {
    lt_log_report("lighter: error: a worker on %s: %s", offer.greeting.host,
                  lt_status_text(status));
    lt_status_free(status);
    // The other ranks wait in MPI_Init, and MPICH's launcher ends them only after a signal.
    lt_signals_act_by_default(SIGTERM);
    return EXIT_FAILURE;
  }
  lt_ending_prepare();
  lt_streams_prepare(rank_count);
  lt_servers_prepare(&offer, record);
  lt_ending_check(
      lt_mpi_send((lt_route){0, LT_TAG_GREETING}, &offer.greeting, greeting_size, &greeting));
  for (unsigned tick = 0;; tick++) {
    lt_servers_tend();
    if (tick % TICKS_PER_NOTICE == 0 || lt_ending_notice()) {
      if (read_notices()) leave();
      keep_in_touch();
    }
    lt_sleep_ns(LT_MILLISECOND);
  }
}
