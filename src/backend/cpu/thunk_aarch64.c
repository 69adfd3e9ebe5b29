#include "backend/cpu/thunk.h"

#include "backend/cpu/device.h"

// No function gets an argument in x16 or x17.
enum { X16 = 16, X17 = 17 };

const char lt_cpu_thunk_meets_breakpoint[] =
    "a debugger has a breakpoint at its start; set that once main has begun";

typedef struct {
  unsigned char *next;
  uintptr_t address;
} writer;

static void put(writer *code, uint32_t instruction) {
  memcpy(code->next, &instruction, sizeof instruction);
  code->next += sizeof instruction;
  code->address += sizeof instruction;
}

static void put_constant(writer *code, uint32_t target, uint64_t value, uint32_t halfwords) {
  for (uint32_t i = 0; i < halfwords; i++) // movz, and then movk
    put(code, (i ? 0xf2800000 : 0xd2800000) | i << 21 | (uint32_t)(value >> 16 * i & 0xffff) << 5 |
                  target);
}

static void put_jump(writer *code, uintptr_t target) {
  put(code, 0x14000000 | (uint32_t)((target - code->address) >> 2 & 0x3ffffff));
}

// Falls through for the host.
static void put_choice(writer *code, uint32_t number) {
  enum { EACH = 4 }; // instructions
  const uint64_t offsets[] = {(uintptr_t)&lt_cpu_self.detour_targets -
                                  (uintptr_t)__builtin_thread_pointer(),
                              number * sizeof(uintptr_t)};
  put(code, 0xd53bd040 | X16); // mrs x16, tpidr_el0
  for (uint32_t i = 0; i < LT_COUNT_OF(offsets); i++) {
    put_constant(code, X17, offsets[i], 2);
    put(code, 0xf8606800 | X17 << 16 | X16 << 5 | X16);      // ldr x16, [x16, x17]
    put(code, 0xb4000000 | (EACH * (1 - i) + 2) << 5 | X16); // cbz x16, past the next
  }
  put(code, 0xd61f0000 | X16 << 5); // br x16
}

void lt_cpu_thunk_for_slot(lt_cpu_thunk thunk, uintptr_t original, unsigned char *code) {
  writer out = {code, thunk.address};
  put_choice(&out, thunk.number);
  put_constant(&out, X16, original, 4);
  put(&out, 0xd61f0000 | X16 << 5);
}

static uint64_t signed_field(uint32_t instruction, int low, int width) {
  uint64_t sign = (uint64_t)1 << (width - 1);
  return ((instruction >> low & (2 * sign - 1)) ^ sign) - sign;
}

// It leads to a jump that follows the one back to the function.
static void put_condition(writer *code, uint32_t instruction, int width, uintptr_t address) {
  put(code, (instruction & ~(((1U << width) - 1) << 5)) | 2 << 5);
  put_jump(code, address + sizeof instruction);
  put_jump(code, address + 4 * signed_field(instruction, 5, width));
}

static bool move(writer *code, uint32_t instruction, uintptr_t address) {
  if ((instruction & 0x1f000000) == 0x10000000) { // adr and adrp
    uint64_t distance = signed_field(instruction, 5, 19) * 4 + (instruction >> 29 & 3);
    put_constant(code, instruction & 31,
                 instruction >> 31 ? (address & ~(uintptr_t)0xfff) + (distance << 12)
                                   : address + distance,
                 4);
  } else if ((instruction & 0xfc000000) == 0x14000000) { // b
    put_constant(code, X16, address + 4 * signed_field(instruction, 0, 26), 4);
    put(code, 0xd61f0000 | X16 << 5);
  } else if ((instruction & 0x7c000000) == 0x34000000) { // cbz, cbnz, tbz and tbnz
    put_condition(code, instruction, instruction & 1 << 25 ? 14 : 19, address);
  } else if ((instruction & 0x3b000000) == 0x18000000 || (instruction & 0xfc000000) == 0x94000000) {
    return false; // a load of a literal, or bl
  } else {
    put(code, instruction);
  }
  return true;
}

const char *lt_cpu_thunk_for_function(lt_cpu_thunk thunk, lt_bytes function, unsigned char *code,
                                      lt_cpu_patch *patch, lt_cpu_patch *relay) {
  (void)relay; // every function has room for a jump
  writer out = {code, thunk.address};
  uint32_t first = 0;
  size_t at = 0;
  if (lt_bytes_read(function, at, &first, sizeof first) && (first & 0xffffff3f) == 0xd503241f)
    at += sizeof first; // bti stays first
  uintptr_t address = (uintptr_t)function.at + at;
  put_choice(&out, thunk.number);
  if (!lt_bytes_read(function, at, &first, sizeof first) || !move(&out, first, address))
    return "its first instruction cannot be moved; compile it with -fpatchable-function-entry=1";
  if ((first & 0xffe0001f) == 0xd4200000) return lt_cpu_thunk_meets_breakpoint;
  put_jump(&out, address + sizeof first);
  *patch = (lt_cpu_patch){.address = address, .size = sizeof first};
  put_jump(&(writer){patch->bytes, address}, thunk.address);
  return NULL;
}

// A function whose first instruction cannot be moved refers to something outside itself.
bool lt_cpu_code_is_alike(lt_bytes first, lt_bytes second) {
  (void)first, (void)second;
  return false;
}
