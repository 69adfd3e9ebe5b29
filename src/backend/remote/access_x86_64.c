#include "backend/remote/access.h"

#include <string.h>

// As VEX numbers them.
typedef enum { NO_PREFIX, PREFIX_66, PREFIX_F3, PREFIX_F2 } type_prefix;
enum { REX_B = 1, REX_X = 2, REX_W = 8 };

typedef struct {
  unsigned map, opcode, rex;
  type_prefix prefix;
  bool is_short, is_long, has_segment; // 16-bit integers; 32-byte vectors
  bool is_locked;
  const unsigned char *operand; // the ModRM byte
} instruction;

static const unsigned char *read_vex(const unsigned char *code, instruction *found) {
  bool has_three_bytes = *code++ == 0xc4;
  found->map = has_three_bytes ? *code & 0x1fU : 1;
  if (has_three_bytes) {
    found->rex = (~(unsigned)*code >> 5 & (REX_B | REX_X)) | (code[1] & 0x80 ? REX_W : 0);
    code++;
  }
  found->is_long = *code & 4;
  found->prefix = *code & 3U;
  return code + 1;
}

static instruction read_opcode(const unsigned char *code) {
  instruction found = {0};
  for (; *code && strchr("\x66\xf2\xf3\xf0\x2e\x3e\x64\x65", *code); code++) {
    found.is_short |= *code == 0x66;
    found.is_locked |= *code == 0xf0;
    found.has_segment |= *code == 0x64 || *code == 0x65;
    if (*code == 0xf2 || *code == 0xf3) found.prefix = *code == 0xf2 ? PREFIX_F2 : PREFIX_F3;
  }
  if (found.is_short && !found.prefix) found.prefix = PREFIX_66;
  if ((*code & 0xf0) == 0x40) found.rex = *code++;
  if (*code == 0xc4 || *code == 0xc5) {
    code = read_vex(code, &found);
  } else if (*code == 0x0f) {
    found.map = code[1] == 0x38 ? 2 : code[1] == 0x3a ? 3 : 1;
    code += found.map == 1 ? 1 : 2;
  }
  found.opcode = *code;
  found.operand = code + 1;
  return found;
}

static bool is_in(unsigned opcode, const char *opcodes) {
  return opcode && strchr(opcodes, (int)opcode);
}

static size_t long_or_int(const instruction *found) { return found->rex & REX_W ? 8 : 4; }
static size_t vector_width(const instruction *found) { return found->is_long ? 32 : 16; }

static size_t integer_width(const instruction *found) {
  return found->is_short && !(found->rex & REX_W) ? 2 : long_or_int(found);
}

// Each of the following returns 0 for an instruction that it does not know.

static size_t width_in_first_map(const instruction *found) {
  unsigned opcode = found->opcode;
  if (opcode == 0x63) return 4;
  if (opcode == 0x69 || opcode == 0x6b) return integer_width(found);
  if (opcode == 0xff && (*found->operand >> 3 & 7) >= 2) return 8; // call, jump or push
  bool is_known = (opcode < 0x40 && (opcode & 7) < 4) || (opcode >= 0x80 && opcode <= 0x8b) ||
                  is_in(opcode, "\xc0\xc1\xc6\xc7\xd0\xd1\xd2\xd3\xf6\xf7\xfe\xff");
  return !is_known ? 0 : opcode & 1 ? integer_width(found) : 1;
}

static size_t width_of_integers_in_second_map(const instruction *found) {
  unsigned opcode = found->opcode;
  if (is_in(opcode, "\xb0\xb6\xbe\xc0")) return 1;
  if (is_in(opcode, "\xb7\xbf")) return 2;
  bool is_known = (opcode & 0xf0) == 0x40 || is_in(opcode, "\xaf\xb1\xb8\xbc\xbd\xc1");
  return is_known ? integer_width(found) : 0;
}

static size_t width_in_second_map(const instruction *found) {
  unsigned opcode = found->opcode;
  size_t scalar = found->prefix == PREFIX_F3 ? 4 : found->prefix == PREFIX_F2 ? 8 : 0;
  if (opcode == 0x5a) return scalar ? scalar : vector_width(found) / (found->prefix ? 1 : 2);
  if (is_in(opcode, "\x10\x11\x51\x58\x59\x5c\x5d\x5e\x5f\xc2"))
    return scalar ? scalar : vector_width(found);
  if (is_in(opcode, "\x14\x15\x28\x29\x54\x55\x56\x57\x5b\xc6")) return vector_width(found);
  if (is_in(opcode, "\x12\x13\x16\x17\xd6") || (opcode == 0x7e && scalar)) return 8;
  if (is_in(opcode, "\x2a\x6e\x7e")) return long_or_int(found);
  if (is_in(opcode, "\x2c\x2d")) return scalar;
  if (is_in(opcode, "\x2e\x2f")) return found->prefix ? 8 : 4;
  if (is_in(opcode, "\x6f\x70\x7f\x64\x65\x66\x74\x75\x76\xd4\xd5\xdb\xdf\xeb\xef\xf4") ||
      (opcode >= 0xf8 && opcode <= 0xfe))
    return found->prefix ? vector_width(found) : 0;
  return width_of_integers_in_second_map(found);
}

static size_t width_in_third_map(const instruction *found) {
  unsigned opcode = found->opcode, low = opcode & 0xf;
  if (is_in(opcode, "\x18\x58")) return 4; // broadcasts
  if (is_in(opcode, "\x19\x59")) return 8;
  if (opcode >= 0x38 && opcode <= 0x40) return vector_width(found);
  if (opcode < 0x98 || opcode > 0xbf || low < 8) return 0;
  return low & 1 ? long_or_int(found) : vector_width(found); // fused multiply and add
}

// Setting or clearing bits is left out, since that is how bit fields get their first values.
static bool updates(const instruction *found) {
  enum { OR = 1, AND = 4, COMPARE = 7 };
  unsigned opcode = found->opcode, operation;
  if (found->map) return found->map == 1 && is_in(opcode, "\xb0\xb1\xc0\xc1");
  if (opcode >= 0xfe) return (*found->operand >> 3 & 7) < 2;
  if (opcode < 0x40 && !(opcode & 2)) operation = opcode >> 3;
  else if (opcode >= 0x80 && opcode <= 0x83) operation = *found->operand >> 3 & 7;
  else return false;
  return operation != OR && operation != AND && operation != COMPARE;
}

static uintptr_t value_of(unsigned number, bool is_extended, const greg_t *registers) {
  static const uint8_t places[] = {REG_RAX, REG_RCX, REG_RDX, REG_RBX, REG_RSP, REG_RBP,
                                   REG_RSI, REG_RDI, REG_R8,  REG_R9,  REG_R10, REG_R11,
                                   REG_R12, REG_R13, REG_R14, REG_R15};
  return (uintptr_t)registers[places[(number & 7) + (is_extended ? 8 : 0)]];
}

static bool find_address(const instruction *found, const greg_t *registers, lt_access *access) {
  enum { HAS_INDEX = 4, NO_INDEX = 4, NO_BASE = 5 };
  const unsigned char *next = found->operand;
  unsigned mode = *next >> 6, base = *next++ & 7U;
  if (found->has_segment || mode == 3 || (mode == 0 && base == NO_BASE)) return false;
  uintptr_t *address = &access->address;
  if (base == HAS_INDEX) {
    unsigned index = *next >> 3 & 7;
    access->has_index = index != NO_INDEX || (found->rex & REX_X);
    if (access->has_index)
      *address = value_of(index, found->rex & REX_X, registers) << (*next >> 6);
    access->numbers[1] = index + (found->rex & REX_X ? 8 : 0);
    access->pointers[1] = *next >> 6 ? 0 : *address;
    base = *next++ & 7U;
  }
  bool has_base = mode != 0 || base != NO_BASE;
  int32_t displacement = 0;
  access->numbers[0] = base + (found->rex & REX_B ? 8 : 0);
  if (has_base) *address += access->pointers[0] = value_of(base, found->rex & REX_B, registers);
  if (mode == 1) displacement = *next < 0x80 ? *next : *next - 0x100;
  else if (mode == 2 || !has_base) memcpy(&displacement, next, sizeof displacement);
  *address += (uintptr_t)(intptr_t)displacement;
  return true;
}

lt_access lt_access_decode(const unsigned char *code, const greg_t *registers) {
  instruction found = read_opcode(code);
  lt_access access = {.width = found.map == 0   ? width_in_first_map(&found)
                               : found.map == 1 ? width_in_second_map(&found)
                               : found.map == 2 ? width_in_third_map(&found)
                                                : 0};
  if (!access.width) return (lt_access){.width = 1};
  access.updates = updates(&found);
  access.is_locked = found.is_locked || (!found.map && is_in(found.opcode, "\x86\x87"));
  access.has_address = find_address(&found, registers, &access);
  if (!found.has_segment && *found.operand < 0xc0)
    access.operand_at = (size_t)(found.operand - code);
  access.calls = !found.map && found.opcode == 0xff && (*found.operand >> 4 & 3) == 1;
  return access;
}
