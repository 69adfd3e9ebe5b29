#include "check/host/watchpoints.h"

#include "check/state.h"

#include <errno.h>
#include <linux/hw_breakpoint.h>
#include <linux/perf_event.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { TRAP_OF_PERF = 6, MAPPED = 2 * LT_PAGE, SIGNATURE = 0x11647e4 };

// x86 cannot watch reads alone, so a second register tells whether the access was a write. The
// mappings keep the events alive, where the program might close descriptors.
typedef struct {
  uintptr_t address; // 0 if it is free
  struct perf_event_mmap_page *uses, *writes;
} watchpoint;

static watchpoint newer, older;
static bool is_refused;

static struct perf_event_mmap_page *open_event(uintptr_t address, pid_t thread,
                                               bool is_for_writes) {
  struct perf_event_attr wanted = {.type = PERF_TYPE_BREAKPOINT,
                                   .size = sizeof wanted,
                                   .sample_period = 1,
                                   .exclude_kernel = true,
                                   .exclude_hv = true,
                                   .remove_on_exec = true,
                                   .sigtrap = !is_for_writes,
                                   .sig_data = SIGNATURE,
                                   .bp_type = is_for_writes ? HW_BREAKPOINT_W : HW_BREAKPOINT_RW,
                                   .bp_addr = address,
                                   .bp_len = HW_BREAKPOINT_LEN_1};
  int event = (int)syscall(SYS_perf_event_open, &wanted, thread, -1, -1, PERF_FLAG_FD_CLOEXEC);
  void *mapped =
      event < 0 ? MAP_FAILED : mmap(NULL, MAPPED, PROT_READ | PROT_WRITE, MAP_SHARED, event, 0);
  is_refused |= event < 0 && errno != ESRCH && errno != ENOSPC;
  if (event >= 0) close(event);
  return mapped == MAP_FAILED ? NULL : mapped;
}

static void drop(watchpoint *point) {
  if (point->uses) munmap(point->uses, MAPPED);
  if (point->writes) munmap(point->writes, MAPPED);
  *point = (watchpoint){0};
}

void lt_watchpoints_set(uintptr_t address, pid_t thread) {
  if (is_refused || newer.address == address || older.address == address) return;
  if (newer.address) {
    drop(&older);
    older = newer;
  }
  newer = (watchpoint){address, NULL, open_event(address, thread, true)};
  if (newer.writes) newer.uses = open_event(address, thread, false);
  if (!newer.uses) drop(&newer);
}

void lt_watchpoints_drop(lt_range range) {
  if (newer.address && lt_range_holds(range, newer.address, 1)) drop(&newer);
  if (older.address && lt_range_holds(range, older.address, 1)) drop(&older);
}

// The C library's siginfo_t has no name yet for the word after the address.
bool lt_watchpoints_have_raised(const siginfo_t *signal) {
  uint64_t signature;
  memcpy(&signature, &signal->si_addr + 1, sizeof signature);
  return signal->si_code == TRAP_OF_PERF && signature == SIGNATURE;
}

bool lt_watchpoints_take_read(uintptr_t address) {
  watchpoint *point = newer.address == address ? &newer : &older;
  if (!address || point->address != address) return false;
  bool is_read = !point->writes->data_head;
  drop(point);
  return is_read;
}

void lt_watchpoints_forget(void) {
  newer = older = (watchpoint){0};
  is_refused = true;
}
