// What moves along with the user's data, and is no waste of theirs: attached pointers, and the
// descriptors of Fortran arrays.
#ifndef LIGHTER_OBSERVE_PROFILE_DESCRIPTORS_H
#define LIGHTER_OBSERVE_PROFILE_DESCRIPTORS_H

#include "observe/event.h"

// The item that names the descriptor that this copy or allocation is for; else null.
const lt_item *lt_descriptor_of(const lt_activity *activity, const lt_operation *operation);

static inline bool lt_descriptor_is_attached(const lt_operation *operation) {
  return operation->kind == LT_OPERATION_ATTACH ||
         (operation->item && (operation->item->flags & LT_ITEM_ATTACH));
}

#endif
