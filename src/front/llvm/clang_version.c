#include "front/llvm/clang_version.h"

#include "base/object.h"
#include "runtime/registry.h"

static unsigned ranges_of(const lt_library *library) {
  const uint64_t up_to_22 = LT_CLANG(0, 22);
  uint64_t versions = 0;
  LT_FOR_EACH(const lt_image, image, library->images)
    versions |= image->clang_versions | image->implied_versions;
  return ((versions & up_to_22) || library->has_old_entries ? LT_CLANG_UP_TO_22 : 0) |
         (versions & ~up_to_22 ? LT_CLANG_FROM_23 : 0);
}

static bool has_before_22(const lt_library *library) {
  LT_FOR_EACH(const lt_image, image, library->images)
    if (image->clang_versions & LT_CLANG(0, 21)) return true;
  return library->has_old_entries;
}

static lt_clang look_up(uintptr_t address) {
  lt_object object;
  lt_clang found = {LT_CLANG_UNKNOWN, false};
  unsigned ranges = 0;
  if (!lt_object_containing(address, &object)) return found;
  lt_registry_lock();
  LT_FOR_EACH_LIBRARY(library, 0) {
    if (!lt_object_holds(&object, (uintptr_t)library->descriptor, 1, 0)) continue;
    ranges |= ranges_of(library);
    found.has_before_22 |= has_before_22(library);
  }
  lt_registry_unlock();
  if (ranges != (LT_CLANG_UP_TO_22 | LT_CLANG_FROM_23)) found.versions = ranges;
  return found;
}

lt_clang lt_clang_at(uintptr_t address) {
  static LT_THREAD_LOCAL struct {
    uintptr_t address;
    uint64_t generation;
    lt_clang clang;
  } last;
  if (last.address != address || last.generation != lt_registry_generation) {
    last.address = address;
    last.generation = lt_registry_generation;
    last.clang = look_up(address);
  }
  return last.clang;
}
