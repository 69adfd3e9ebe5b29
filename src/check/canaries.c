#include "check/canaries.h"

enum { CANARY = 0xcb, LONGEST_CANARY = 256 };

static void find_canaries(const lt_check_block *block, lt_range sides[2]) {
  lt_range room = block->shadow ? lt_pages_around(block->begin, block->end) : block->slot;
  size_t before = LT_MIN(block->begin - room.address, LONGEST_CANARY);
  sides[0] = (lt_range){block->end, LT_MIN(room.address + room.size - block->end, LONGEST_CANARY)};
  sides[1] = (lt_range){block->begin - before, before};
}

void lt_canaries_set(const lt_checked_device *device, const lt_check_block *block) {
  lt_range sides[2];
  find_canaries(block, sides);
  for (size_t i = 0; i < LT_COUNT_OF(sides); i++)
    memset(lt_check_window(device, sides[i].address), CANARY, sides[i].size);
}

uintptr_t lt_canaries_check(const lt_checked_device *device, const lt_check_block *block) {
  lt_range sides[2];
  find_canaries(block, sides);
  for (size_t i = 0; i < LT_COUNT_OF(sides); i++) {
    const unsigned char *bytes = lt_check_window(device, sides[i].address);
    if (!sides[i].size || (*bytes == CANARY && memcmp(bytes, bytes + 1, sides[i].size - 1) == 0))
      continue;
    size_t at = 0;
    while (at + 1 < sides[i].size && bytes[at] == CANARY) at++;
    lt_canaries_set(device, block);
    return sides[i].address + at;
  }
  return 0;
}
