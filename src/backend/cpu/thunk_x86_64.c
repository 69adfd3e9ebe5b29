#include "backend/cpu/thunk.h"

#include "backend/cpu/device.h"
#include "image/x86.h"

enum { BREAKPOINT = 0xcc, RSP = 4, SHORT_JUMP_SIZE = 2, SHORT_REACH = 136, LONG_REACH = 4096 };

const char lt_cpu_thunk_meets_breakpoint[] =
    "a debugger has a breakpoint at its start; set that once main has begun";
static const char has_no_room[] =
    "its start has no room for a jump; compile it with -fpatchable-function-entry=5";

static void put_number(lt_x86_writer *code, intptr_t number) {
  lt_x86_put(code, &(int32_t){(int32_t)number}, sizeof(int32_t));
}

// Falls through for the host. No function gets an argument in r11 or the flags.
static void put_choice(lt_x86_writer *code, uint32_t number) {
  uintptr_t thread;
  __asm__("mov %%fs:0, %0" : "=r"(thread));
  const intptr_t offsets[] = {(intptr_t)((uintptr_t)&lt_cpu_self.detour_targets - thread),
                              (intptr_t)(number * sizeof(uintptr_t))};
  unsigned char *exits[LT_COUNT_OF(offsets)];
  LT_X86_PUT(code, 0xf3, 0x0f, 0x1e, 0xfa); // endbr64
  for (size_t i = 0; i < LT_COUNT_OF(offsets); i++) {
    if (i == 0) LT_X86_PUT(code, 0x64, 0x4c, 0x8b, 0x1c, 0x25); // mov %fs:offset, %r11
    else LT_X86_PUT(code, 0x4d, 0x8b, 0x9b);                    // mov offset(%r11), %r11
    put_number(code, offsets[i]);
    LT_X86_PUT(code, 0x4d, 0x85, 0xdb, 0x74, 0); // test %r11, %r11; jz
    exits[i] = code->next;
  }
  LT_X86_PUT(code, 0x41, 0xff, 0xe3); // jmp *%r11
  for (size_t i = 0; i < LT_COUNT_OF(exits); i++)
    exits[i][-1] = (unsigned char)(code->next - exits[i]);
}

void lt_cpu_thunk_for_slot(lt_cpu_thunk thunk, uintptr_t original, unsigned char *code) {
  lt_x86_writer writer = {code, thunk.address};
  put_choice(&writer, thunk.number);
  LT_X86_PUT(&writer, 0xff, 0x25, 0, 0, 0, 0); // jmp *0(%rip)
  lt_x86_put(&writer, &original, sizeof original);
}

static bool decode_at(lt_bytes function, size_t at, lt_x86_instruction *instruction) {
  return at < function.size &&
         lt_x86_decode((lt_bytes){function.at + at, function.size - at}, instruction);
}

static bool is_inside(uint64_t offset, size_t size) { return offset > 0 && offset < size; }

// A small function may start with a loop. Its end is unknown, but such a loop is short.
static bool has_branch_into_patch(lt_bytes function, size_t size) {
  lt_x86_instruction next;
  for (size_t at = 0; at < SHORT_REACH && decode_at(function, at, &next); at += next.length)
    if (next.is_branch && is_inside(lt_x86_target(&next, at), size)) return true;
  int32_t distance;
  for (size_t at = 1; at < LONG_REACH && lt_bytes_read(function, at, &distance, sizeof distance);
       at++)
    if ((function.at[at - 1] == 0xe9 || function.at[at - 1] >> 4 == 8) &&
        is_inside(at + sizeof distance + (uint64_t)(int64_t)distance, size))
      return true;
  return false;
}

static bool is_padding(const lt_x86_instruction *instruction) {
  return lt_x86_is(instruction, 0x90) || lt_x86_is(instruction, BREAKPOINT) ||
         (instruction->map == 1 && instruction->opcode == 0x1f);
}

static bool move_branch(lt_x86_writer *code, const lt_x86_instruction *branch, uint64_t target) {
  if (branch->opcode >> 4 != 0xe) LT_X86_PUT(code, 0x0f, 0x80 | (branch->opcode & 0xf));
  else if (branch->opcode >= 0xe8) LT_X86_PUT(code, 0xe9);
  else return false; // `loop` and `jrcxz`
  lt_x86_put_distance(code, target);
  return true;
}

// A call returns to the function itself, so that the stack can be unwound.
static bool move(lt_x86_writer *code, const lt_x86_instruction *instruction, lt_bytes function,
                 size_t at) {
  uintptr_t address = (uintptr_t)function.at + at;
  uint64_t target = lt_x86_target(instruction, address);
  if (lt_x86_is_call(instruction)) {
    if (at + instruction->length < LT_X86_JUMP_SIZE || instruction->base == RSP) return false;
    lt_x86_put_return_address(code, address + instruction->length);
  }
  if (instruction->is_branch) return move_branch(code, instruction, target);
  unsigned char *modrm = code->next + instruction->modrm_at;
  lt_x86_put(code, function.at + at, instruction->length);
  if (lt_x86_is_call(instruction)) *modrm += 2 << 3; // jmp
  if (!instruction->is_rip_relative) return true;
  int64_t distance = (int64_t)(target - code->address);
  memcpy(modrm + 1, &(int32_t){(int32_t)distance}, sizeof(int32_t));
  return distance == (int32_t)distance;
}

// The rest of the displaced bytes becomes padding, so that what follows can still be decoded.
static lt_cpu_patch jump_from(lt_bytes function, size_t at, size_t size, uintptr_t target) {
  lt_cpu_patch patch = {.address = (uintptr_t)function.at + at, .size = size};
  memset(patch.bytes, BREAKPOINT, size);
  lt_x86_put_jump(&(lt_x86_writer){patch.bytes, patch.address}, target);
  return patch;
}

// Makes the thunk for a jump of `size` bytes, and tells how many that displaces.
static const char *displace(lt_cpu_thunk thunk, lt_bytes function, size_t size, unsigned char *code,
                            size_t *displaced) {
  lt_x86_writer writer = {code, thunk.address};
  lt_x86_instruction next;
  bool has_ended = false;
  size_t at = 0;
  put_choice(&writer, thunk.number);
  for (; at < size; at += next.length) {
    if (!decode_at(function, at, &next)) return has_no_room;
    if (!has_ended && lt_x86_is(&next, BREAKPOINT)) return lt_cpu_thunk_meets_breakpoint;
    if (has_ended ? !is_padding(&next) : !move(&writer, &next, function, at)) return has_no_room;
    has_ended |= lt_x86_never_goes_on(&next);
  }
  if (has_branch_into_patch(function, size)) return has_no_room;
  lt_x86_put_jump(&writer, (uintptr_t)function.at + at);
  *displaced = at;
  return NULL;
}

// Padding that no code falls into, up to the next multiple of 16, where a function may begin.
static bool find_relay(lt_bytes function, size_t from, uintptr_t target, lt_cpu_patch *relay) {
  lt_x86_instruction next;
  for (size_t at = from; at <= INT8_MAX && decode_at(function, at, &next);) {
    at += next.length;
    if (!lt_x86_never_goes_on(&next)) continue;
    size_t begin = at, size = -((uintptr_t)function.at + at) % 16;
    while (at < begin + size && decode_at(function, at, &next) && is_padding(&next))
      at += next.length;
    if (at != begin + size || size < LT_X86_JUMP_SIZE || begin > INT8_MAX) continue;
    *relay = jump_from(function, begin, size, target);
    return true;
  }
  return false;
}

const char *lt_cpu_thunk_for_function(lt_cpu_thunk thunk, lt_bytes function, unsigned char *code,
                                      lt_cpu_patch *patch, lt_cpu_patch *relay) {
  if (lt_bytes_start_with(function, "\xf3\x0f\x1e\xfa")) // endbr64 stays first
    function = (lt_bytes){function.at + 4, function.size - 4};
  size_t displaced = 0;
  const char *problem = displace(thunk, function, LT_X86_JUMP_SIZE, code, &displaced);
  if (!problem) *patch = jump_from(function, 0, displaced, thunk.address);
  if (problem != has_no_room) return problem;
  // clang 23 packs tiny functions four bytes apart.
  if (displace(thunk, function, SHORT_JUMP_SIZE, code, &displaced) ||
      !find_relay(function, displaced, thunk.address, relay))
    return has_no_room;
  *patch = (lt_cpu_patch){.address = (uintptr_t)function.at, .size = displaced};
  memset(patch->bytes, BREAKPOINT, displaced);
  patch->bytes[0] = 0xeb;
  patch->bytes[1] = (unsigned char)(relay->address - patch->address - SHORT_JUMP_SIZE);
  return NULL;
}

bool lt_cpu_code_is_alike(lt_bytes first, lt_bytes second) {
  lt_x86_instruction next;
  for (size_t at = 0, reached = 0; reached < LONG_REACH && decode_at(first, at, &next);) {
    if (!lt_fits(at, next.length, second.size) || next.is_rip_relative || lt_x86_is(&next, 0xe8) ||
        memcmp(first.at + at, second.at + at, next.length) != 0)
      return false;
    if (next.is_branch) reached = LT_MAX(reached, lt_x86_target(&next, at));
    at += next.length;
    if (lt_x86_never_goes_on(&next) && at > reached) return true;
  }
  return false;
}
