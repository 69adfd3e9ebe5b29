#include "ending.h"

#include "../fault.h"
#include "../kernel_exit.h"
#include "../last_words.h"
#include "backend/cluster/messaging.h"
#include "backend/cpu/device.h"
#include "backend/remote/fault_text.h"
#include "base/clock.h"
#include "base/flush.h"
#include "base/log.h"
#include "base/rank.h"
#include "host/host.h"
#include "output.h"

#include <stdio.h>
#include <unistd.h>

static lt_notice notice;
static atomic_bool is_claimed, is_written;

const lt_notice *lt_ending_notice(void) { return is_written ? &notice : NULL; }

static _Noreturn void abort_job(const char *text) {
  char host[64] = "";
  gethostname(host, sizeof host - 1);
  lt_log_report("lighter: error: rank %d on %s: %s", lt_rank_in_job(), host, text);
  lt_host.clean_up_after(getpid());
  lt_mpi_abort();
}

static _Noreturn void end(lt_notice_kind kind, int exit_status, const char *text) {
  const lt_request_head *head = lt_cpu_self.owner;
  if (gettid() == getpid()) abort_job(text);
  lt_flush_before_death();
  lt_output_release();
  if (!atomic_exchange(&is_claimed, true)) {
    notice = (lt_notice){kind, head ? head->channel : -1, exit_status, ""};
    snprintf(notice.text, sizeof notice.text, "%s", text);
    is_written = true;
  }
  for (;;) pause();
}

static void say_last_words(const char *text) { end(LT_NOTICE_FAILURE, 0, text); }

void lt_ending_fail(lt_status failure) { end(LT_NOTICE_FAILURE, 0, lt_status_text(failure)); }

// If that rank has said why, the launcher ends this one before it adds a second message.
void lt_ending_lose_touch(lt_status failure) {
  uint64_t deadline_ns = lt_now_ns() + 3000 * LT_MILLISECOND;
  while (gettid() == getpid() && lt_now_ns() < deadline_ns) lt_sleep_ns(20 * LT_MILLISECOND);
  lt_ending_fail(failure);
}

// After a fault inside MPI nothing can be sent, so the process dies and the command reports that.
static void report_fault(const lt_fault *fault) {
  char text[LT_FAULT_TEXT_SIZE];
  if (!lt_cpu_self.owner || lt_mpi_is_in_call()) {
    lt_flush_before_death();
    lt_output_release();
    return;
  }
  lt_fault_explain(fault, false, text);
  end(LT_NOTICE_FAILURE, 0, text);
}

static void report_exit(int status) {
  lt_output_release();
  if (gettid() != getpid() && !lt_mpi_is_in_call())
    end(LT_NOTICE_EXIT, status, "a kernel called exit");
}

void lt_ending_prepare(void) {
  lt_last_words_sayer = say_last_words;
  lt_faults_catch(report_fault);
  lt_kernel_exit_catch(report_exit);
}
