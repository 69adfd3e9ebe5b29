#include "base/log.h"
#include "kernel/llvm/rpc_port.h"

#include <inttypes.h>
#include <search.h>

typedef struct lt_rpc_block {
  lt_memory memory;
  struct lt_rpc_block *next; // while it is spare
} block;

static int compare_addresses(const void *left, const void *right) {
  uintptr_t a = ((const block *)left)->memory.address, b = ((const block *)right)->memory.address;
  return (a > b) - (a < b);
}

static void keep_spare(lt_rpc_heap *heap, block *freed) {
  freed->next = heap->spare;
  heap->spare = freed;
}

// One that would be at least half used.
static block *take_spare(lt_rpc_heap *heap, size_t size) {
  lt_mutex_lock(&heap->lock);
  block **link = &heap->spare;
  while (*link && ((*link)->memory.size < size || (*link)->memory.size / 2 > size))
    link = &(*link)->next;
  block *found = *link;
  if (found) *link = found->next;
  lt_mutex_unlock(&heap->lock);
  return found;
}

static block *take_new(lt_rpc_heap *heap, size_t size) {
  block *made = calloc(1, sizeof *made);
  if (made && heap->image->services->grow(heap->image, &made->memory, size)) return made;
  free(made);
  return NULL;
}

uintptr_t lt_rpc_heap_allocate(lt_rpc_heap *heap, size_t size) {
  if (!size) return 0;
  block *taken = take_spare(heap, size);
  if (!taken) taken = take_new(heap, size);
  if (!taken) return 0;
  lt_mutex_lock(&heap->lock);
  uintptr_t address = tsearch(taken, &heap->live, compare_addresses) ? taken->memory.address : 0;
  if (!address) keep_spare(heap, taken);
  lt_mutex_unlock(&heap->lock);
  return address;
}

void lt_rpc_heap_free(lt_rpc_heap *heap, uintptr_t address) {
  static const char topic;
  if (!address) return;
  lt_mutex_lock(&heap->lock);
  block **node =
      (block **)tfind(&(block){.memory.address = address}, &heap->live, compare_addresses);
  block *freed = node ? *node : NULL;
  if (freed) {
    tdelete(freed, &heap->live, compare_addresses);
    keep_spare(heap, freed);
  }
  lt_mutex_unlock(&heap->lock);
  if (!freed)
    lt_log_warning(
        NULL, &topic,
        lt_fail("a kernel freed 0x%" PRIxPTR ", which is not a block from its malloc", address));
}

void lt_rpc_heap_trim(lt_rpc_heap *heap) {
  lt_mutex_lock(&heap->lock);
  block *spare = heap->spare;
  heap->spare = NULL;
  lt_mutex_unlock(&heap->lock);
  for (block *next; spare; spare = next) {
    next = spare->next;
    heap->image->services->release(heap->image, spare->memory);
    free(spare);
  }
}

void lt_rpc_heap_destroy(lt_rpc_heap *heap) {
  while (heap->live) lt_rpc_heap_free(heap, (*(block **)heap->live)->memory.address);
  lt_rpc_heap_trim(heap);
}
