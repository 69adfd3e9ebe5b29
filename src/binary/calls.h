// What a host file's code asks of the offload runtime.
#ifndef LIGHTER_BINARY_CALLS_H
#define LIGHTER_BINARY_CALLS_H

#include "binary/space.h"

typedef struct {
  bool registers, launches;
  uint64_t requirements; // which clang 14 to 18 state by a call
} lt_runtime_calls;

LT_MUST_USE lt_status lt_calls_find(const lt_space *space, lt_runtime_calls *calls);

// How the calls that pass one small constant are found in each processor's machine code.

// Those of the GOT and the PLT that get the called function's address.
typedef struct {
  uint64_t at[2];
} lt_call_slots;

// Both return the bits of the constants, or 0 if there is no such call.
typedef struct {
  // In an object: of the call that has a relocation at `place`.
  uint64_t (*read)(const lt_space *space, uint64_t place);
  // In a linked file: of all calls in `code`, which lies at `address`, that go through the slots.
  uint64_t (*search)(const lt_space *space, lt_bytes code, uint64_t address, lt_call_slots slots);
} lt_call_sites;

extern const lt_call_sites lt_x86_call_sites, lt_arm_call_sites;

static inline bool lt_call_slots_have(lt_call_slots slots, uint64_t slot) {
  return slot && (slot == slots.at[0] || slot == slots.at[1]);
}

#endif
