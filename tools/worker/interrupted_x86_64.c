#include "interrupted.h"

#include "backend/remote/access.h"
#include "base/object.h"

enum { TRAP_FLAG = 0x100, ERROR_WRITES = 0x2, ERROR_EXECUTES = 0x10 };

uintptr_t lt_interrupted_instruction(const mcontext_t *thread) {
  return (uintptr_t)thread->gregs[REG_RIP];
}

void lt_interrupted_jump(mcontext_t *thread, uintptr_t instruction) {
  thread->gregs[REG_RIP] = (greg_t)instruction;
}

uintptr_t lt_interrupted_return_address(const mcontext_t *thread) {
  return *(const uintptr_t *)thread->gregs[REG_RSP];
}

// A return to an address that cannot exist faults where it stands. Any other has just taken the
// address off the stack, whereas a call has left one in code on top.
bool lt_interrupted_is_returning(const mcontext_t *thread, bool executes) {
  enum { RETURN = 0xc3 };
  uintptr_t instruction = lt_interrupted_instruction(thread);
  if (!executes) return *(const unsigned char *)instruction == RETURN;
  const uintptr_t *top = (const uintptr_t *)thread->gregs[REG_RSP];
  lt_object object;
  return top[-1] == instruction &&
         !(lt_object_containing(*top, &object) && lt_object_holds(&object, *top, 1, PF_X));
}

void lt_interrupted_describe_access(const mcontext_t *thread, lt_fault *fault) {
  const greg_t *registers = thread->gregs;
  fault->executes = registers[REG_ERR] & ERROR_EXECUTES;
  if (fault->executes) return;
  fault->writes = registers[REG_ERR] & ERROR_WRITES;
  lt_access access = lt_access_decode((const unsigned char *)registers[REG_RIP], registers);
  fault->reads = !fault->writes || access.updates;
  fault->is_atomic = access.is_locked;
  fault->is_indexed = access.has_index;
  for (size_t i = 0; i < LT_COUNT_OF(fault->pointers); i++)
    fault->pointers[i] = (lt_fault_register){access.pointers[i], access.numbers[i]};
  fault->arguments[0] = (uintptr_t)registers[REG_RDI];
  fault->arguments[1] = (uintptr_t)registers[REG_RSI];
  fault->arguments[2] = (uintptr_t)registers[REG_RDX];
  uintptr_t begin = access.has_address ? access.address : fault->address;
  if (fault->address - begin < access.width) fault->access = (lt_range){begin, access.width};
}

bool lt_interrupted_begin_step(mcontext_t *thread) {
  thread->gregs[REG_EFL] |= TRAP_FLAG;
  return true;
}

void lt_interrupted_end_step(mcontext_t *thread) { thread->gregs[REG_EFL] &= ~(greg_t)TRAP_FLAG; }
