// Which values of a kernel's scalar parameters its time goes to.
#ifndef LIGHTER_JIT_HEAT_H
#define LIGHTER_JIT_HEAT_H

#include "base/compiler.h"
#include "jit/protocol.h"

// Values for some of a kernel's parameters.
typedef struct {
  uint64_t fixed; // a bit for each parameter that has one
  uint64_t values[LT_JIT_MOST_PARAMETERS];
} lt_values;

// The arguments of a launch, by the kernel's own numbering.
typedef struct {
  const uintptr_t *words;
  const uint64_t *used_bits;
} lt_arguments;

static inline uint64_t lt_argument(lt_arguments arguments, int index) {
  return arguments.words[index] & arguments.used_bits[index];
}

#define LT_FOR_EACH_BIT(index, bits)                                                               \
  for (uint64_t index##_rest = (bits), index = 0;                                                  \
       index##_rest && ((index) = (uint64_t)__builtin_ctzll(index##_rest), true);                  \
       index##_rest &= index##_rest - 1)

static inline bool lt_values_match(const lt_values *values, lt_arguments arguments) {
  LT_FOR_EACH_BIT(i, values->fixed)
  if (lt_argument(arguments, (int)i) != values->values[i]) return false;
  return true;
}

// A parameter that has had more values than this is left open, as a time step is.
enum { LT_HEAT_MOST_VALUES = 4 };

// Starts zeroed but for `steady`.
typedef struct {
  uint64_t steady; // the scalar parameters that have not had too many
  uint8_t counts[LT_JIT_MOST_PARAMETERS];
  uint64_t seen[LT_JIT_MOST_PARAMETERS][LT_HEAT_MOST_VALUES];
  struct lt_heat_record {
    lt_values values;
    uint64_t launches, spent_ns;
  } records[LT_HEAT_MOST_VALUES];
} lt_heat;

// Adds a launch, and returns the record of those like it. Null if no parameter is steady.
struct lt_heat_record *lt_heat_add(lt_heat *heat, lt_arguments arguments, uint64_t spent_ns);

// Whether those values are worth a variant, in an image that has had that many.
bool lt_heat_is_enough(const struct lt_heat_record *record, size_t bitcode_size,
                       unsigned variant_count);

#endif
