// The memory of a team and of its threads, and the check of all other addresses that code uses.
#include "lane.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#ifndef MAP_32BIT
#define MAP_32BIT 0
#endif

enum { PAGE = 4096, MOST_PARAMETERS = 32 << 10, MOST_DYNAMIC_SHARED = 256 << 10 };
enum { STACK = 512 << 10, CACHE_LINE = 64 }; // NVIDIA allows a thread no more

static struct {
  char parameters[MOST_PARAMETERS], packet[PAGE];
  char static_shared[MOST_STATIC_SHARED], dynamic_shared[MOST_DYNAMIC_SHARED];
  struct {
    char guard[PAGE], room[STACK];
  } stacks[MOST_THREADS];
} *low;

static size_t open_dynamic_shared;
static uint32_t open_stacks;
static address_range last_found;

static void require(bool succeeded) {
  if (succeeded) return;
  perror("stand-in: making room for a team");
  abort();
}

static void protect(void *start, size_t size, bool is_open) {
  require(mprotect(start, size, is_open ? PROT_READ | PROT_WRITE : PROT_NONE) == 0);
}

uintptr_t simulated_shared_memory(void) {
  if (!low) {
    low = mmap(NULL, sizeof *low, PROT_NONE,
               MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_32BIT, -1, 0);
    require(low != MAP_FAILED);
    protect(low, (size_t)(low->dynamic_shared - (char *)low), true);
  }
  return (uintptr_t)low->static_shared;
}

void prepare_memory(const simulated_launch *launch) {
  simulated_shared_memory();
  size_t dynamic = (launch->dynamic_shared + PAGE - 1) / PAGE * PAGE;
  uint32_t threads = launch->threads[0] * launch->threads[1] * launch->threads[2];
  require(dynamic <= MOST_DYNAMIC_SHARED && threads <= MOST_THREADS &&
          launch->parameters_size <= MOST_PARAMETERS);
  if (dynamic != open_dynamic_shared) {
    protect(low->dynamic_shared, MOST_DYNAMIC_SHARED, false);
    protect(low->dynamic_shared, open_dynamic_shared = dynamic, true);
  }
  for (; open_stacks < threads; open_stacks++) protect(low->stacks[open_stacks].room, STACK, true);
  if (launch->parameters_size) memcpy(low->parameters, launch->parameters, launch->parameters_size);
  if (launch->packet) memcpy(low->packet, launch->packet, PACKET_SIZE);
  last_found = (address_range){0};
}

const void *own_parameters(void) { return low->parameters; }
const void *own_packet(void) { return low->packet; }

// Staggered, or all the tops would compete for one set of the cache.
void *stack_top(uint32_t thread) {
  return low->stacks[thread].room + STACK - (size_t)thread * 5 % 32 * CACHE_LINE;
}

void spoil_shared_memory(void) {
  memset(low->static_shared, GARBAGE, now.launch->static_shared);
  memset(low->dynamic_shared, GARBAGE, open_dynamic_shared);
}

bool overran_shared_memory(void) {
  for (size_t i = now.launch->dynamic_shared; i < open_dynamic_shared; i++)
    if ((unsigned char)low->dynamic_shared[i] != GARBAGE) return true;
  return false;
}

bool is_shared(uintptr_t address) {
  return address >= (uintptr_t)low->static_shared && address < (uintptr_t)low->stacks;
}

bool is_private(uintptr_t address) { return address - (uintptr_t)low->stacks < sizeof low->stacks; }

static bool holds(address_range range, uintptr_t address) {
  return address >= range.start && address < range.end;
}

static void find(void *address) { last_found = now.launch->driver->find((uintptr_t)address); }

void check_read(uintptr_t address) {
  if (holds(now.launch->reachable, address) || address - (uintptr_t)low < sizeof *low ||
      holds(last_found, address))
    return;
  call_on_host(find, (void *)address);
  if (!holds(last_found, address))
    stop_launch(MEMORY_FAULT, "an access to memory that the device cannot reach", "", address);
}

static void check_write(uintptr_t address) {
  check_read(address);
  now.progress += !is_private(address);
}

static void check_range(uintptr_t address, size_t size) {
  if (size) check_read(address), check_read(address + size - 1);
}

// The C library's may be a sanitizer's.
static void *move(char *to, const char *from, size_t size) {
  if (to < from)
    for (size_t i = 0; i < size; i++) to[i] = from[i];
  else
    while (size--) to[size] = from[size];
  return to;
}

static void *fill(char *to, int byte, size_t size) {
  while (size--) to[size] = (char)byte;
  return to;
}

const import memory_imports[] = {IMPORT("gpu.read", check_read),
                                 IMPORT("gpu.write", check_write),
                                 IMPORT("gpu.reach", check_range),
                                 IMPORT("memcpy", move),
                                 IMPORT("memmove", move),
                                 IMPORT("memset", fill),
                                 {0}};
