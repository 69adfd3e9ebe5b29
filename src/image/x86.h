// The layout of an x86-64 instruction, as far as moving it or its operand needs.
#ifndef LIGHTER_IMAGE_X86_H
#define LIGHTER_IMAGE_X86_H

#include "image/elf.h"

enum { LT_X86_NO_REGISTER = -1, LT_X86_JUMP_SIZE = 5 };

typedef struct {
  uint8_t length;
  uint8_t map; // 0 for one-byte opcodes, 1 after 0F, 2 after 0F 38, 3 after 0F 3A
  uint8_t opcode, opcode_at;
  uint8_t modrm_at; // 0 if it has no ModRM byte
  // Register numbers. `reg` may be a part of the opcode instead, and `vector` is VEX's third.
  int reg, rm, base, index, vector;
  bool is_rip_relative; // its memory operand lies `displacement` past its end
  bool is_branch;       // so does its target
  int32_t displacement;
} lt_x86_instruction;

// False if the code does not start with a whole instruction of a known kind.
bool lt_x86_decode(lt_bytes code, lt_x86_instruction *instruction);

static inline bool lt_x86_is(const lt_x86_instruction *instruction, uint8_t opcode) {
  return instruction->map == 0 && instruction->opcode == opcode;
}

static inline bool lt_x86_is_call(const lt_x86_instruction *instruction) {
  return lt_x86_is(instruction, 0xe8) || (lt_x86_is(instruction, 0xff) && instruction->reg == 2);
}

// A return, a trap, or a jump with no condition.
static inline bool lt_x86_never_goes_on(const lt_x86_instruction *instruction) {
  return lt_x86_is(instruction, 0xc3) || lt_x86_is(instruction, 0xe9) ||
         lt_x86_is(instruction, 0xeb) || (lt_x86_is(instruction, 0xff) && instruction->reg == 4) ||
         (instruction->map == 1 && instruction->opcode == 0x0b);
}

// What its displacement leads to, if it lies at `address`.
static inline uint64_t lt_x86_target(const lt_x86_instruction *instruction, uint64_t address) {
  return address + instruction->length + (uint64_t)(int64_t)instruction->displacement;
}

// Notes what a `mov` or `lea` at `address` leaves in a register: a constant, or else 0.
void lt_x86_track(const lt_x86_instruction *instruction, const unsigned char *code,
                  uint64_t address, uint64_t registers[16]);

// The slot that the code there jumps through at once, as an entry of the PLT does; else 0.
uint64_t lt_x86_slot_of_stub(const lt_elf *elf, uint64_t address);

// Code that is being written, into room that the caller has made sure of.
typedef struct {
  unsigned char *next;
  uint64_t address; // where that byte will run
} lt_x86_writer;

void lt_x86_put(lt_x86_writer *writer, const void *bytes, size_t size);

#define LT_X86_PUT(writer, ...)                                                                    \
  lt_x86_put(writer, (const unsigned char[]){__VA_ARGS__},                                         \
             sizeof(const unsigned char[]){__VA_ARGS__})

// The displacement that ends an instruction. The target lies within 2 GiB.
void lt_x86_put_distance(lt_x86_writer *writer, uint64_t target);

void lt_x86_put_jump(lt_x86_writer *writer, uint64_t target);

// Pushes what a call would, so that a jump can stand in for one. Changes r11.
void lt_x86_put_return_address(lt_x86_writer *writer, uint64_t address);

#endif
