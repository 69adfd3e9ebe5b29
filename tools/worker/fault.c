#include "fault.h"

#include "base/flush.h"
#include "base/object.h"
#include "base/pages.h"
#include "channels.h"
#include "host_code.h"
#include "interrupted.h"
#include "last_words.h"
#include "layout.h"
#include "mirror.h"
#include "signals.h"

#include <errno.h>
#include <execinfo.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

enum { MOST_STEPPED = 4 }; // an instruction has two operands, and each may lie across two pages

static LT_THREAD_LOCAL struct {
  size_t count;
  lt_range pages[MOST_STEPPED];
} stepping;

static void (*report_instead)(const lt_fault *fault);

static void protect(lt_range pages, int access) {
  if (mprotect((void *)pages.address, pages.size, access) != 0)
    lt_worker_give_up("cannot protect its memory");
}

static void begin_step(lt_range pages, mcontext_t *thread) {
  if (stepping.count < MOST_STEPPED) stepping.pages[stepping.count++] = pages;
  if (!lt_interrupted_begin_step(thread)) lt_worker_give_up("cannot step over an instruction");
}

static void end_step(mcontext_t *thread) {
  while (stepping.count) protect(stepping.pages[--stepping.count], PROT_NONE);
  lt_interrupted_end_step(thread);
}

static lt_fault describe(const siginfo_t *signal, const mcontext_t *thread) {
  lt_fault fault = {.signal = signal->si_signo, .frame_count = 1};
  fault.frames[0] = lt_interrupted_instruction(thread);
  fault.has_address =
      fault.signal == SIGSEGV && signal->si_code > 0 && signal->si_code != SI_KERNEL;
  if (!fault.has_address) return fault;
  fault.address = (uintptr_t)signal->si_addr;
  fault.access = (lt_range){fault.address, 1};
  lt_interrupted_describe_access(thread, &fault);
  return fault;
}

// Tracing reads an image's data, perhaps on pages that the checker has closed, and a stack that the
// kernel may have overwritten.
enum { OWN_FRAMES = 8 };

typedef struct {
  sigjmp_buf failed;
  lt_range opened;
  void *frames[OWN_FRAMES + LT_MOST_FRAMES];
} tracer;

static LT_THREAD_LOCAL tracer *tracing;

// One read may need two pages.
static bool open_for_trace(uintptr_t address) {
  lt_object image;
  lt_range *opened = &tracing->opened, page = {address - address % LT_WORKER_PAGE, LT_WORKER_PAGE};
  if (address - opened->address < opened->size || !lt_object_containing(address, &image) ||
      !lt_object_is_image(&image) || !lt_object_holds(&image, address, 1, PF_R) ||
      lt_object_holds(&image, address, 1, PF_X))
    return false;
  if (opened->address + opened->size == page.address) {
    opened->size += page.size;
  } else {
    if (opened->size) protect(*opened, PROT_NONE);
    *opened = page;
  }
  protect(page, PROT_READ);
  return true;
}

static void look_at_stack(lt_fault *fault, const mcontext_t *thread, tracer *with) {
  fault->returns = fault->signal == SIGSEGV && lt_interrupted_is_returning(thread, fault->executes);
  if (fault->returns) return;
  if (!fault->executes) {
    backtrace(with->frames, LT_COUNT_OF(with->frames));
    return;
  }
  uintptr_t caller = lt_interrupted_return_address(thread); // all that a call to nowhere has left
  fault->frames[fault->frame_count++] = caller - 1;
}

static LT_NOINLINE bool try_to_look(lt_fault *fault, const mcontext_t *thread, tracer *with) {
  sigset_t faults, before;
  sigemptyset(&faults);
  sigaddset(&faults, SIGSEGV);
  sigaddset(&faults, SIGBUS);
  if (sigsetjmp(with->failed, true) != 0) return false;
  pthread_sigmask(SIG_UNBLOCK, &faults, &before);
  look_at_stack(fault, thread, with);
  pthread_sigmask(SIG_SETMASK, &before, NULL);
  return true;
}

static void trace(lt_fault *fault, const mcontext_t *thread) {
  tracer own = {0};
  tracing = &own;
  fault->is_cut_short = !try_to_look(fault, thread, &own);
  tracing = NULL;
  fault->is_traced = true;
  if (own.opened.size) protect(own.opened, PROT_NONE);
  size_t at = 0;
  while (at < LT_COUNT_OF(own.frames) && (uintptr_t)own.frames[at] != fault->frames[0]) at++;
  while (++at < LT_COUNT_OF(own.frames) && own.frames[at] && fault->frame_count < LT_MOST_FRAMES)
    fault->frames[fault->frame_count++] = (uintptr_t)own.frames[at] - 1;
}

// Filled elsewhere and then moved, so that no other thread sees it empty.
static void lend(const lt_verdict *verdict) {
  void *page = lt_pages_map(LT_WORKER_PAGE);
  if (page) memcpy(page, verdict->contents, LT_WORKER_PAGE);
  if (page) protect((lt_range){(uintptr_t)page, LT_WORKER_PAGE}, PROT_NONE);
  if (!page || mremap(page, LT_WORKER_PAGE, LT_WORKER_PAGE, MREMAP_MAYMOVE | MREMAP_FIXED,
                      (void *)verdict->pages.address) == MAP_FAILED)
    lt_worker_give_up("cannot stand in for the host's memory");
}

// The message says it all, so there is no core file.
static _Noreturn void die_by(int number) {
  lt_flush_before_death();
  prctl(PR_SET_DUMPABLE, 0);
  lt_signals_act_by_default(number);
  _exit(EXIT_FAILURE);
}

static void ask_host(lt_fault *fault, mcontext_t *thread) {
  if (report_instead) report_instead(fault);
  lt_served_channel *channel = report_instead ? NULL : lt_channel_hold();
  if (!channel) die_by(fault->signal);
  const lt_verdict *verdict;
  while ((verdict = lt_channel_ask(channel, fault))->action == LT_VERDICT_TRACE)
    trace(fault, thread);
  if (verdict->action == LT_VERDICT_STOP) die_by(fault->signal);
  if (verdict->close_first.size) protect(verdict->close_first, PROT_NONE);
  bool steps = verdict->action == LT_VERDICT_STEP;
  if (steps && !stepping.count && lt_mirror_begin_step(thread, fault->address)) steps = false;
  else if (verdict->action == LT_VERDICT_LEND) lend(verdict);
  else if (verdict->pages.size)
    protect(verdict->pages, PROT_READ | (verdict->allows_writes ? PROT_WRITE : 0));
  if (steps) begin_step(verdict->pages, thread);
  lt_channel_let_go(channel);
}

static bool mend(const lt_fault *fault, mcontext_t *thread) {
  if (!fault->has_address) return false;
  if (fault->executes) {
    uintptr_t function = lt_host_code_function(fault->address);
    if (function) lt_interrupted_jump(thread, function);
    return function != 0;
  }
  if (fault->address - lt_layout_closed_stack.address < lt_layout_closed_stack.size &&
      lt_layout_may_use_stack(fault->frames[0])) {
    protect(lt_layout_closed_stack, PROT_READ | PROT_WRITE);
    begin_step(lt_layout_closed_stack, thread);
    return true;
  }
  return !fault->writes && lt_host_code_provide_table(fault->address);
}

static void on_signal(int number, siginfo_t *signal, void *context) {
  mcontext_t *thread = &((ucontext_t *)context)->uc_mcontext;
  if (lt_mirror_end_step(thread) && number == SIGTRAP) return;
  int saved_errno = errno;
  if (number == SIGTRAP && stepping.count) {
    end_step(thread);
  } else if (tracing) {
    if (!open_for_trace((uintptr_t)signal->si_addr)) siglongjmp(tracing->failed, 1);
  } else if (signal->si_code <= 0 && signal->si_pid != getpid()) {
    die_by(number);
  } else {
    lt_fault fault = describe(signal, thread);
    if (!mend(&fault, thread)) ask_host(&fault, thread);
  }
  errno = saved_errno;
}

void lt_faults_catch(void (*report)(const lt_fault *fault)) {
  static const int signals[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT, SIGTRAP};
  void *frame;
  report_instead = report;
  backtrace(&frame, 1); // its first call loads a library
  for (size_t i = 0; i < LT_COUNT_OF(signals); i++)
    sigaction(signals[i],
              &(struct sigaction){.sa_sigaction = on_signal, .sa_flags = SA_SIGINFO | SA_ONSTACK},
              NULL);
  if (lt_layout_closed_stack.size) protect(lt_layout_closed_stack, PROT_NONE);
}
