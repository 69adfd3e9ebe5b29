// Switches stacks without the system calls of swapcontext.
#include "lane.h"

#include <stdlib.h>
#include <ucontext.h>

#ifdef __x86_64__
enum { SAVED_REGISTERS = 6 };

__asm__(".pushsection .text\n.globl fibre_switch\n.hidden fibre_switch\nfibre_switch:\n"
        "push %rbp; push %rbx; push %r12; push %r13; push %r14; push %r15\n"
        "mov %rsp, (%rdi); mov %rsi, %rsp\n"
        "pop %r15; pop %r14; pop %r13; pop %r12; pop %rbx; pop %rbp\n"
        "ret\n.popsection");

void *fibre_prepare(void *top, void (*function)(void)) {
  uintptr_t *start = (uintptr_t *)top - 2;
  start[0] = (uintptr_t)function;
  start[1] = 0;
  return start - SAVED_REGISTERS;
}

void fibre_redirect(void *signal_context, void *top, void (*function)(void)) {
  greg_t *registers = ((ucontext_t *)signal_context)->uc_mcontext.gregs;
  registers[REG_RSP] = (greg_t)top - (greg_t)sizeof(void *);
  registers[REG_RIP] = (greg_t)function;
}
#else
// The core finds no code for another processor, so these are never reached.
#pragma GCC diagnostic ignored "-Wunused-parameter"
void fibre_switch(void **left, void *resumed) { abort(); }
void *fibre_prepare(void *top, void (*function)(void)) { abort(); }
void fibre_redirect(void *signal_context, void *top, void (*function)(void)) { abort(); }
#endif
