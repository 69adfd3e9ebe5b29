#include "front/llvm/lent_descriptor.h"

#include "front/llvm/flang.h"
#include "map/permanent.h"

typedef struct lent {
  struct lent *next;
  _Alignas(16) unsigned char bytes[];
} lent;

// A region ends on the thread that began it.
static LT_THREAD_LOCAL lent *newest;

static void *lend(lt_range descriptor, lt_table *table) {
  lent *copy = malloc(sizeof *copy + descriptor.size);
  if (!copy) return NULL;
  uintptr_t data;
  memcpy(copy->bytes, (const void *)descriptor.address, descriptor.size);
  memcpy(&data, copy->bytes, sizeof data);
  data += lt_map_presence(table, data).offset;
  memcpy(copy->bytes, &data, sizeof data);
  copy->next = newest;
  newest = copy;
  return copy->bytes;
}

lt_status lt_descriptors_lend(const lt_llvm_maps *maps, lt_table *table) {
  for (size_t i = 0; i < maps->count; i++) {
    size_t first;
    lt_range descriptor = lt_flang_returned_descriptor(maps, i, &first);
    if (!descriptor.size) continue;
    void *copy = lend(descriptor, table);
    if (!copy) return lt_out_of_memory();
    for (size_t piece = first; piece <= i; piece++)
      if (maps->types[piece] & LT_ITEM_RETURNED) maps->bases[piece] = copy;
  }
  return LT_OK;
}

void lt_descriptors_take_back(const lt_llvm_maps *maps) {
  for (size_t i = maps->count; newest && i-- > 0;) {
    lent **link = &newest;
    while (*link && (void *)(*link)->bytes != maps->bases[i]) link = &(*link)->next;
    lent *copy = *link;
    if (copy) *link = copy->next;
    free(copy);
  }
}
