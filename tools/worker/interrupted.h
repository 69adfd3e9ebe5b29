// The thread that a signal has interrupted, as the signal's context shows it.
#ifndef LIGHTER_WORKER_INTERRUPTED_H
#define LIGHTER_WORKER_INTERRUPTED_H

#include "backend/remote/protocol.h"

#include <ucontext.h>

uintptr_t lt_interrupted_instruction(const mcontext_t *thread);
void lt_interrupted_jump(mcontext_t *thread, uintptr_t instruction);

// Only before a function's first instruction.
uintptr_t lt_interrupted_return_address(const mcontext_t *thread);

// Whether a return from a function has failed. `executes` is as in lt_fault. It may read the stack,
// and so may fault itself.
bool lt_interrupted_is_returning(const mcontext_t *thread, bool executes);

// Adds to `fault`, which has its address, what the instruction did there.
void lt_interrupted_describe_access(const mcontext_t *thread, lt_fault *fault);

// Makes the thread get SIGTRAP after one instruction, whose handler must end the step. If that
// instruction faults first, the step may be begun again. On failure errno has the cause.
bool lt_interrupted_begin_step(mcontext_t *thread);
void lt_interrupted_end_step(mcontext_t *thread);

#endif
