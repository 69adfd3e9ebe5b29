#include "base/vector.h"

#include <string.h>

bool lt_vector_grow(void *elements, size_t *capacity, size_t wanted, size_t each) {
  size_t grown = LT_MAX(wanted, 2 * *capacity + 16);
  void *storage;
  memcpy((void *)&storage, elements, sizeof storage);
  storage = reallocarray(storage, grown, each);
  if (!storage) return false;
  memcpy(elements, (void *)&storage, sizeof storage);
  *capacity = grown;
  return true;
}
