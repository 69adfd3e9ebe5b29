// The compiler writes `mov w0, #BITS` and then a call or a jump. Unoptimized, the constant goes by
// way of another register, and with a frame an `ldp` may come between.
#include "binary/calls.h"

enum { WORD = 4, LONGEST_LEAD = 3 };

static uint32_t word_at(const lt_space *space, uint64_t address) {
  uint32_t word = 0;
  return lt_bytes_read(lt_space_from(space, address), 0, &word, sizeof word) ? word : 0;
}

static bool is_branch(uint32_t word) { return (word & 0x7c000000) == 0x14000000; } // b or bl

static uint64_t extend_sign(uint64_t value, unsigned bits) {
  uint64_t sign = (uint64_t)1 << (bits - 1);
  return ((value & (2 * sign - 1)) ^ sign) - sign;
}

static uint64_t read_site(const lt_space *space, uint64_t branch) {
  uint32_t wanted = 0; // the register
  if (!is_branch(word_at(space, branch))) return 0;
  for (uint64_t lead = 1; lead <= LONGEST_LEAD; lead++) {
    uint32_t word = word_at(space, branch - lead * WORD);
    if ((word & 0x7fffe01f) == (0x52800000 | wanted)) return word >> 5 & 0xff;  // movz
    if ((word & 0x7fe0ffff) == (0x2a0003e0 | wanted)) wanted = word >> 16 & 31; // mov
  }
  return 0;
}

// An entry of the PLT starts with `adrp x16, PAGE` and `ldr x17, [x16, #OFFSET]`, or `bti c` first.
static uint64_t slot_of_stub(const lt_space *space, uint64_t stub) {
  if (word_at(space, stub) == 0xd503245f) stub += WORD;
  uint32_t page = word_at(space, stub), load = word_at(space, stub + WORD);
  if ((page & 0x9f00001f) != 0x90000010 || (load & 0xffc003ff) != 0xf9400211) return 0;
  uint64_t pages = extend_sign((page >> 5) << 2 | (page >> 29 & 3), 21);
  return ((stub >> 12) + pages) * 4096 + (uint64_t)(load >> 10 & 0xfff) * 8;
}

static uint64_t search(const lt_space *space, lt_bytes code, uint64_t address,
                       lt_call_slots slots) {
  uint64_t bits = 0;
  uint32_t word;
  for (size_t at = -address % WORD; lt_bytes_read(code, at, &word, sizeof word); at += WORD) {
    uint64_t target = address + at + extend_sign(word, 26) * WORD;
    if (is_branch(word) && lt_call_slots_have(slots, slot_of_stub(space, target)))
      bits |= read_site(space, address + at);
  }
  return bits;
}

const lt_call_sites lt_arm_call_sites = {read_site, search};
