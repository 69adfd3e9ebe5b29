#include "check/host/faults.h"

#include "backend/remote/access.h"
#include "base/clock.h"
#include "base/object.h"
#include "base/stack.h"
#include "check/host/marks.h"
#include "check/host/watchpoints.h"
#include "check/host_memory.h"
#include "check/host_use.h"
#include "check/unordered.h"
#include "host/host.h"

#include <dlfcn.h>
#include <errno.h>
#include <execinfo.h>
#include <unistd.h>

enum { ERROR_WRITES = 0x2, ERROR_EXECUTES = 0x10, TRAP_FLAG = 0x100 };
enum { MOST_STEPPED = 4, LONGEST_RUN = 256 * LT_PAGE };

// Enough for every int of a page. A step takes up to 25 µs, so they add up to an eighth to a run.
enum { STEPS_OF_READS = 1100, STEPS_OF_WRITES = 32, FULL_CREDIT = 10000, NS_PER_CREDIT = 200000 };

static struct sigaction *programs_fault, *programs_trap;
static uintptr_t memmove_code;

static LT_THREAD_LOCAL struct {
  size_t count;
  uintptr_t pages[MOST_STEPPED];
  uint64_t openings_at_retry;
} stepping;

// While a page is open for one write, other threads may write it too. Comparing misses their stores
// of the value that was there, so the whole page counts if the object has many writers, or if
// another of the program's threads has run.
static struct {
  const void *thread; // null if there is none
  uintptr_t page;
  uint64_t others_time;
  unsigned char before[LT_PAGE];
} stepped_write;

typedef struct {
  const siginfo_t *signal;
  greg_t *registers;
  bool is_dealt_with;
} event;

static bool may_step(lt_host_object *object, uintptr_t page, unsigned most) {
  static uint64_t credited_at;
  static int64_t credit;
  uint64_t earned = (lt_now_ns() - credited_at) / NS_PER_CREDIT;
  credited_at += earned * NS_PER_CREDIT;
  credit = LT_MIN(credit + (int64_t)earned, FULL_CREDIT);
  if (object->stepped_page != page) object->steps = 0;
  object->stepped_page = page;
  if (credit <= 0 || object->steps >= most || stepping.count == MOST_STEPPED) {
    object->steps = 0;
    return false;
  }
  credit--;
  object->steps++;
  return true;
}

// OpenMP's and Lighter's own threads spin while they are idle; `writes_alone` answers for them.
static bool makes_programs_threads(uintptr_t creator) {
  static const char *const runtimes[] = {"/libomp", "/libiomp", "/libgomp"};
  lt_object code;
  const char *file = lt_object_containing(creator, &code) ? strrchr(code.path, '/') : NULL;
  for (size_t i = 0; file && i < LT_COUNT_OF(runtimes); i++)
    if (strstr(file, runtimes[i])) return false;
  return true;
}

static void begin_step(const event *fault, const lt_host_object *object, uintptr_t page,
                       bool writes) {
  lt_host_pages_expose(object, (lt_range){page, LT_PAGE}, false);
  if (writes) {
    stepped_write.thread = &stepping;
    stepped_write.page = page;
    stepped_write.others_time = lt_host_heap->others_time(makes_programs_threads);
    memcpy(stepped_write.before, (const void *)page, LT_PAGE);
    lt_host_pages_expose(object, (lt_range){page, LT_PAGE}, true);
  }
  stepping.pages[stepping.count++] = page;
  fault->registers[REG_EFL] |= TRAP_FLAG;
}

static void note_stepped_write(lt_host_object *object) {
  enum { WORD = 8 };
  unsigned char now[LT_PAGE];
  if (object->has_many_writers ||
      lt_host_heap->others_time(makes_programs_threads) != stepped_write.others_time)
    lt_marks_note_host_write(object, (lt_range){stepped_write.page, LT_PAGE});
  if (!lt_host_read(now, stepped_write.page, LT_PAGE)) return;
  for (size_t at = 0; at < LT_PAGE; at += WORD)
    if (memcmp(now + at, stepped_write.before + at, WORD) != 0)
      lt_marks_note_host_write(object, (lt_range){stepped_write.page + at, WORD});
}

static void end_step(void *argument) {
  const event *trap = argument;
  while (stepping.count) {
    lt_range page = {stepping.pages[--stepping.count], LT_PAGE};
    LT_FOR_EACH_HOST_OBJECT(object, page) {
      lt_host_pages_restore(object, page);
      if (stepped_write.thread == &stepping && stepped_write.page == page.address)
        note_stepped_write(object);
    }
  }
  if (stepped_write.thread == &stepping) stepped_write.thread = NULL;
  trap->registers[REG_EFL] &= ~(greg_t)TRAP_FLAG;
}

static bool is_in_system_library(uintptr_t pc) {
  lt_object code;
  return !lt_object_containing(pc, &code) || (*code.path && strstr(code.path, "/libc.so"));
}

// A run through an array gets ever more pages for each fault.
static lt_range run_from(lt_host_object *object, uintptr_t page) {
  bool goes_on = object->last_opened.address + object->last_opened.size == page;
  size_t size = goes_on ? LT_MIN(2 * object->last_opened.size, LONGEST_RUN) : LT_PAGE;
  return lt_range_common(object->closable, (lt_range){page, size});
}

static void take_for_host(lt_host_object *object, lt_range pages, lt_host_access access) {
  object->last_opened = pages;
  if (access != LT_HOST_READABLE) lt_marks_note_host_write(object, pages);
  lt_marks_open(object, pages, access);
}

static void go_on_reading(const event *fault, lt_host_object *object, uintptr_t page) {
  lt_range pages = run_from(object, page);
  lt_suspect suspect = lt_marks_find(object, pages, LT_READ_OF_VALUE);
  if (suspect.mark) pages.size = lt_page_of(suspect.address) - page;
  if (pages.size) take_for_host(object, pages, LT_HOST_OPEN);
  else if (may_step(object, page, STEPS_OF_READS)) begin_step(fault, object, page, false);
  else take_for_host(object, (lt_range){page, LT_PAGE}, LT_HOST_READABLE);
}

// Only a thread that has mapped something is sure to be known to the host's runtime.
static bool writes_alone(const lt_host_object *object) {
  LT_FOR_EACH_MARK(mark, object)
    if (mark->kind == LT_MARK_STALE && (mark->thread != gettid() || lt_host.is_in_team()))
      return false;
  return true;
}

static void go_on_writing(const event *fault, lt_host_object *object, lt_range written,
                          bool is_exact) {
  uintptr_t page = lt_page_of((uintptr_t)fault->signal->si_addr);
  lt_range pages = run_from(object, page);
  if (is_exact) lt_marks_note_host_write(object, written);
  object->has_many_writers = object->has_many_writers || !writes_alone(object);
  if (is_exact && pages.size == LT_PAGE && !object->has_many_writers && !stepped_write.thread &&
      lt_marks_find(object, pages, LT_READ_OF_VALUE).mark &&
      may_step(object, page, STEPS_OF_WRITES))
    begin_step(fault, object, page, true);
  else take_for_host(object, pages, LT_HOST_OPEN);
}

// `rep movs` would take a step for each byte.
static lt_range source_of_string_move(const greg_t *registers) {
  const unsigned char *code = (const unsigned char *)registers[REG_RIP];
  if (*code++ != 0xf3) return (lt_range){0};
  size_t each = *code == 0xa4 ? 1 : *code == 0xa5 ? 4 : *code == 0x48 && code[1] == 0xa5 ? 8 : 0;
  return (lt_range){(uintptr_t)registers[REG_RSI], each * (size_t)registers[REG_RCX]};
}

static lt_host_object *object_at(uintptr_t address) {
  return lt_host_object_next((lt_range){address, 1}, &(uintptr_t){0});
}

// The C library's copy for this processor, which reads nothing outside its source.
static bool is_in_memmove(uintptr_t pc) {
  enum { LEAST_LENGTH = 1536 };
  return pc - memmove_code < LEAST_LENGTH;
}

// What the instruction uses of the closed page, as far as that is sure.
static lt_read_kind find_use(const event *fault, lt_access access, lt_range *used) {
  enum { WORD = 8, EVEX = 0x62, LEAST_EVEX_WIDTH = 16 };
  const greg_t *registers = fault->registers;
  uintptr_t address = (uintptr_t)fault->signal->si_addr, pc = (uintptr_t)registers[REG_RIP];
  *used = (lt_range){access.has_address ? access.address : address, access.width};
  if (!lt_range_holds(*used, address, 1)) *used = (lt_range){address, 1};
  if ((registers[REG_ERR] & ERROR_WRITES) && !access.updates) return LT_READ_NONE;
  lt_range source = source_of_string_move(registers);
  if (lt_range_holds(source, address, 1)) {
    *used = source;
    return LT_READ_IN_BULK;
  }
  // One that begins on the page before may end anywhere.
  if (*(const unsigned char *)pc == EVEX && address % LT_PAGE && is_in_memmove(pc))
    used->size = (size_t)LEAST_EVEX_WIDTH << (((const unsigned char *)pc)[3] >> 5 & 3);
  if (is_in_memmove(pc)) return LT_READ_IN_BULK;
  if (!is_in_system_library(pc)) return used->size > WORD ? LT_READ_IN_BULK : LT_READ_OF_VALUE;
  *used = (lt_range){address, WORD - address % WORD};
  return LT_READ_IN_LIBRARY;
}

static void judge_fault(void *argument) {
  event *fault = argument;
  const greg_t *registers = fault->registers;
  uintptr_t address = (uintptr_t)fault->signal->si_addr, pc = (uintptr_t)registers[REG_RIP];
  lt_unordered_drop_awaited();
  lt_host_object *object = object_at(address);
  if (!object || !lt_range_holds(object->closable, address, 1)) return;
  bool writes = registers[REG_ERR] & ERROR_WRITES;
  lt_host_access now = lt_host_page_access(object, address);
  if (now != LT_HOST_CLOSED && (now != LT_HOST_READABLE || !writes)) return;
  fault->is_dealt_with = true;
  lt_access access = lt_access_decode((const unsigned char *)pc, registers);
  lt_range used;
  lt_read_kind kind = find_use(fault, access, &used);
  // Within a construct it is the runtime, which reads pointers and descriptors.
  lt_suspect suspect = lt_check_plan ? (lt_suspect){0} : lt_marks_find(object, used, kind);
  if (suspect.mark) lt_marks_report(suspect, pc, NULL, kind == LT_READ_NONE);
  if (!(object = object_at(address))) return;
  lt_range page = {lt_page_of(address), LT_PAGE};
  // It may be a lock, which Linux must be able to read.
  if (access.is_locked) take_for_host(object, page, LT_HOST_EXEMPT);
  else if (writes) go_on_writing(fault, object, used, access.has_address);
  else if (used.size > LT_CACHE_LINE) lt_marks_open(object, used, LT_HOST_READABLE);
  else go_on_reading(fault, object, page.address);
}

// The instruction is past, and how much it read is unknown. So the C library's do not count.
static void judge_watchpoint(void *argument) {
  const event *trap = argument;
  uintptr_t address = (uintptr_t)trap->signal->si_addr, pc = (uintptr_t)trap->registers[REG_RIP];
  lt_unordered_drop_awaited();
  lt_host_object *object = object_at(address);
  bool is_read = lt_watchpoints_take_read(address);
  if (object && !is_read) lt_marks_note_host_write(object, object->bytes);
  if (!object || !is_read || lt_check_plan || is_in_system_library(pc)) return;
  lt_suspect suspect = lt_marks_find(object, (lt_range){address, 1}, LT_READ_OF_VALUE);
  if (suspect.mark) lt_marks_report(suspect, pc | LT_AFTER_INSTRUCTION, NULL, false);
}

// The program's own stack for signals may be too small for a report.
static void run_locked(void (*run)(void *), event *argument, const ucontext_t *context) {
  static _Alignas(16) unsigned char spare[256 * LT_KIB];
  lt_check_lock();
  if ((uintptr_t)&run - (uintptr_t)context->uc_stack.ss_sp < context->uc_stack.ss_size)
    lt_stack_switch(argument, run, spare + sizeof spare);
  else run(argument);
  lt_check_unlock();
}

static void let_host_at_device(void *argument) {
  event *fault = argument;
  fault->is_dealt_with =
      lt_host_use_let_in((uintptr_t)fault->signal->si_addr, (uintptr_t)fault->registers[REG_RIP],
                         fault->registers[REG_ERR] & ERROR_WRITES);
}

static void pass_to_program(struct sigaction *action, int number, siginfo_t *signal,
                            void *context) {
  struct sigaction own = *action;
  bool is_sent = signal->si_code <= 0;
  if (own.sa_handler == SIG_IGN && is_sent) return;
  if (own.sa_handler == SIG_DFL || own.sa_handler == SIG_IGN) {
    if (lt_host_heap) lt_host_heap->catch_signal(number, NULL);
    else sigaction(number, action, NULL);
    if (is_sent || number == SIGTRAP) raise(number); // a fault comes again by itself
    return;
  }
  if (own.sa_flags & (int)SA_RESETHAND) action->sa_handler = SIG_DFL;
  sigorset(&own.sa_mask, &own.sa_mask, &((ucontext_t *)context)->uc_sigmask);
  pthread_sigmask(SIG_SETMASK, &own.sa_mask, NULL);
  if (own.sa_flags & SA_SIGINFO) own.sa_sigaction(number, signal, context);
  else own.sa_handler(number);
}

// Another thread may have opened the page since the fault.
static bool is_worth_a_retry(void) {
  uint64_t openings = lt_host_openings;
  bool is_new = openings != stepping.openings_at_retry;
  stepping.openings_at_retry = openings;
  return is_new;
}

static void on_fault(int number, siginfo_t *signal, void *context) {
  int saved_errno = errno;
  event fault = {signal, ((ucontext_t *)context)->uc_mcontext.gregs, false};
  uintptr_t address = (uintptr_t)signal->si_addr;
  bool is_refusal = signal->si_code == SEGV_ACCERR && !(fault.registers[REG_ERR] & ERROR_EXECUTES);
  if (signal->si_code > 0 && lt_check_device_of(address)) {
    if (!lt_check_is_locked) run_locked(let_host_at_device, &fault, context);
  } else if (is_refusal && lt_check_is_locked) {
    // A handler of the program's has interrupted the checker, whose state cannot be read.
    fault.is_dealt_with = lt_host_pages_open_unlocked(address);
  } else if (is_refusal) {
    run_locked(judge_fault, &fault, context);
    fault.is_dealt_with = fault.is_dealt_with || is_worth_a_retry();
  }
  errno = saved_errno;
  if (!fault.is_dealt_with) pass_to_program(programs_fault, number, signal, context);
}

static void on_trap(int number, siginfo_t *signal, void *context) {
  int saved_errno = errno;
  event trap = {signal, ((ucontext_t *)context)->uc_mcontext.gregs, false};
  bool is_watchpoint = lt_watchpoints_have_raised(signal), is_step = stepping.count;
  if (is_watchpoint && !lt_check_is_locked) run_locked(judge_watchpoint, &trap, context);
  if (is_step) run_locked(end_step, &trap, context);
  errno = saved_errno;
  if (!is_watchpoint && !is_step) pass_to_program(programs_trap, number, signal, context);
}

static void note_freed(lt_range allocation) {
  if (lt_check_is_locked) return;
  lt_check_lock();
  lt_marks_note_freed(allocation);
  lt_check_unlock();
}

static void note_loan(const lt_buffer *buffer) {
  if (lt_check_is_locked || !lt_checked_devices) return;
  lt_check_lock();
  lt_unordered_drop_awaited();
  if (!lt_check_device_of(buffer->bytes.address)) lt_marks_hand_over(buffer->bytes, buffer);
  else if (buffer->mpi_routine) lt_host_use_lend(buffer);
  lt_check_unlock();
}

void lt_host_faults_catch(void) {
  static struct sigaction before;
  void *frame;
  backtrace(&frame, 1); // its first call loads a library
  lt_host_heap = dlsym(RTLD_DEFAULT, LT_HEAP_SYMBOL);
  if (!lt_host_heap) {
    // A script has dropped the preloaded module, so no page of the host's will be closed.
    dlerror();
    programs_fault = &before;
    sigaction(SIGSEGV, NULL, &before);
    sigaction(SIGSEGV,
              &(struct sigaction){.sa_sigaction = on_fault,
                                  .sa_flags = SA_SIGINFO | (before.sa_flags & SA_ONSTACK)},
              NULL);
    return;
  }
  memmove_code = (uintptr_t)dlsym(RTLD_DEFAULT, "memmove");
  programs_fault = lt_host_heap->catch_signal(SIGSEGV, on_fault);
  programs_trap = lt_host_heap->catch_signal(SIGTRAP, on_trap);
  lt_host_heap->takes_free = lt_host_use_takes_free;
  lt_host_heap->ends = note_freed;
  lt_host_heap->lends = note_loan;
}
