// What a device image is, and which devices can run it.
#ifndef LIGHTER_IMAGE_IMAGE_H
#define LIGHTER_IMAGE_IMAGE_H

#include "base/status.h"

// What an image was built for, or what a device is.
typedef struct {
  uint16_t machine; // an EM_ number
} lt_target;

typedef struct {
  const unsigned char *bytes;
  size_t size;
  lt_target target;
} lt_image;

// Reads no byte outside the range. `image` points into it.
LT_MUST_USE lt_status lt_image_open(const void *bytes, size_t size, lt_image *image);

bool lt_target_runs_on(lt_target image, lt_target device);

const char *lt_target_name(lt_target target);

#endif
