// Where an image's kernels expect the launch environment, as far as its compiler's name tells.
#ifndef LIGHTER_KERNEL_LLVM_CONVENTION_H
#define LIGHTER_KERNEL_LLVM_CONVENTION_H

#include "image/image.h"

// A launch's `environment`, which differs between compilers.
typedef enum {
  LT_ENVIRONMENT_NONE,     // clang 14 and 15
  LT_ENVIRONMENT_BY_IMAGE, // none from clang 16 and 17, first from 18: they launch alike
  LT_ENVIRONMENT_FIRST,    // clang 19 to 22
  LT_ENVIRONMENT_LAST,     // clang 23: in place of the last parameter
} lt_environment_place;

typedef struct {
  uint8_t accepted; // a bit for each lt_environment_place that a launch may name
  uint8_t by_image; // what LT_ENVIRONMENT_BY_IMAGE stands for
} lt_convention;

lt_convention lt_convention_of(const lt_image *image);

LT_FAILURE lt_status lt_convention_refuse(lt_convention convention, lt_environment_place place);

// Checks a launch's `*place`, and replaces LT_ENVIRONMENT_BY_IMAGE.
static inline LT_MUST_USE lt_status lt_convention_settle(lt_convention convention,
                                                         lt_environment_place *place) {
  if (LT_UNLIKELY(!(convention.accepted >> *place & 1)))
    return lt_convention_refuse(convention, *place);
  if (*place == LT_ENVIRONMENT_BY_IMAGE) *place = convention.by_image;
  return LT_OK;
}

#endif
