#include "arena.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

// Touching all of a huge block would only cost time.
enum { PAGE = 4096, GARBAGE = 0xa5, MOST_GARBAGE = 4 << 20 };

typedef struct node {
  core_block block;
  struct node *next;
} node;

static node *live;                 // newest first
static const core_device *running; // the device whose kernel runs now

static const char *const kind_names[] = {"device", "global", "pinned", "managed", "registered"};

const char *memory_kind_name(const core_block *block) {
  return block ? kind_names[block->kind] : "host";
}

static void account(const char *event, const core_block *block, int change) {
  if (block->kind == CORE_GLOBAL) return;
  core_count(memory_kind_name(block), change);
  core_trace(event, "\"kind\":\"%s\",\"device\":\"%s\",\"address\":%zu,\"size\":%zu",
             memory_kind_name(block), block->device ? block->device->name : "", block->address,
             block->size);
}

// What was last found on each page, since LLVM's runtime keeps thousands of blocks.
enum { GUESSES = 65521 };
static core_block *guesses[GUESSES];

static core_block **guess_for(uintptr_t address) { return &guesses[address / PAGE % GUESSES]; }

static void forget_guesses(const core_block *block) {
  for (size_t page = 0; page <= block->size / PAGE + 1 && page < GUESSES; page++)
    *guess_for(block->address + page * PAGE) = NULL;
}

static core_block *add(core_block block) {
  node *added = malloc(sizeof *added);
  if (!added) abort();
  *added = (node){block, live};
  live = added;
  forget_guesses(&block);
  account("allocate", &block, 1);
  return &added->block;
}

core_block *core_allocate(core_device *device, core_memory_kind kind, size_t size,
                          size_t alignment) {
  if (size > (kind == CORE_DEVICE ? device->capacity - device->used : (size_t)1 << 36)) return NULL;
  if (kind == CORE_DEVICE) device->used += size;
  size_t padded = (size + alignment - 1) / alignment * alignment;
  uintptr_t address = arena_take(padded) + (PAGE - padded % PAGE) % PAGE;
  arena_protect(address, size, PROT_READ | PROT_WRITE);
  memset((void *)address, GARBAGE, size < MOST_GARBAGE ? size : MOST_GARBAGE);
  if (kind == CORE_DEVICE && !running) arena_protect(address, size, PROT_NONE);
  return add((core_block){.address = address, .size = size, .kind = kind, .device = device});
}

core_block *core_register(core_device *device, uintptr_t address, size_t size) {
  return add(
      (core_block){.address = address, .size = size, .kind = CORE_REGISTERED, .device = device});
}

core_block *memory_add_global(core_device *device, uintptr_t address, size_t size,
                              const char *name) {
  return add((core_block){
      .address = address, .size = size, .kind = CORE_GLOBAL, .device = device, .name = name});
}

void core_release(core_block *block) {
  node **link = &live;
  while (&(*link)->block != block) link = &(*link)->next;
  node *removed = *link;
  *link = removed->next;
  forget_guesses(block);
  account("release", block, -1);
  if (block->kind == CORE_DEVICE) block->device->used -= block->size;
  if (block->kind != CORE_GLOBAL && block->kind != CORE_REGISTERED && block->size)
    arena_discard(block->address, block->size);
  free(removed);
}

static bool holds(const core_block *block, uintptr_t address, size_t size) {
  size_t offset = address - block->address;
  return offset < block->size && size <= block->size - offset;
}

core_block *core_find(uintptr_t address, size_t size) {
  core_block *guess = *guess_for(address);
  if (guess && holds(guess, address, size)) return guess;
  for (node *at = live; at; at = at->next)
    if (holds(&at->block, address, size)) return *guess_for(address) = &at->block;
  return NULL;
}

core_block *core_find_overlap(uintptr_t address, size_t size) {
  for (node *at = live; at; at = at->next)
    if (address < at->block.address + at->block.size && address + size > at->block.address)
      return &at->block;
  return NULL;
}

bool core_is_ordinary(uintptr_t address, size_t size) {
  return address && !arena_overlaps(address, size);
}

const char *core_why_not_found(uintptr_t address, size_t size) {
  if (core_find_overlap(address, size)) return "past the end of an allocation";
  return arena_overlaps(address, size) ? "freed memory" : "memory that the driver does not know";
}

void memory_open_to(const core_device *device) {
  const core_device *user = device ? device : running;
  for (node *at = live; at; at = at->next) {
    const core_block *block = &at->block;
    if (block->kind == CORE_DEVICE && (block->device == user || block->device->bit & user->peers))
      arena_protect(block->address, block->size, device ? PROT_READ | PROT_WRITE : PROT_NONE);
  }
  running = device;
}

void memory_expose(const core_block *block, uintptr_t address, size_t size, bool is_open) {
  if (block && (block->kind == CORE_DEVICE || block->kind == CORE_GLOBAL) && !running)
    arena_protect(address, size, is_open ? PROT_READ | PROT_WRITE : PROT_NONE);
}
