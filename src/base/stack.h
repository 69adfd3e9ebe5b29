// The calling thread's stack, and larger ones for work that was promised more than it has.
#ifndef LIGHTER_BASE_STACK_H
#define LIGHTER_BASE_STACK_H

#include "base/compiler.h"

// The bytes left below the caller. 0 on a stack that the program made itself. An unlimited stack
// counts as 1 GiB.
size_t lt_stack_room(void);

// Whether the address is in one of the caller's frames, on such a stack.
bool lt_stack_holds(uintptr_t address);

// Calls `run` with about `room` bytes of stack: here if all but a thirty-second of that is left,
// else on a spare stack that this thread keeps until it ends. Here all the same if there is no
// memory for one, or the size of this one cannot be found.
void lt_stack_run(size_t room, void (*run)(void *), void *argument);

// Calls `run` with the stack pointer at `top`, which is a multiple of 16.
void lt_stack_switch(void *argument, void (*run)(void *), void *top);

#endif
