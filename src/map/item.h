// One list item of a construct, in the form that every compiler's encoding is turned into.
//
// There is no parent and member here. A count changes at most once for each construct, so a member
// needs no special case: it finds the entry that its struct has already counted.
#ifndef LIGHTER_MAP_ITEM_H
#define LIGHTER_MAP_ITEM_H

#include "base/compiler.h"

// The roles. An item with none of them is an ordinary map or motion item.
enum {
  LT_ITEM_LITERAL = 1 << 0, // `base` is a parameter's value
  LT_ITEM_PRIVATE = 1 << 1, // storage for one launch; with TO it is firstprivate
  LT_ITEM_ATTACH = 1 << 2,  // `base` is the address of a pointer of `size` bytes, and `begin` an
                            // address in its target. With PRIVATE the pointer is copied instead
  LT_ITEM_QUERY = 1 << 3,   // only translated: it allocates, counts and copies nothing
  LT_ITEM_STRIDED = 1 << 4, // `begin` is an index into the plan's sections
  LT_ITEM_ROLES = (1 << 5) - 1,
};

enum {
  LT_ITEM_TO = 1 << 5,
  LT_ITEM_FROM = 1 << 6,
  LT_ITEM_ALWAYS = 1 << 7,
  LT_ITEM_DELETE = 1 << 8,
  LT_ITEM_CLOSE = 1 << 9,
  LT_ITEM_PRESENT = 1 << 10,
  LT_ITEM_HOLD = 1 << 11,
  LT_ITEM_IMPLICIT = 1 << 12,  // may overlap a mapping in part
  LT_ITEM_PARAMETER = 1 << 13, // the translated base is the kernel's next parameter
  LT_ITEM_RETURNED = 1 << 14,  // the program wants the translated base back
  LT_ITEM_NULL_IF_ABSENT = 1 << 15,
  LT_ITEM_REFRESH = 1 << 16,  // ATTACH also acts when the device's pointer is out of date
  LT_ITEM_CAPTURE = 1 << 17,  // ATTACH of a lambda's field, perhaps in a private closure
  LT_ITEM_POINTER = 1 << 18,  // a LITERAL that may be the address of an indirect function
  LT_ITEM_ENCLOSES = 1 << 19, // a range that the compiler made up, around members that follow
};

#define LT_NO_TOUCH UINT32_MAX

typedef struct {
  uintptr_t base, begin;
  size_t size;
  const char *name; // null without -g
  uint32_t flags;
  // Set by the planner. `touch` indexes the plan's touches, or its needs for a private item.
  uint32_t touch, target_touch;
} lt_item;

enum { LT_SECTION_MAX_RANK = 15 };

typedef struct {
  size_t first, count; // in elements of this dimension
  size_t stride;       // bytes between the selected elements: the step times `unit`
  size_t unit;         // bytes between neighbouring elements; 0 if the compiler did not tell
} lt_dimension;

// A strided array section, outermost dimension first.
typedef struct {
  size_t element_size, rank;
  lt_dimension dimensions[LT_SECTION_MAX_RANK];
} lt_section;

#endif
