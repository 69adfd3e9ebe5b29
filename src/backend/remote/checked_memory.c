// The part of shared_memory.h that the checker's module links, which therefore keeps no state.
#include "backend/remote/shared_memory.h"

#include <sys/mman.h>

lt_range lt_shared_memory_widen_spare(lt_shared_memory *memory, size_t size) {
  lt_area *area = &memory->spare_area;
  size_t before = memory->spare.size;
  if (area->grows && lt_area_grow(area, LT_MIN(before + size, area->addresses.size)))
    memory->spare.size = *area->mapped;
  return (lt_range){memory->spare.address + before, memory->spare.size - before};
}

bool lt_shared_memory_let_host_in(const lt_shared_memory *memory, lt_range pages) {
  void *wanted = (void *)pages.address;
  if (!memory->own.grows) return mprotect(wanted, pages.size, PROT_READ | PROT_WRITE) == 0;
  // With no size of its own, the window is not moved but shown a second time.
  return mremap((void *)(pages.address + memory->own.window), 0, pages.size,
                MREMAP_MAYMOVE | MREMAP_FIXED, wanted) == wanted;
}

void lt_shared_memory_shut_host_out(const lt_shared_memory *memory) {
  if (memory->own.grows) {
    munmap((void *)memory->all.address, memory->all.size);
    return;
  }
  mprotect((void *)memory->own.addresses.address, memory->own.addresses.size, PROT_NONE);
  mprotect((void *)memory->spare.address, memory->spare.size, PROT_NONE);
}
