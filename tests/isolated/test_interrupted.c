// What the worker does to a thread that has faulted, on real faults.
#include "../../tools/worker/interrupted.h"
#include "base/pages.h"
#include "unit.h"

#include <signal.h>
#include <stdatomic.h>
#include <sys/mman.h>

static volatile int *page;
static lt_fault seen;
static volatile int faults, traps;
static uintptr_t return_address;

static LT_NOINLINE uintptr_t stand_in(void) { return (uintptr_t)__builtin_return_address(0); }

// Lets a single access through to the page, and sends a call of it elsewhere.
static void on_signal(int number, siginfo_t *signal, void *context) {
  mcontext_t *thread = &((ucontext_t *)context)->uc_mcontext;
  if (number == SIGTRAP) {
    traps++;
    mprotect((void *)page, 1, PROT_NONE);
    lt_interrupted_end_step(thread);
    return;
  }
  faults++;
  seen = (lt_fault){.address = (uintptr_t)signal->si_addr};
  lt_interrupted_describe_access(thread, &seen);
  if (seen.executes) {
    return_address = lt_interrupted_return_address(thread);
    lt_interrupted_jump(thread, (uintptr_t)stand_in);
  } else {
    mprotect((void *)page, 1, PROT_READ | PROT_WRITE);
    lt_interrupted_begin_step(thread);
  }
}

// UBSan would read the callee's type from before the page.
__attribute__((no_sanitize("undefined"))) static uintptr_t call_page(void) {
  volatile uintptr_t result = ((uintptr_t (*)(void))(uintptr_t)page)(); // no tail call
  return result;
}

// Within each test, since cmocka has just put its own handler in.
static void catch_faults(void) {
  struct sigaction action = {.sa_sigaction = on_signal, .sa_flags = SA_SIGINFO};
  page = lt_pages_map(1);
  assert_int_equal(mprotect((void *)page, 1, PROT_NONE), 0);
  sigaction(SIGSEGV, &action, NULL);
  sigaction(SIGTRAP, &action, NULL);
  faults = traps = 0;
  atomic_signal_fence(memory_order_seq_cst);
}

UNIT_TEST(a_step_lets_one_access_through) {
  catch_faults();
  page[3] = 7;
  int value = page[3];
  atomic_signal_fence(memory_order_seq_cst);
  assert_true(value == 7 && faults == 2 && traps == 2);
  assert_true(seen.reads && !seen.writes && !seen.executes);
}

UNIT_TEST(a_call_to_nowhere_is_sent_on) {
  catch_faults();
  uintptr_t returned_to = call_page();
  assert_true(seen.executes && faults == 1);
  assert_int_equal(returned_to, return_address);
}

#ifdef __aarch64__
// qemu gives no syndrome, so this lays one out as Linux does.
static lt_fault fault_with_syndrome(uint64_t syndrome) {
  static mcontext_t thread = {.pc = 0x1000};
  struct _aarch64_ctx first = {FPSIMD_MAGIC, sizeof(struct fpsimd_context)};
  struct esr_context second = {{ESR_MAGIC, sizeof second}, syndrome};
  memcpy(thread.__reserved, &first, sizeof first);
  memcpy(thread.__reserved + first.size, &second, sizeof second);
  lt_fault fault = {.address = 0x2000};
  lt_interrupted_describe_access(&thread, &fault);
  return fault;
}

UNIT_TEST(a_write_is_told_from_a_read) {
  assert_true(fault_with_syndrome(0x92000047).writes);
  assert_true(fault_with_syndrome(0x92000007).reads);
  assert_false(fault_with_syndrome(0x92000147).writes); // of a cache instruction
}
#else
UNIT_TEST(a_write_is_told_from_a_read) {
  catch_faults();
  page[0] = 1;
  atomic_signal_fence(memory_order_seq_cst);
  assert_true(seen.writes && !seen.reads);
}
#endif

int main(void) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(a_step_lets_one_access_through),
                                     cmocka_unit_test(a_call_to_nowhere_is_sent_on),
                                     cmocka_unit_test(a_write_is_told_from_a_read)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
