// One list item of a construct, in the form that every compiler's encoding is turned into.
//
// There is no parent and member here. A count changes at most once for each construct, so a member
// needs no special case: it finds the entry that its struct has already counted.
//
// OpenACC counts more finely. Each TALLIED item of `enter data` or `exit data` is a reference of
// its own. A TALLIED attachment is counted, and is taken back on exit: at once with DELETE.
#ifndef LIGHTER_MAP_ITEM_H
#define LIGHTER_MAP_ITEM_H

#include "base/compiler.h"

// The values below 1 << 16 are chosen to spare the busiest front end a translation. It checks them.

// The roles. An item with none of them is an ordinary map or motion item.
enum {
  LT_ITEM_PRIVATE = 0x80,  // storage for one launch; with TO it is firstprivate
  LT_ITEM_LITERAL = 0x100, // `base` is a parameter's value
  LT_ITEM_ATTACH = 0x4000, // `base` is the address of a pointer of `size` bytes, and `begin` an
                           // address in its target. With PRIVATE the pointer is copied instead
  LT_ITEM_QUERY = 1 << 16, // only translated: it allocates, counts and copies nothing
  LT_ITEM_ROLES = LT_ITEM_PRIVATE | LT_ITEM_LITERAL | LT_ITEM_ATTACH | LT_ITEM_QUERY,
};

enum {
  LT_ITEM_TO = 0x1,
  LT_ITEM_FROM = 0x2,
  LT_ITEM_ALWAYS = 0x4,
  LT_ITEM_DELETE = 0x8,
  LT_ITEM_PARAMETER = 0x20, // the translated base is the kernel's next parameter
  LT_ITEM_RETURNED = 0x40,  // the program wants the translated base back
  LT_ITEM_IMPLICIT = 0x200, // may overlap a mapping in part
  LT_ITEM_CLOSE = 0x400,
  LT_ITEM_PRESENT = 0x1000,
  LT_ITEM_HOLD = 0x2000,
  LT_ITEM_NULL_IF_ABSENT = 0x8000,
  LT_ITEM_STRIDED = 1 << 17,   // the range has gaps; lt_plan_grid says which bytes are the item's
  LT_ITEM_REFRESH = 1 << 18,   // ATTACH also acts when the device's pointer is out of date
  LT_ITEM_CAPTURE = 1 << 19,   // ATTACH of a lambda's field, perhaps in a private closure
  LT_ITEM_ENCLOSES = 1 << 20,  // a range that the compiler made up, around members that follow
  LT_ITEM_DESCRIBES = 1 << 21, // a Fortran descriptor, or a part of one
  LT_ITEM_APART = 1 << 23,     // device code names its storage, so it is never the host's
  LT_ITEM_TALLIED = 1 << 22,   // it has a count to itself; see above
  LT_ITEM_OPENACC = 1 << 29,   // for the wording of messages
};

// A pointer that a fault of the compiler's leaves with the host's address, for the checker to tell.
enum { LT_ITEM_MISCOMPILED = 1 << 30 };

#define LT_NO_TOUCH UINT32_MAX

typedef struct {
  uintptr_t base, begin;
  size_t size;
  union {
    const char *name;      // null without -g
    uint32_t target_touch; // instead, for ATTACH; set by the planner
  };
  uint32_t flags;
  uint32_t touch; // set by the planner: an index into the plan's touches, or LT_NO_TOUCH
} lt_item;

// The items as the program passed them, before mappers and corrections. One that needs more than
// its flags say has a flag that the short way does not know, such as LT_ITEM_STRIDED.
typedef struct {
  size_t count;
  const void *list;
  lt_item (*read)(const void *list, size_t index);
} lt_item_list;

static inline const char *lt_item_name(const lt_item *item) {
  return item->flags & LT_ITEM_ATTACH ? NULL : item->name;
}

// These two are for an item that has been matched.
static inline bool lt_item_is_counted_pointer(const lt_item *item) {
  return (item->flags & (LT_ITEM_ROLES | LT_ITEM_TALLIED)) == (LT_ITEM_ATTACH | LT_ITEM_TALLIED) &&
         item->touch != LT_NO_TOUCH;
}

static inline bool lt_item_has_counted_attachment(const lt_item *item) {
  return lt_item_is_counted_pointer(item) && item->target_touch != LT_NO_TOUCH;
}

// Where the host's original of a PRIVATE item starts.
static inline uintptr_t lt_item_private_begin(const lt_item *item) {
  return item->flags & LT_ITEM_ATTACH ? item->base : item->begin;
}

#endif
