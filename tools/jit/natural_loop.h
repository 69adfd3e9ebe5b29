// A loop in the form that the passes loop-simplify and lcssa give, and copies of it. LLVM's C API
// has no analyses, so this finds the little that is needed.
#ifndef LIGHTER_JIT_NATURAL_LOOP_H
#define LIGHTER_JIT_NATURAL_LOOP_H

#include "unit.h"

enum { LT_LOOP_MAX_BLOCKS = 256 };

typedef struct {
  ir_block at[LT_LOOP_MAX_BLOCKS];
  size_t count;
} lt_blocks;

// An instruction of the loop, or one of its blocks as a value.
typedef struct {
  ir_value original, copy;
} lt_loop_member;

typedef struct {
  ir_block preheader, header, latch;
  ir_value branch; // the latch's: on a comparison of integers, to the header or out of the loop
  bool stays_if;   // the result of that comparison which leads to the header
  lt_blocks blocks;
  lt_loop_member *members; // sorted by address; the caller frees them
  size_t member_count;
} lt_loop;

// The vectorizer puts its loop first, and keeps the scalar one for the iterations that are left.
typedef struct {
  ir_block check;       // where too few iterations skip it, straight to the scalar loop's preheader
  ir_block skip;        // the preheader's predecessor on that way: `check`, or a block after it
  unsigned loops;       // there may be a narrower one after the first
  bool keeps_sum_order; // it carries a floating-point value in a scalar, which it may not reorder
} lt_vector_copy;

#define IR_FOR_EACH_PHI(phi, block)                                                                \
  for (ir_value phi = llvm.GetFirstInstruction(block); ir_has_opcode(phi, IR_PHI);                 \
       (phi) = llvm.GetNextInstruction(phi))

// What a phi takes from a block; null if that is no predecessor.
ir_value lt_phi_incoming(ir_value phi, ir_block from);
void lt_phi_add(ir_value phi, ir_value value, ir_block from);

// False unless the block heads such a loop, and one that can be copied. It lists no members yet.
bool lt_loop_find(ir_block header, lt_loop *loop);
LT_MUST_USE lt_status lt_loop_list_members(lt_loop *loop);

// Null for a value from outside the loop.
lt_loop_member *lt_loop_member_of(const lt_loop *loop, ir_value value);

#define LT_LOOP_PARALLEL "llvm.loop.parallel_accesses"
#define LT_LOOP_WANTS_VECTORS "llvm.loop.vectorize.enable"
#define LT_LOOP_VECTORIZED "llvm.loop.isvectorized"

// Whether the metadata of a loop's branch has such a property, other than as false.
bool lt_loop_has(ir_value branch, const char *property);

// Whether this is the branch of a loop that asks for vectors and carries a floating-point value.
// The request lets the vectorizer choose the order of a sum, with no flag on any instruction.
bool lt_loop_may_reorder_sum(ir_value instruction);

// For a loop that is marked as vectorized, with a phi that counts its iterations. False unless the
// code before the loop is exactly what the vectorizer makes.
bool lt_loop_find_vector_copy(const lt_loop *loop, ir_value counter, lt_vector_copy *copy);

// A copy is made in two steps. The first makes the blocks, and in its header the phis, which start
// with no incoming values. The caller may then supply the copy of any instruction. The second makes
// the rest except the latch's branch, for which `leaving` stands in as the exit's predecessor.
void lt_loop_begin_copy(const lt_unit *unit, const lt_loop *loop);
void lt_loop_finish_copy(const lt_unit *unit, const lt_loop *loop, ir_block leaving);
ir_value lt_loop_copy_of(const lt_loop *loop, ir_value value);
ir_block lt_loop_copy_of_block(const lt_loop *loop, ir_block block);

// Gives `branch` the loop's metadata, less the properties in a list that ends with null.
void lt_loop_copy_properties(const lt_unit *unit, const lt_loop *loop, ir_value branch,
                             const char *const *dropped, bool forces_vectors);

#endif
