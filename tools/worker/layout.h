// Keeping the worker's memory away from the host's addresses, even without address randomization.
//
// The worker is linked low, where neither kind of executable lies. Linux puts libraries and other
// mappings below the stack's limit, so a vast limit moves them. That leaves the first stack.
#ifndef LIGHTER_WORKER_LAYOUT_H
#define LIGHTER_WORKER_LAYOUT_H

#include "base/batch.h"

// Executes the worker with the arguments "serve" and one for lt_layout_settle.
_Noreturn void lt_layout_execute(char *program);

// Maps device memory, and goes on in `then`, if need be on another stack.
_Noreturn void lt_layout_settle(const char *argument, void (*then)(void));

// The first stack, if it is closed. The loader still reads its strings now and then.
extern lt_range lt_layout_closed_stack;

// Whether the instruction is such a reader's, rather than a kernel's.
bool lt_layout_may_use_stack(uintptr_t instruction);

// Gives kernels the stack that they would have on the program's main thread.
void lt_layout_size_stacks(void);

// A kernel that is given one of the program's descriptors then gets EBADF, and does not write to a
// file of the worker's that has the same number.
void lt_layout_reserve_descriptors(void);

#endif
