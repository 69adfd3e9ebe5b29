// Images of the same code, of which a device gets one: a descriptor's, an object's or a
// container's.
#ifndef LIGHTER_BINARY_IMAGE_SET_H
#define LIGHTER_BINARY_IMAGE_SET_H

#include "binary/entry_table.h"
#include "image/choice.h"

enum { LT_MOST_IMAGE_SETS = 65536 }; // of one file

typedef struct {
  LT_VECTOR(lt_image) images;
  LT_VECTOR(lt_names) names; // what each image defines
  lt_entry_table host;       // what the host registers; unknown for a container or a bare image
  bool knows_requirements;
  uint32_t wrap_format; // 0 unless `lighter wrap` made it
} lt_image_set;

typedef LT_VECTOR(lt_image_set) lt_image_sets;

// Appends an empty set.
LT_MUST_USE lt_status lt_image_sets_add(lt_image_sets *sets, lt_image_set **set);
void lt_image_sets_free(lt_image_sets *sets);

// Also reads the image's names.
LT_MUST_USE lt_status lt_image_set_add(lt_image_set *set, const lt_image *image, lt_budget *budget);

static inline lt_images lt_image_set_images(const lt_image_set *set) {
  return (lt_images){set->images.at, set->images.count};
}

// The kernels and globals of one image, in order: the host's entries that it defines, or with no
// host, what it has that may be an entry. `*position` starts at 0. Null after the last.
const lt_name *lt_image_set_next_name(const lt_image_set *set, size_t image, size_t *position);

#endif
