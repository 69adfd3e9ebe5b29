#include "runtime/era.h"

#include "base/object.h"
#include "runtime/registry.h"

static unsigned eras_of(const lt_library *library) {
  const uint64_t up_to_22 = LT_CLANG(0, 22);
  uint64_t versions = 0;
  LT_FOR_EACH(const lt_image, image, library->images)
    versions |= image->clang_versions | image->implied_versions;
  return ((versions & up_to_22) || library->has_old_entries ? LT_CLANG_UP_TO_22 : 0) |
         (versions & ~up_to_22 ? LT_CLANG_FROM_23 : 0);
}

static lt_clang_era look_up(uintptr_t address) {
  lt_object object;
  unsigned eras = 0;
  if (!lt_object_containing(address, &object)) return LT_CLANG_UNKNOWN;
  lt_registry_lock();
  LT_FOR_EACH_LIBRARY(library, 0)
    if (lt_object_holds(&object, (uintptr_t)library->descriptor, 1, 0)) eras |= eras_of(library);
  lt_registry_unlock();
  return eras == (LT_CLANG_UP_TO_22 | LT_CLANG_FROM_23) ? LT_CLANG_UNKNOWN : eras;
}

lt_clang_era lt_clang_era_at(uintptr_t address) {
  static LT_THREAD_LOCAL struct {
    uintptr_t address;
    uint64_t generation;
    lt_clang_era era;
  } last;
  if (last.address != address || last.generation != lt_registry_generation) {
    last.address = address;
    last.generation = lt_registry_generation;
    last.era = look_up(address);
  }
  return last.era;
}
