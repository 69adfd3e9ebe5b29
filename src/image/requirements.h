// The clauses of the requires directive, as the bits that compilers give them.
#ifndef LIGHTER_IMAGE_REQUIREMENTS_H
#define LIGHTER_IMAGE_REQUIREMENTS_H

#include "base/list_text.h"
#include "image/target.h"

enum {
  LT_REQUIRES_NOTHING = 0x1, // what clang 14 to 18 pass for a unit with no directive
  LT_REQUIRES_REVERSE_OFFLOAD = 0x2,
  LT_REQUIRES_UNIFIED_ADDRESS = 0x4,
  LT_REQUIRES_SHARED_MEMORY = 0x8,
  LT_REQUIRES_DYNAMIC_ALLOCATORS = 0x10,
  // OpenMP wants these in all units with device code, or in none.
  LT_REQUIRES_OF_ALL_UNITS =
      LT_REQUIRES_REVERSE_OFFLOAD | LT_REQUIRES_UNIFIED_ADDRESS | LT_REQUIRES_SHARED_MEMORY,
};

// The clause for one bit; null if there is none.
const char *lt_requirement_name(uint64_t bit);

// "unified_address, unified_shared_memory"; empty for none.
lt_list_text lt_requirements_text(uint64_t requirements);

// What a device of this target can meet at best. Whether an NVIDIA GPU shares memory also depends
// on its driver.
uint64_t lt_requirements_possible(lt_target device);

#endif
