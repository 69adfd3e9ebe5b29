#include "image/requirements.h"

#include <inttypes.h>

const char *lt_requirement_name(uint64_t bit) {
  switch (bit) {
  case LT_REQUIRES_REVERSE_OFFLOAD: return "reverse_offload";
  case LT_REQUIRES_UNIFIED_ADDRESS: return "unified_address";
  case LT_REQUIRES_SHARED_MEMORY: return "unified_shared_memory";
  case LT_REQUIRES_DYNAMIC_ALLOCATORS: return "dynamic_allocators";
  default: return NULL;
  }
}

lt_list_text lt_requirements_text(uint64_t requirements) {
  lt_list_text list = {.separator = ", "};
  uint64_t unknown = 0;
  for (uint64_t bit = LT_REQUIRES_REVERSE_OFFLOAD; bit; bit <<= 1) {
    if (!lt_requirement_name(bit)) unknown |= requirements & bit;
    else if (requirements & bit) lt_list_add(&list, "%s", lt_requirement_name(bit));
  }
  if (unknown) lt_list_add(&list, "the unknown clause %#" PRIx64, unknown);
  return list;
}

uint64_t lt_requirements_possible(lt_target device) {
  bool can_share = device.machine != EM_AMDGPU || device.xnack != LT_FEATURE_OFF;
  return LT_REQUIRES_NOTHING | LT_REQUIRES_UNIFIED_ADDRESS | LT_REQUIRES_DYNAMIC_ALLOCATORS |
         (can_share ? LT_REQUIRES_SHARED_MEMORY : 0);
}
