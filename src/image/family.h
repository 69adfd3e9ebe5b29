// What each maker's kind of target provides to target.c.
#ifndef LIGHTER_IMAGE_FAMILY_H
#define LIGHTER_IMAGE_FAMILY_H

#include "image/target.h"

typedef struct {
  lt_target least;
  const char *kind, *triple;
  // Both start from `least`. The text is in lower case.
  void (*read)(const lt_elf *elf, lt_target *target);
  bool (*parse)(const char *text, lt_target *target);
  lt_target_text (*name)(lt_target target);
  lt_fit (*fit)(lt_target image, lt_target device);
  lt_target_text (*flag)(lt_target device, lt_target rival);
  lt_fit (*fit_bitcode)(lt_target image, lt_target device); // null if it is as `fit`
} lt_family;

extern const lt_family lt_x86_family, lt_arm_family, lt_nvidia_family, lt_amd_family;

lt_target_text lt_target_print(const char *format, ...) LT_PRINTF(1, 2);

// Whether `word` is one of those in `list`, which has a space before and after each.
bool lt_target_is_listed(const char *word, const char *list);

#endif
