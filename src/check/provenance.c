#include "check/provenance.h"

enum { ADD = 0x01, STORE = 0x89, LEA = 0x8d, ESCAPE = 0x0f, CALL = 0xe8 };
enum { LEA_SIZE = 7, REACH = 2048, NEARBY = 32, LOOP_ALIGNMENT = 16, NO_REGISTER = 16 };

// Positions count bytes back from the instruction.
typedef struct {
  const unsigned char *end;
  size_t size;
  uintptr_t instruction;
} window;

// Each of these takes what may be an instruction on 64 bits, with its ModRM byte at `code[at]`.

static bool is_wide(const unsigned char *code) { return (code[0] & 0xf8) == 0x48; }

static unsigned named_by(const unsigned char *code, size_t at) {
  return (code[at] >> 3 & 7U) | (code[0] & 4U) << 1;
}

static unsigned other_of(const unsigned char *code, size_t at) {
  return code[at] >= 0xc0 ? (code[at] & 7U) | (code[0] & 1U) << 3 : NO_REGISTER;
}

// Adding or subtracting a constant does not count.
static bool sets(const unsigned char *code, size_t size, unsigned number) {
  if (code[0] == CALL) return number == 0;
  if (!is_wide(code)) return false;
  if (code[1] == ESCAPE) // conditional moves, products and moves from vectors
    return size > 3 && (code[2] == 0x7e ? other_of(code, 3) : named_by(code, 3)) == number &&
           ((code[2] & 0xf0) == 0x40 || code[2] == 0x7e || code[2] == 0xaf);
  if (code[1] == ADD || code[1] == STORE) return other_of(code, 2) == number;
  return code[1] && strchr("\x03\x63\x69\x6b\x87\x8b\x8d", code[1]) && named_by(code, 2) == number;
}

// What an instruction there loads with "lea ADDRESS(%rip)", or 0.
static uintptr_t address_taken(window in, size_t back) {
  if (back < LEA_SIZE || back > in.size) return 0;
  const unsigned char *code = in.end - back;
  if (!is_wide(code) || code[1] != LEA || (code[2] & 0xc7) != 5) return 0;
  int32_t displacement;
  memcpy(&displacement, code + 3, sizeof displacement);
  return in.instruction - back + LEA_SIZE + (uintptr_t)(intptr_t)displacement;
}

// 0 if there is none.
static size_t find_setter(window in, size_t after, unsigned number) {
  for (size_t back = after + 3; back <= in.size; back++)
    if (sets(in.end - back, back, number)) return back;
  return 0;
}

// A branch may join just after the address is taken, or a loop that swaps two pointers start there.
static bool has_rival(window in, size_t root, lt_range rival) {
  bool may_start_loop = (in.instruction - root + LEA_SIZE) % LOOP_ALIGNMENT == 0;
  for (size_t back = root + LEA_SIZE; back <= root + NEARBY; back++)
    if (address_taken(in, back) - rival.address < rival.size &&
        (may_start_loop || named_by(in.end - back, 2) == named_by(in.end - root, 2)))
      return true;
  return false;
}

// The position of the root that the setter adds an index to, just before it; or 0.
static size_t find_root(window in, size_t setter, unsigned number) {
  enum { HAS_INDEX = 4, LONGEST_SCALING = 7 };
  const unsigned char *code = in.end - setter;
  size_t gap = LONGEST_SCALING;
  if (code[1] == LEA && setter > 3 && (code[2] & 7) == HAS_INDEX && code[2] < 0xc0) {
    if (code[2] < 0x40 && (code[3] & 7) == 5) return 0; // it has no base
    number = (code[3] & 7U) | (code[0] & 1U) << 3;
    gap = 0;
  } else if (code[1] != ADD) {
    return 0;
  }
  size_t root = find_setter(in, setter, number);
  return root && root <= setter + LEA_SIZE + gap ? root : 0;
}

lt_provenance lt_provenance_of(lt_bytes code, uintptr_t instruction, unsigned number,
                               lt_range rival) {
  window in = {code.at + code.size, LT_MIN(code.size, REACH), instruction};
  size_t setter = find_setter(in, 0, number);
  size_t root = !setter || address_taken(in, setter) ? setter : find_root(in, setter, number);
  uintptr_t address = address_taken(in, root);
  if (!address || has_rival(in, root, rival)) return (lt_provenance){0};
  return (lt_provenance){address, root != setter};
}
