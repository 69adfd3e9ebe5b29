#include "interrupted.h"

#include "base/pages.h"

#include <signal.h>
#include <string.h>
#include <sys/mman.h>

// A program cannot step itself here. So it runs a copy of the instruction, with a breakpoint after
// it. That suits any that reaches memory through a register, except an exclusive store.
typedef struct {
  uint32_t instruction, breakpoint;
  uintptr_t next;
} detour;

static LT_THREAD_LOCAL detour *taken;

uintptr_t lt_interrupted_instruction(const mcontext_t *thread) { return thread->pc; }
void lt_interrupted_jump(mcontext_t *thread, uintptr_t instruction) { thread->pc = instruction; }
uintptr_t lt_interrupted_return_address(const mcontext_t *thread) { return thread->regs[30]; }

bool lt_interrupted_is_returning(const mcontext_t *thread, bool executes) {
  return executes && thread->pc == thread->regs[30];
}

// Linux adds it to the records that follow the registers. 0 where it is missing, as under qemu.
static uint64_t find_syndrome(const mcontext_t *thread) {
  struct esr_context record;
  for (size_t at = 0; at + sizeof record <= sizeof thread->__reserved; at += record.head.size) {
    memcpy(&record, thread->__reserved + at, sizeof record);
    if (record.head.magic == ESR_MAGIC) return record.esr;
    if (!record.head.size) break;
  }
  return 0;
}

void lt_interrupted_describe_access(const mcontext_t *thread, lt_fault *fault) {
  enum { WRITES = 1 << 6, MAINTAINS_CACHE = 1 << 8 }; // the second also sets the first
  fault->executes = fault->address == thread->pc;
  if (fault->executes) return;
  fault->writes = (find_syndrome(thread) & (WRITES | MAINTAINS_CACHE)) == WRITES;
  fault->reads = !fault->writes;
}

bool lt_interrupted_begin_step(mcontext_t *thread) {
  const uint32_t breakpoint = 0xd4200000;
  if (taken) return true;
  taken = lt_pages_map(sizeof *taken);
  if (taken) *taken = (detour){*(const uint32_t *)thread->pc, breakpoint, thread->pc + 4};
  if (!taken || mprotect(taken, sizeof *taken, PROT_READ | PROT_EXEC) != 0) return false;
  __builtin___clear_cache((char *)taken, (char *)(taken + 1));
  thread->pc = (uintptr_t)taken;
  return true;
}

void lt_interrupted_end_step(mcontext_t *thread) {
  thread->pc = taken->next;
  lt_pages_unmap(taken, sizeof *taken);
  taken = NULL;
}
