#include "arena.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

enum { PAGE = 4096, RESERVED = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE };
static const size_t arena_size = (size_t)1 << 38;

static uintptr_t start, next;

static uintptr_t page_above(uintptr_t address) { return (address + PAGE - 1) / PAGE * PAGE; }

static void require(bool succeeded, const char *what) {
  if (succeeded) return;
  perror(what);
  abort();
}

uintptr_t arena_take(size_t size) {
  if (!start) {
    void *reserved = mmap(NULL, arena_size, PROT_NONE, RESERVED, -1, 0);
    require(reserved != MAP_FAILED, "stand-in: reserving addresses");
    start = (uintptr_t)reserved;
    next = start + PAGE;
  }
  uintptr_t taken = next;
  next += page_above(size) + PAGE;
  require(next - start <= arena_size, "stand-in: no addresses left");
  return taken;
}

void arena_discard(uintptr_t address, size_t size) {
  uintptr_t first = address / PAGE * PAGE;
  size_t length = page_above(address + size) - first;
  require(mmap((void *)first, length, PROT_NONE, RESERVED | MAP_FIXED, -1, 0) != MAP_FAILED,
          "stand-in: discarding memory");
}

void arena_bounds(uintptr_t *first, uintptr_t *end) { *first = start, *end = start + arena_size; }

bool arena_overlaps(uintptr_t address, size_t size) {
  return start && address < start + arena_size && address + size > start;
}

void arena_protect(uintptr_t address, size_t size, int protection) {
  uintptr_t first = address / PAGE * PAGE;
  require(mprotect((void *)first, page_above(address + size) - first, protection) == 0,
          "stand-in: protecting memory");
}
