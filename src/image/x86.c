#include "image/x86.h"

enum { LONGEST = 15, REX_B = 1, REX_X = 2, REX_R = 4, REX_W = 8 };

// What follows each opcode:
//   .  nothing           m  ModRM            x  not an instruction
//   b  a byte            B  ModRM and b      j  a branch of a byte
//   z  2 or 4 bytes      Z  ModRM and z      J  a branch of 4 bytes
//   w  2 bytes           t  ModRM, and b for `test`
//   v  2, 4 or 8 bytes   T  ModRM, and z for `test`
//   o  8 bytes           e  3 bytes
static const char forms[2][257] = {"mmmmbzxxmmmmbzxx"
                                   "mmmmbzxxmmmmbzxx"
                                   "mmmmbzxxmmmmbzxx"
                                   "mmmmbzxxmmmmbzxx"
                                   "xxxxxxxxxxxxxxxx"
                                   "................"
                                   "xxxmxxxxzZbB...."
                                   "jjjjjjjjjjjjjjjj"
                                   "BZxBmmmmmmmmmmmm"
                                   "..........x....."
                                   "oooo....bz......"
                                   "bbbbbbbbvvvvvvvv"
                                   "BBw.xxBZe.w..bx."
                                   "mmmmxxx.mmmmmmmm"
                                   "jjjjbbbbJJxj...."
                                   "x.xx..tT......mm",

                                   "mmmmx.....x.xm.B"
                                   "mmmmmmmmmmmmmmmm"
                                   "mmmmxxxxmmmmmmmm"
                                   "......x.xxxxxxxx"
                                   "mmmmmmmmmmmmmmmm"
                                   "mmmmmmmmmmmmmmmm"
                                   "mmmmmmmmmmmmmmmm"
                                   "BBBBmmm.mmmmmmmm"
                                   "JJJJJJJJJJJJJJJJ"
                                   "mmmmmmmmmmmmmmmm"
                                   "...mBmxx...mBmmm"
                                   "mmmmmmmmmmBmmmmm"
                                   "mmBmBBBm........"
                                   "mmmmmmmmmmmmmmmm"
                                   "mmmmmmmmmmmmmmmm"
                                   "mmmmmmmmmmmmmmmm"};

typedef struct {
  unsigned char bytes[2 * LONGEST]; // padded with zeros, so that only the length needs a check
  uint8_t at, rex;
  bool is_16_bit, has_f2, is_vex;
} reader;

static void read_prefixes(reader *code) {
  static const char legacy[] = "\x26\x2e\x36\x3e\x64\x65\x66\x67\xf0\xf2\xf3";
  for (; code->at < (uint8_t)LONGEST; code->at++) {
    unsigned char byte = code->bytes[code->at];
    bool is_rex = byte >> 4 == 4;
    if (!is_rex && !memchr(legacy, byte, sizeof legacy - 1)) return;
    code->rex = is_rex ? byte : 0;
    code->is_16_bit |= byte == 0x66;
    code->has_f2 |= byte == 0xf2;
  }
}

// VEX and EVEX hold the map, and REX's bits and a register inverted.
static void read_map(reader *code, lt_x86_instruction *instruction) {
  const unsigned char *bytes = code->bytes + code->at;
  if (bytes[0] == 0x0f) {
    instruction->map = bytes[1] == 0x38 ? 2 : bytes[1] == 0x3a ? 3 : 1;
    code->at = (uint8_t)(code->at + 1 + (instruction->map > 1));
    return;
  }
  int size = bytes[0] == 0xc5 ? 2 : bytes[0] == 0xc4 ? 3 : bytes[0] == 0x62 ? 4 : 0;
  if (!size) return;
  code->is_vex = true;
  code->rex = (uint8_t)((bytes[1] ^ 0xff) >> 5 & (size == 2 ? REX_R : 7));
  instruction->map = size == 2 ? 1 : bytes[1] & 7;
  instruction->vector = (bytes[size == 2 ? 1 : 2] ^ 0xff) >> 3 & 15;
  code->at = (uint8_t)(code->at + size);
}

static char form_of(const reader *code, const lt_x86_instruction *instruction) {
  uint8_t map = instruction->map;
  if (code->is_vex && (map == 0 || map == 4 || map == 7)) return 'x';
  if (map > 1) return map == 3 ? 'B' : 'm';
  if (lt_x86_is(instruction, 0x8f) && (code->bytes[code->at] & 0x38)) return 'x'; // AMD's XOP
  return forms[map][instruction->opcode];
}

static int32_t read_number(reader *code, uint8_t size) {
  int32_t number =
      code->bytes[code->at] < 0x80 ? code->bytes[code->at] : code->bytes[code->at] - 256;
  if (size == sizeof number) memcpy(&number, code->bytes + code->at, sizeof number);
  code->at = (uint8_t)(code->at + size);
  return size ? number : 0;
}

static void read_operands(reader *code, lt_x86_instruction *instruction) {
  instruction->modrm_at = code->at;
  int modrm = code->bytes[code->at++], mode = modrm >> 6, low = modrm & 7;
  int high = code->rex & REX_B ? 8 : 0;
  instruction->reg = (modrm >> 3 & 7) + (code->rex & REX_R ? 8 : 0);
  if (mode == 3) {
    instruction->rm = low + high;
    return;
  }
  instruction->is_rip_relative = mode == 0 && low == 5;
  if (low == 4) {
    int sib = code->bytes[code->at++], index = (sib >> 3 & 7) + (code->rex & REX_X ? 8 : 0);
    if (index != 4) instruction->index = index;
    low = sib & 7;
  }
  bool has_base = mode != 0 || low != 5;
  if (has_base) instruction->base = low + high;
  instruction->displacement = read_number(code, mode == 1 ? 1 : mode == 2 || !has_base ? 4 : 0);
}

static int immediate_size(const reader *code, const lt_x86_instruction *instruction, char form) {
  int operand = code->is_16_bit && !(code->rex & REX_W) ? 2 : 4;
  bool is_test = instruction->reg % 8 < 2;
  switch (form) {
  case 'b':
  case 'B': return 1;
  case 'w': return 2;
  case 'e': return 3;
  case 'o': return 8;
  case 'z':
  case 'Z': return operand;
  case 'v': return code->rex & REX_W ? 8 : operand;
  case 't': return is_test;
  case 'T': return is_test ? operand : 0;
  default: // AMD's extrq and insertq have two bytes
    return instruction->map == 1 && instruction->opcode == 0x78 && !code->is_vex &&
                   (code->is_16_bit || code->has_f2)
               ? 2
               : 0;
  }
}

bool lt_x86_decode(lt_bytes bytes, lt_x86_instruction *instruction) {
  enum { NONE = LT_X86_NO_REGISTER };
  reader code = {0};
  lt_x86_instruction found = {.reg = NONE, .rm = NONE, .base = NONE, .index = NONE, .vector = NONE};
  size_t size = LT_MIN(bytes.size, LONGEST);
  if (!lt_bytes_read(bytes, 0, code.bytes, size)) return false;
  read_prefixes(&code);
  read_map(&code, &found);
  found.opcode_at = code.at;
  found.opcode = code.bytes[code.at++];
  char form = form_of(&code, &found);
  if (form == 'x') return false;
  if (strchr("mBZtT", form)) read_operands(&code, &found);
  found.is_branch = form == 'j' || form == 'J';
  if (found.is_branch) found.displacement = read_number(&code, form == 'j' ? 1 : 4);
  found.length = (uint8_t)(code.at + immediate_size(&code, &found, form));
  if (found.length > size) return false;
  *instruction = found;
  return true;
}

void lt_x86_track(const lt_x86_instruction *instruction, const unsigned char *code,
                  uint64_t address, uint64_t registers[16]) {
  enum { STORE = 0x89, LOAD = 0x8b, LEA = 0x8d, SET = 0xb8, SET_WIDE = 0xc7 };
  int reg = instruction->reg, rm = instruction->rm;
  bool has_registers = rm != LT_X86_NO_REGISTER;
  size_t after = instruction->opcode_at + 1U;
  if (lt_x86_is(instruction, LEA)) {
    registers[reg] = instruction->is_rip_relative ? lt_x86_target(instruction, address) : 0;
  } else if (lt_x86_is(instruction, LOAD)) {
    registers[reg] = has_registers ? registers[rm] : 0;
  } else if (lt_x86_is(instruction, STORE) && has_registers) {
    registers[rm] = registers[reg];
  } else if (!instruction->map && (instruction->opcode / 8 == SET / 8 ||
                                   (instruction->opcode == SET_WIDE && has_registers))) {
    bool is_high = after > 1 && code[after - 2] >> 4 == 4 && (code[after - 2] & REX_B);
    uint64_t *set = &registers[has_registers ? rm : instruction->opcode % 8 + (is_high ? 8 : 0)];
    *set = 0;
    memcpy(set, code + after + has_registers, instruction->length - after - has_registers);
  }
}

// The jump may follow endbr64, mold's `mov $N,%r11d` or `bnd`.
uint64_t lt_x86_slot_of_stub(const lt_elf *elf, uint64_t address) {
  int32_t distance;
  if (lt_bytes_start_with(lt_elf_bytes_at(elf, address, 4), "\xf3\x0f\x1e\xfa")) address += 4;
  if (lt_bytes_start_with(lt_elf_bytes_at(elf, address, 2), "\x41\xbb")) address += 6;
  if (lt_bytes_start_with(lt_elf_bytes_at(elf, address, 1), "\xf2")) address++;
  return lt_bytes_start_with(lt_elf_bytes_at(elf, address, 2), "\xff\x25") &&
                 lt_elf_read(elf, address + 2, &distance, sizeof distance)
             ? address + 2 + sizeof distance + (uint64_t)(int64_t)distance
             : 0;
}

void lt_x86_put(lt_x86_writer *writer, const void *bytes, size_t size) {
  memcpy(writer->next, bytes, size);
  writer->next += size;
  writer->address += size;
}

void lt_x86_put_distance(lt_x86_writer *writer, uint64_t target) {
  uint32_t distance = (uint32_t)(target - writer->address - sizeof distance);
  lt_x86_put(writer, &distance, sizeof distance);
}

void lt_x86_put_jump(lt_x86_writer *writer, uint64_t target) {
  LT_X86_PUT(writer, 0xe9);
  lt_x86_put_distance(writer, target);
}

void lt_x86_put_return_address(lt_x86_writer *writer, uint64_t address) {
  LT_X86_PUT(writer, 0x4c, 0x8d, 0x1d); // lea address(%rip), %r11
  lt_x86_put_distance(writer, address);
  LT_X86_PUT(writer, 0x41, 0x53); // push %r11
}
