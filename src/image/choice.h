// Which of a library's images a device gets.
#ifndef LIGHTER_IMAGE_CHOICE_H
#define LIGHTER_IMAGE_CHOICE_H

#include "image/image.h"

typedef struct {
  const lt_image *at;
  size_t count;
} lt_images;

// The images that fit, best first: the one after `previous`, or the best for null. Null when none
// is left. Among equals the earlier comes first. Bitcode comes last, unless a setting prefers it.
const lt_image *lt_choice_next(lt_images images, lt_target device, const lt_image *previous);

// For images that fit none of the devices. Lists both, and the compiler flags that would mend it.
LT_FAILURE lt_status lt_choice_explain_misfit(lt_images images, const lt_target *devices,
                                              size_t device_count);

#endif
