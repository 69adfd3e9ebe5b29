// The machine code of a detour; see detours.h.
#ifndef LIGHTER_BACKEND_CPU_THUNK_H
#define LIGHTER_BACKEND_CPU_THUNK_H

#include "image/bytes.h"

enum { LT_CPU_THUNK_SIZE = 128 };

// How far a thunk may lie from its function, with room to spare for what the function refers to.
#ifdef __x86_64__
#define LT_CPU_THUNK_REACH ((uintptr_t)1 << 30)
#else
#define LT_CPU_THUNK_REACH ((uintptr_t)1 << 26)
#endif

typedef struct {
  uintptr_t address;
  uint32_t number; // in a device's `detour_targets`
} lt_cpu_thunk;

typedef struct {
  uintptr_t address;
  unsigned char bytes[24];
  size_t size;
} lt_cpu_patch;

// One that leads the host to `original`.
void lt_cpu_thunk_for_slot(lt_cpu_thunk thunk, uintptr_t original, unsigned char *code);

// One that runs the instructions which `patch` displaces. Where that has room for a short jump
// only, `relay` takes it further from some padding. `function` runs on to the end of its segment.
// Returns null, or why it cannot be done.
const char *lt_cpu_thunk_for_function(lt_cpu_thunk thunk, lt_bytes function, unsigned char *code,
                                      lt_cpu_patch *patch, lt_cpu_patch *relay);

// One such reason.
extern const char lt_cpu_thunk_meets_breakpoint[];

// Whether two functions have the same instructions, and refer to nothing outside themselves.
bool lt_cpu_code_is_alike(lt_bytes first, lt_bytes second);

#endif
