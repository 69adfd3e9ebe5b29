#include "check/host_use.h"

#include "check/finding.h"
#include "check/host_memory.h"
#include "check/shadow.h"

#include <dlfcn.h>
#include <errno.h>
#include <execinfo.h>
#include <signal.h>

enum { ERROR_WRITES = 0x2, MOST_OPEN_RANGES = 4096 };

static struct sigaction before;

void lt_host_use_close(lt_checked_device *device) {
  if (!device->open_host_ranges) return;
  lt_shared_memory_shut_host_out(device->memory);
  device->open_host_ranges = 0;
}

static void report_access(const lt_checked_device *device, const lt_check_block *block,
                          const greg_t *registers) {
  uintptr_t frames[LT_MOST_FRAMES];
  size_t count = lt_host_frames((uintptr_t)registers[REG_RIP], frames);
  lt_finding finding = {.kind = LT_FINDING_HOST_ACCESS,
                        .name = block ? block->name : NULL,
                        .place = {NULL, frames, count, NULL}};
  lt_finding_say(&finding, "the host %s %s through a pointer to memory of device %d",
                 registers[REG_ERR] & ERROR_WRITES ? "writes" : "reads",
                 block ? lt_block_label(block).text : "data", device->remote->place.number);
  if (block) lt_finding_note_block(&finding, block);
  if (block && block->kind == LT_BLOCK_MAPPED)
    lt_finding_advise(&finding, "use the host's own variable, after 'target update from(%s)'",
                      lt_name_in_clause(block->name).text);
  else lt_finding_advise(&finding, "copy with omp_target_memcpy, or use it in a target region");
  lt_finding_report(&finding);
}

static bool let_host_in(lt_checked_device *device, uintptr_t address, const greg_t *registers) {
  lt_mutex_lock(&lt_check_lock);
  lt_check_block *block = lt_check_block_at(device, address);
  report_access(device, block, registers);
  lt_range pages = lt_pages_around(address, address + 1);
  if (block)
    pages = lt_pages_around(LT_MIN(block->begin, address), LT_MAX(block->end, address + 1));
  // What follows from the mistake is no news.
  if (block && block->shadow) {
    lt_shadow_note_write(block, pages);
    block->shadow->result.launch = 0;
  }
  if (device->open_host_ranges == MOST_OPEN_RANGES) lt_host_use_close(device);
  device->open_host_ranges++;
  bool is_open = lt_shared_memory_let_host_in(device->memory, pages);
  lt_mutex_unlock(&lt_check_lock);
  return is_open;
}

static void on_fault(int number, siginfo_t *signal, void *context) {
  int saved_errno = errno;
  uintptr_t address = (uintptr_t)signal->si_addr;
  lt_checked_device *device = signal->si_code > 0 ? lt_check_device_of(address) : NULL;
  bool is_dealt_with =
      device && let_host_in(device, address, ((ucontext_t *)context)->uc_mcontext.gregs);
  errno = saved_errno;
  if (is_dealt_with) return;
  if (before.sa_handler == SIG_DFL || before.sa_handler == SIG_IGN ||
      (before.sa_flags & (int)SA_RESETHAND)) {
    sigaction(number, &before, NULL); // a fault comes again by itself
    if (signal->si_code <= 0) raise(number);
  } else if (before.sa_flags & SA_SIGINFO) {
    before.sa_sigaction(number, signal, context);
  } else {
    before.sa_handler(number);
  }
}

static void explain_free(lt_finding *finding, const char *routine, uintptr_t address, int number) {
  const lt_checked_device *owner = lt_check_device_of(address);
  const lt_check_block *block = owner ? lt_check_block_at(owner, address) : NULL;
  if (!block) {
    lt_finding_say(finding, "%s is given %p, which is no live allocation of device %d", routine,
                   (void *)address, number);
    lt_finding_advise(finding, lt_host_object_at(address).size
                                   ? "it is the host's own memory"
                                   : "pass what omp_target_alloc returned, and only once");
    return;
  }
  lt_label name = lt_block_label(block);
  int its_number = owner->remote->place.number;
  finding->name = block->name;
  lt_finding_note_block(finding, block);
  if (block->kind != LT_BLOCK_ALLOCATED) {
    lt_finding_say(finding, "%s is given the device's copy of %s, which a map clause made", routine,
                   name.text);
    lt_finding_advise(finding, "end it with 'target exit data map(delete: %s)'",
                      lt_name_in_clause(block->name).text);
  } else if (address != block->begin) {
    lt_finding_say(finding, "%s is given a pointer to byte %td of %s", routine,
                   (ptrdiff_t)(address - block->begin), name.text);
    lt_finding_advise(finding, "pass what omp_target_alloc returned");
  } else if (block->is_freed && its_number == number) {
    finding->kind = LT_FINDING_DOUBLE_FREE;
    lt_finding_say(finding, "%s is given %s that has been freed already", routine, name.text);
    lt_finding_advise(finding, "remove one of the two calls");
  } else {
    lt_finding_say(finding, "%s is given %s of device %d as %s", routine, name.text, its_number,
                   number < 0 ? "the host's" : "another device's");
    lt_finding_advise(finding, "use omp_target_free with the device number %d", its_number);
  }
}

void lt_host_use_refuse_free(const char *routine, uintptr_t address, int number) {
  uintptr_t frames[LT_MOST_FRAMES];
  lt_mutex_lock(&lt_check_lock);
  lt_finding finding = lt_finding_here(LT_FINDING_FOREIGN_FREE, NULL, frames);
  explain_free(&finding, routine, address, number);
  lt_finding_report(&finding);
  lt_mutex_unlock(&lt_check_lock);
}

static bool takes_free(uintptr_t address) {
  if (!lt_check_device_of(address)) return false;
  lt_host_use_refuse_free("free", address, -1);
  return true;
}

void lt_host_use_watch(void) {
  void *frame;
  backtrace(&frame, 1); // its first call loads a library
  lt_host_heap = dlsym(RTLD_DEFAULT, LT_HEAP_SYMBOL);
  if (lt_host_heap) lt_host_heap->takes_free = takes_free;
  else dlerror();
  sigaction(SIGSEGV, NULL, &before);
  // A program's own stack for signals would be too small for a report, so only it can ask for that.
  sigaction(SIGSEGV,
            &(struct sigaction){.sa_sigaction = on_fault,
                                .sa_flags = SA_SIGINFO | (before.sa_flags & SA_ONSTACK)},
            NULL);
}
