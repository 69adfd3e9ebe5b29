// The sections of a wrapped object.
#ifndef LIGHTER_WRAP_SECTIONS_H
#define LIGHTER_WRAP_SECTIONS_H

#include "wrap/object_file.h"

enum {
  LT_WRAP_CODE,
  LT_WRAP_IMAGES,
  LT_WRAP_NAMES,
  LT_WRAP_DATA,
  LT_WRAP_CONSTRUCTORS,
  LT_WRAP_DESTRUCTORS,
  LT_WRAP_STACK_NOTE,
  LT_WRAP_PROPERTY_NOTE,
  LT_WRAP_SECTION_COUNT
};

// Aims the pointer that lies `offset` bytes after `base`.
static inline void lt_wrap_point(lt_object_file *object, lt_place base, uint64_t offset,
                                 lt_reference target) {
  lt_object_relocate(object, (lt_place){base.section, base.offset + offset}, R_X86_64_64, target);
}

#endif
