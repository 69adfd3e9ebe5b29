#include "kernel/llvm/convention.h"

lt_convention lt_convention_of(const lt_image *image) {
  uint64_t versions = image->clang_versions ? image->clang_versions : UINT64_MAX;
  bool is_older = image->clang_versions & LT_CLANG(16, 17);
  bool is_newer = image->clang_versions & LT_CLANG(18, 18);
  // The container only tells which clang linked the program, so it counts for less.
  bool is_first = is_older == is_newer ? !image->has_container : is_newer;
  unsigned accepted = 0;
  if (versions & LT_CLANG(0, 17)) accepted |= 1U << LT_ENVIRONMENT_NONE;
  if ((versions & LT_CLANG(16, 22)) && !(is_older && is_newer))
    accepted |= 1U << LT_ENVIRONMENT_BY_IMAGE;
  if (versions & LT_CLANG(18, 22)) accepted |= 1U << LT_ENVIRONMENT_FIRST;
  if (versions & ~LT_CLANG(0, 22)) accepted |= 1U << LT_ENVIRONMENT_LAST;
  return (lt_convention){(uint8_t)accepted, is_first ? LT_ENVIRONMENT_FIRST : LT_ENVIRONMENT_NONE};
}

lt_status lt_convention_refuse(lt_convention convention, lt_environment_place place) {
  unsigned both = 1U << LT_ENVIRONMENT_NONE | 1U << LT_ENVIRONMENT_FIRST;
  if (place == LT_ENVIRONMENT_BY_IMAGE && (convention.accepted & both) == both)
    return lt_fail("the device image mixes objects from clang 18 with those from 16 or 17, whose "
                   "kernels take other parameters; link them into separate libraries");
  return lt_fail("the device image and the host's code come from versions of clang that pass "
                 "parameters differently; build both with one version");
}
