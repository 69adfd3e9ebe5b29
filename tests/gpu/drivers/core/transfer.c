#include "arena.h"

#include <stdio.h>
#include <string.h>

typedef struct {
  uintptr_t address;
  size_t size;
  const core_block *block; // null for ordinary memory
} side;

static side locate(uintptr_t address, size_t size) {
  return (side){address, size, core_find(address, size)};
}

static bool is_usable(side checked, const char *use) {
  if (checked.block || core_is_ordinary(checked.address, checked.size)) return true;
  core_reject("%s %s", use, core_why_not_found(checked.address, checked.size));
  return false;
}

static void expose(side range, bool is_open) {
  memory_expose(range.block, range.address, range.size, is_open);
}

static const char *describe(side range, char text[static 512]) {
  const core_block *block = range.block;
  snprintf(text, 512, "{\"kind\":\"%s\",\"device\":\"%s\",\"name\":\"%s\",\"address\":%zu}",
           memory_kind_name(block), block && block->device ? block->device->name : "",
           block && block->name ? block->name : "", range.address);
  return text;
}

bool core_copy(const core_transfer *transfer) {
  size_t size = transfer->size, rows = transfer->rows ? transfer->rows : 1;
  if (!size) return true;
  side to = locate(transfer->to, (rows - 1) * transfer->to_step + size);
  side from = locate(transfer->from, (rows - 1) * transfer->from_step + size);
  if (!is_usable(to, "a copy writes") || !is_usable(from, "a copy reads")) return false;
  expose(to, true);
  expose(from, true);
  for (size_t row = 0; row < rows; row++)
    memmove((void *)(to.address + row * transfer->to_step),
            (const void *)(from.address + row * transfer->from_step), size);
  expose(to, false);
  expose(from, false);
  char to_text[512], from_text[512];
  core_trace("copy", "\"to\":%s,\"from\":%s,\"size\":%zu,\"rows\":%zu", describe(to, to_text),
             describe(from, from_text), size, rows);
  return true;
}

bool core_fill(uintptr_t address, size_t size, const void *pattern, size_t pattern_size) {
  if (!size) return true;
  side to = locate(address, size);
  if (!is_usable(to, "a fill writes")) return false;
  expose(to, true);
  for (size_t i = 0; i < size; i++)
    ((char *)address)[i] = ((const char *)pattern)[i % pattern_size];
  expose(to, false);
  char text[512];
  core_trace("fill", "\"to\":%s,\"size\":%zu", describe(to, text), size);
  return true;
}

static bool move_quietly(side known, void *to, const void *from) {
  if (!known.block) return false;
  expose(known, true);
  memcpy(to, from, known.size);
  expose(known, false);
  return true;
}

bool core_read(void *to, uintptr_t from, size_t size) {
  return move_quietly(locate(from, size), to, (const void *)from);
}

bool core_write(uintptr_t to, const void *from, size_t size) {
  return move_quietly(locate(to, size), (void *)to, from);
}
