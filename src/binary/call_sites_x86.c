#include "binary/calls.h"
#include "image/x86.h"

// The compiler writes `mov $BITS,%edi`, perhaps a `pop`, and then a call or a jump.
enum { MOVE_TO_EDI = 0xbf, MOVE_SIZE = 5, LONGEST_LEAD = MOVE_SIZE + 3 };

typedef struct {
  uint8_t bits;
  size_t operand; // where the branch's 32-bit displacement is
  bool is_indirect;
} call_site;

static bool decode_site(lt_bytes code, call_site *site) {
  unsigned char bytes[LONGEST_LEAD];
  if (!lt_bytes_read(code, 0, bytes, sizeof bytes) || bytes[0] != MOVE_TO_EDI || bytes[2] ||
      bytes[3] || bytes[4])
    return false;
  bool pops = bytes[MOVE_SIZE] >= 0x58 && bytes[MOVE_SIZE] <= 0x5e;
  size_t branch = MOVE_SIZE + (size_t)pops;
  bool is_direct = bytes[branch] == 0xe8 || bytes[branch] == 0xe9;
  *site = (call_site){bytes[1], branch + (is_direct ? 1 : 2), !is_direct};
  return is_direct ||
         (bytes[branch] == 0xff && (bytes[branch + 1] == 0x15 || bytes[branch + 1] == 0x25));
}

static uint64_t follow(const lt_space *space, uint64_t operand) {
  int32_t displacement;
  if (!lt_elf_read(&space->elf, operand, &displacement, sizeof displacement)) return 0;
  return operand + sizeof displacement + (uint64_t)(int64_t)displacement;
}

static uint64_t search(const lt_space *space, lt_bytes code, uint64_t address,
                       lt_call_slots slots) {
  uint64_t bits = 0;
  for (size_t at = 0; at < code.size; at++) {
    call_site site;
    if (code.at[at] != MOVE_TO_EDI || !decode_site(lt_bytes_from(code, at), &site)) continue;
    uint64_t target = follow(space, address + at + site.operand);
    if (lt_call_slots_have(slots,
                           site.is_indirect ? target : lt_x86_slot_of_stub(&space->elf, target)))
      bits |= site.bits;
  }
  return bits;
}

static uint64_t read_site(const lt_space *space, uint64_t operand) {
  uint64_t bits = 0;
  for (size_t lead = MOVE_SIZE + 1; lead <= LONGEST_LEAD; lead++) {
    call_site site;
    if (decode_site(lt_space_from(space, operand - lead), &site) && site.operand == lead)
      bits |= site.bits;
  }
  return bits;
}

const lt_call_sites lt_x86_call_sites = {read_site, search};
