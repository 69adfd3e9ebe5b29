// Finds the kernels and globals in a device image.
#ifndef LIGHTER_BINARY_IMAGE_NAMES_H
#define LIGHTER_BINARY_IMAGE_NAMES_H

#include "binary/names.h"
#include "binary/space.h"
#include "image/image.h"

// `*names` stays unknown for a format that has none to read. A CPU's image is also checked as the
// runtime checks it.
LT_MUST_USE lt_status lt_image_names_read(const lt_image *image, lt_budget *budget,
                                          lt_names *names);

// Whether a library or an object for a CPU is a device's and not the host's.
LT_MUST_USE lt_status lt_image_names_recognize(const lt_space *space, bool *is_image);

#endif
