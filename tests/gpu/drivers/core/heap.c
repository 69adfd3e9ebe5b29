// The heap behind malloc in NVIDIA's kernels. The driver's calls cannot name its memory.
#include "arena.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { SMALLEST = 16, CLASSES = 28, GARBAGE = 0xa5 };
static const size_t room = (size_t)4 << 30;

// A freed block keeps its contents until it is used again. LLVM 19's dynamic schedules read one.
typedef struct header {
  const struct header *next; // itself while it is in use
  size_t size;
} header;

struct core_heap {
  uintptr_t start, end;
  size_t used;
  const header *freed[CLASSES];
};

static int class_of(size_t size) {
  int found = 0;
  while ((size_t)SMALLEST << found < size) found++;
  return found;
}

void heap_expose(const core_device *device, bool is_open) {
  if (device->heap)
    arena_protect(device->heap->start, room, is_open ? PROT_READ | PROT_WRITE : PROT_NONE);
}

void *heap_allocate(core_device *device, size_t size, size_t limit) {
  if (!device->heap) {
    if (!(device->heap = calloc(1, sizeof *device->heap))) abort();
    device->heap->start = device->heap->end = arena_take(room);
    heap_expose(device, true);
  }
  struct core_heap *heap = device->heap;
  if (size > room / 2 || heap->used + size > limit) return NULL;
  int which = class_of(size);
  header *block = (header *)heap->freed[which];
  if (block) heap->freed[which] = block->next;
  else {
    size_t length = sizeof *block + ((size_t)SMALLEST << which);
    if (length > heap->start + room - heap->end) return NULL;
    block = (header *)heap->end;
    heap->end += length;
  }
  *block = (header){block, size};
  heap->used += size;
  return memset(block + 1, GARBAGE, size);
}

bool heap_release(core_device *device, void *memory) {
  struct core_heap *heap = device->heap;
  uintptr_t address = (uintptr_t)memory;
  if (!heap || address % SMALLEST || address <= heap->start || address >= heap->end) return false;
  header *block = (header *)memory - 1;
  if (block->next != block) return false;
  block->next = heap->freed[class_of(block->size)];
  heap->freed[class_of(block->size)] = block;
  heap->used -= block->size;
  return true;
}
