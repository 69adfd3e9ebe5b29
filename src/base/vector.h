// A growable array that keeps its storage when emptied, so steady use allocates nothing.
#ifndef LIGHTER_BASE_VECTOR_H
#define LIGHTER_BASE_VECTOR_H

#include "base/compiler.h"

#include <assert.h>
#include <stdlib.h>

// Starts zeroed.
#define LT_VECTOR(type)                                                                            \
  struct {                                                                                         \
    type *at;                                                                                      \
    size_t count, capacity;                                                                        \
  }

// `elements` is the address of the vector's pointer. On failure nothing changes.
LT_COLD LT_MUST_USE bool lt_vector_grow(void *elements, size_t *capacity, size_t wanted,
                                        size_t each);

// Makes room for `extra` more elements; false when out of memory.
#define LT_VECTOR_RESERVE(vector, extra)                                                           \
  (LT_LIKELY((vector).capacity - (vector).count >= (extra)) ||                                     \
   lt_vector_grow((void *)&(vector).at, &(vector).capacity, (vector).count + (extra),              \
                  sizeof *(vector).at))

// The next element, in room that was reserved.
#define LT_VECTOR_NEXT(vector)                                                                     \
  (*(assert((vector).at && (vector).count < (vector).capacity), &(vector).at[(vector).count++]))

#define LT_VECTOR_FREE(vector)                                                                     \
  (free((void *)(vector).at), (vector).at = NULL, (vector).count = (vector).capacity = 0)

#define LT_FOR_EACH(type, element, vector)                                                         \
  for (__typeof__(type) *element = (vector).at,                                                    \
                        *element##_end = element ? element + (vector).count : NULL;                \
       element != element##_end; element++)

#endif
