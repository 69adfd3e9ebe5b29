#include "base/vector.h"

#include <string.h>

bool lt_vector_grow(void *elements, size_t *capacity, size_t wanted, size_t each) {
  // A page fault costs as much as copying many pages. So a long vector soon gets a mapping of its
  // own, which the C library grows without copying, and of which only the used part is touched.
  size_t doubled = 2 * *capacity + 16,
         least = doubled * each > 8 * LT_KIB ? 256 * LT_KIB / each : 0;
  size_t grown = LT_MAX(wanted, LT_MAX(doubled, least));
  void *storage;
  memcpy((void *)&storage, elements, sizeof storage);
  storage = reallocarray(storage, grown, each);
  if (!storage) return false;
  memcpy(elements, (void *)&storage, sizeof storage);
  *capacity = grown;
  return true;
}
