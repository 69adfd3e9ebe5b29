#include "natural_loop.h"

#include "base/vector.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_PROPERTIES = 32 };

ir_value lt_phi_incoming(ir_value phi, ir_block from) {
  for (unsigned i = 0; i < llvm.CountIncoming(phi); i++)
    if (llvm.GetIncomingBlock(phi, i) == from) return llvm.GetIncomingValue(phi, i);
  return NULL;
}

void lt_phi_add(ir_value phi, ir_value value, ir_block from) {
  llvm.AddIncoming(phi, &value, &from, 1);
}

static bool has_block(const lt_blocks *blocks, ir_block block) {
  for (size_t i = 0; i < blocks->count; i++)
    if (blocks->at[i] == block) return true;
  return false;
}

// The blocks on the paths from `top` to `bottom`, with those two. False if there are too many, or
// if `bottom` can be reached without passing `top`.
static bool gather(ir_block top, ir_block bottom, lt_blocks *blocks) {
  blocks->at[0] = top;
  blocks->at[1] = bottom;
  blocks->count = top == bottom ? 1 : 2;
  for (size_t i = 1; i < blocks->count; i++) {
    ir_value block = llvm.BasicBlockAsValue(blocks->at[i]);
    if (!llvm.GetFirstUse(block)) return false;
    IR_FOR_EACH_USE(use, block) {
      if (!llvm.IsAInstruction(llvm.GetUser(use))) return false; // its address is taken
      ir_block from = llvm.GetInstructionParent(llvm.GetUser(use));
      if (has_block(blocks, from)) continue;
      if (blocks->count == LT_LOOP_MAX_BLOCKS) return false;
      blocks->at[blocks->count++] = from;
    }
  }
  return true;
}

// The comparison of integers that a branch depends on; null for any other end of a block.
static ir_value comparison_of(ir_value branch) {
  if (llvm.GetNumSuccessors(branch) != 2 || ir_has_opcode(branch, IR_SWITCH) ||
      ir_has_opcode(branch, IR_INVOKE) || llvm.GetNumOperands(branch) != 3)
    return NULL;
  return ir_has_opcode(llvm.GetOperand(branch, 0), IR_ICMP) ? llvm.GetOperand(branch, 0) : NULL;
}

// Outside the loop, only phis on the ways out may use its values: those can be given a copy's too.
static bool is_closed(const lt_loop *loop, ir_value instruction) {
  IR_FOR_EACH_USE(use, instruction) {
    ir_value user = llvm.GetUser(use);
    if (has_block(&loop->blocks, llvm.GetInstructionParent(user))) continue;
    if (!ir_has_opcode(user, IR_PHI)) return false;
    for (unsigned i = 0; i < llvm.CountIncoming(user); i++)
      if (llvm.GetIncomingValue(user, i) == instruction &&
          !has_block(&loop->blocks, llvm.GetIncomingBlock(user, i)))
        return false;
  }
  return true;
}

bool lt_loop_find(ir_block header, lt_loop *loop) {
  ir_value phi = llvm.GetFirstInstruction(header);
  if (!ir_has_opcode(phi, IR_PHI) || llvm.CountIncoming(phi) != 2) return false;
  *loop = (lt_loop){.header = header};
  for (unsigned side = 0; side < 2 && !loop->latch; side++) {
    ir_block latch = llvm.GetIncomingBlock(phi, side), other = llvm.GetIncomingBlock(phi, !side);
    loop->branch = llvm.GetBasicBlockTerminator(latch);
    if (!comparison_of(loop->branch) || !gather(header, latch, &loop->blocks)) continue;
    loop->latch = latch;
    loop->preheader = other;
  }
  if (!loop->latch || has_block(&loop->blocks, loop->preheader)) return false;
  loop->stays_if = llvm.GetSuccessor(loop->branch, 0) == header;
  ir_value entry = llvm.GetBasicBlockTerminator(loop->preheader);
  if (llvm.GetNumOperands(entry) != 1 ||
      has_block(&loop->blocks, llvm.GetSuccessor(loop->branch, loop->stays_if)))
    return false;
  for (size_t i = 0; i < loop->blocks.count; i++)
    IR_FOR_EACH_INSTRUCTION(instruction, loop->blocks.at[i])
  if (!is_closed(loop, instruction)) return false;
  return true;
}

static int compare_members(const void *left, const void *right) {
  uintptr_t a = (uintptr_t)((const lt_loop_member *)left)->original;
  uintptr_t b = (uintptr_t)((const lt_loop_member *)right)->original;
  return (a > b) - (a < b);
}

lt_status lt_loop_list_members(lt_loop *loop) {
  LT_VECTOR(lt_loop_member) members = {0};
  for (size_t i = 0; i < loop->blocks.count; i++) {
    ir_value value = llvm.BasicBlockAsValue(loop->blocks.at[i]);
    for (ir_value next = llvm.GetFirstInstruction(loop->blocks.at[i]); value;
         value = next, next = next ? llvm.GetNextInstruction(next) : NULL) {
      if (!LT_VECTOR_RESERVE(members, 1)) {
        LT_VECTOR_FREE(members);
        return lt_out_of_memory();
      }
      LT_VECTOR_NEXT(members) = (lt_loop_member){.original = value};
    }
  }
  if (members.at) qsort(members.at, members.count, sizeof *members.at, compare_members);
  loop->members = members.at;
  loop->member_count = members.count;
  return LT_OK;
}

lt_loop_member *lt_loop_member_of(const lt_loop *loop, ir_value value) {
  lt_loop_member key = {.original = value};
  return bsearch(&key, loop->members, loop->member_count, sizeof key, compare_members);
}

static unsigned loop_kind(ir_value branch) {
  return llvm.GetMDKindIDInContext(llvm.GetTypeContext(llvm.TypeOf(branch)), "llvm.loop",
                                   sizeof "llvm.loop" - 1);
}

static unsigned operands_of(ir_value node, ir_value operands[MAX_PROPERTIES]) {
  if (!node || !llvm.IsAMDNode(node) || llvm.GetMDNodeNumOperands(node) > MAX_PROPERTIES) return 0;
  llvm.GetMDNodeOperands(node, operands);
  return llvm.GetMDNodeNumOperands(node);
}

static bool is_property(ir_value node, const char *name) {
  ir_value parts[MAX_PROPERTIES];
  unsigned count = operands_of(node, parts), length = 0;
  const char *text = count && parts[0] ? llvm.GetMDString(parts[0], &length) : NULL;
  if (!text || length != strlen(name) || memcmp(text, name, length) != 0) return false;
  return count < 2 || !parts[1] || !llvm.IsAConstantInt(parts[1]) ||
         llvm.ConstIntGetZExtValue(parts[1]);
}

bool lt_loop_has(ir_value branch, const char *property) {
  ir_value properties[MAX_PROPERTIES];
  unsigned count = operands_of(llvm.GetMetadata(branch, loop_kind(branch)), properties);
  for (unsigned i = 1; i < count; i++)
    if (is_property(properties[i], property)) return true;
  return false;
}

void lt_loop_copy_properties(const lt_unit *unit, const lt_loop *loop, ir_value branch,
                             const char *const *dropped, bool forces_vectors) {
  static const char enable[] = LT_LOOP_WANTS_VECTORS;
  ir_value properties[MAX_PROPERTIES];
  ir_metadata kept[MAX_PROPERTIES + 1] = {llvm.TemporaryMDNode(unit->context, NULL, 0)};
  unsigned count = operands_of(llvm.GetMetadata(loop->branch, loop_kind(branch)), properties);
  size_t kept_count = 1;
  for (unsigned i = 1; i < count; i++) {
    const char *const *name = dropped;
    while (*name && !is_property(properties[i], *name)) name++;
    if (!*name && properties[i]) kept[kept_count++] = llvm.ValueAsMetadata(properties[i]);
  }
  if (forces_vectors) {
    ir_metadata parts[] = {
        llvm.MDStringInContext2(unit->context, enable, sizeof enable - 1),
        llvm.ValueAsMetadata(llvm.ConstInt(llvm.IntTypeInContext(unit->context, 1), 1, false))};
    kept[kept_count++] = llvm.MDNodeInContext2(unit->context, parts, LT_COUNT_OF(parts));
  }
  // A loop's node names itself first, which makes it distinct.
  ir_metadata node = llvm.MDNodeInContext2(unit->context, kept, kept_count);
  llvm.MetadataReplaceAllUsesWith(kept[0], node);
  llvm.SetMetadata(branch, loop_kind(branch), llvm.MetadataAsValue(unit->context, node));
}

static bool carries_real(ir_block header) {
  IR_FOR_EACH_PHI(phi, header) {
    ir_type_kind kind = llvm.GetTypeKind(llvm.TypeOf(phi));
    if (kind != IR_INTEGER_TYPE && kind != IR_POINTER_TYPE && kind != IR_VECTOR_TYPE) return true;
  }
  return false;
}

bool lt_loop_may_reorder_sum(ir_value instruction) {
  if (instruction != llvm.GetBasicBlockTerminator(llvm.GetInstructionParent(instruction)) ||
      !lt_loop_has(instruction, LT_LOOP_WANTS_VECTORS))
    return false;
  for (unsigned way = 0; way < llvm.GetNumSuccessors(instruction); way++)
    if (carries_real(llvm.GetSuccessor(instruction, way))) return true;
  return false;
}

static ir_value without_casts(ir_value value) {
  while (ir_has_opcode(value, IR_TRUNC) || ir_has_opcode(value, IR_ZEXT))
    value = llvm.GetOperand(value, 0);
  return value;
}

// A count of iterations, rounded down to whole vectors.
static bool is_rounded(ir_value value) {
  value = without_casts(value);
  return ir_has_opcode(value, IR_AND) && llvm.IsAConstantInt(llvm.GetOperand(value, 1)) &&
         !(llvm.ConstIntGetZExtValue(llvm.GetOperand(value, 1)) & 1);
}

// Whether the scalar loop's counter starts at `start`, or else after whole vectors from there.
static bool resumes_from(ir_value phi, ir_value start) {
  bool has_resumed = false;
  for (unsigned i = 0; i < llvm.CountIncoming(phi); i++) {
    ir_value value = llvm.GetIncomingValue(phi, i);
    if (value == start) continue;
    if (ir_has_opcode(value, IR_ADD)) {
      ir_value left = llvm.GetOperand(value, 0), right = llvm.GetOperand(value, 1);
      if (!(left == start && is_rounded(right)) && !(right == start && is_rounded(left)))
        return false;
    } else if (start != llvm.ConstNull(llvm.TypeOf(start)) || !is_rounded(value)) return false;
    has_resumed = true;
  }
  return has_resumed;
}

// An equality would not do: the optimizer may have used it in the values that pass along that edge.
static bool skips_few(ir_block check, ir_block to) {
  ir_value branch = llvm.GetBasicBlockTerminator(check), comparison = comparison_of(branch);
  if (!comparison || !llvm.IsAConstantInt(llvm.GetOperand(comparison, 1))) return false;
  ir_predicate predicate = llvm.GetICmpPredicate(comparison);
  return llvm.GetSuccessor(branch, 0) == to && llvm.GetSuccessor(branch, 1) != to &&
         (predicate == IR_ULT || predicate == IR_SLT);
}

// The predecessor of a block that has one way in and one way out: a split edge. Null for others.
static ir_block edge_source(ir_block block) {
  ir_use use = llvm.GetFirstUse(llvm.BasicBlockAsValue(block));
  if (!use || llvm.GetNextUse(use) || !llvm.IsAInstruction(llvm.GetUser(use)) ||
      llvm.GetNumSuccessors(llvm.GetBasicBlockTerminator(block)) != 1)
    return NULL;
  return llvm.GetInstructionParent(llvm.GetUser(use));
}

static bool holds_vector_loop(const lt_blocks *between, lt_vector_copy *copy) {
  for (size_t i = 2; i < between->count; i++) {
    ir_value branch = llvm.GetBasicBlockTerminator(between->at[i]);
    if (!lt_loop_has(branch, LT_LOOP_VECTORIZED)) continue;
    copy->loops++;
    for (unsigned way = 0; way < llvm.GetNumSuccessors(branch); way++) {
      lt_blocks body;
      if (gather(llvm.GetSuccessor(branch, way), between->at[i], &body) && carries_real(body.at[0]))
        copy->keeps_sum_order = true;
    }
  }
  return copy->loops > 0;
}

bool lt_loop_find_vector_copy(const lt_loop *loop, ir_value counter, lt_vector_copy *copy) {
  // All that the loop carries must be handed over by the vector loop. A value that starts afresh
  // counts the few last iterations, and the optimizer may have relied on their being few.
  IR_FOR_EACH_PHI(phi, loop->header) {
    ir_value start = lt_phi_incoming(phi, loop->preheader);
    if (!ir_has_opcode(start, IR_PHI) || llvm.GetInstructionParent(start) != loop->preheader)
      return false;
  }
  ir_value resume = lt_phi_incoming(counter, loop->preheader);
  for (unsigned i = 0; i < llvm.CountIncoming(resume); i++) {
    lt_blocks between;
    ir_block from = llvm.GetIncomingBlock(resume, i), before = edge_source(from);
    *copy = (lt_vector_copy){.check = before ? before : from, .skip = from};
    if (skips_few(copy->check, before ? from : loop->preheader) &&
        gather(copy->check, loop->preheader, &between) && !has_block(&between, loop->header) &&
        resumes_from(resume, llvm.GetIncomingValue(resume, i)))
      return holds_vector_loop(&between, copy);
  }
  return false;
}

ir_value lt_loop_copy_of(const lt_loop *loop, ir_value value) {
  const lt_loop_member *member = lt_loop_member_of(loop, value);
  return member ? member->copy : value;
}

ir_block lt_loop_copy_of_block(const lt_loop *loop, ir_block block) {
  return llvm.ValueAsBasicBlock(lt_loop_copy_of(loop, llvm.BasicBlockAsValue(block)));
}

void lt_loop_begin_copy(const lt_unit *unit, const lt_loop *loop) {
  ir_value function = llvm.GetBasicBlockParent(loop->header);
  for (size_t i = 0; i < loop->blocks.count; i++) {
    ir_block block = llvm.AppendBasicBlockInContext(unit->context, function, i ? "" : "in_row");
    lt_loop_member_of(loop, llvm.BasicBlockAsValue(loop->blocks.at[i]))->copy =
        llvm.BasicBlockAsValue(block);
    llvm.PositionBuilderAtEnd(unit->builder, block);
    IR_FOR_EACH_PHI(phi, loop->blocks.at[i])
    lt_loop_member_of(loop, phi)->copy = llvm.BuildPhi(unit->builder, llvm.TypeOf(phi), "");
  }
}

// Such a call would go on naming the original's values.
static bool describes_variable(ir_value instruction) {
  return ir_name_starts(ir_callee(instruction), "llvm.dbg.");
}

// Gives `to` an edge from the copy of each block of the loop that leads to `phi`.
static void copy_edges(const lt_loop *loop, ir_value phi, ir_value to, ir_block leaving) {
  for (unsigned i = 0, count = llvm.CountIncoming(phi); i < count; i++) {
    ir_block from = llvm.GetIncomingBlock(phi, i), copy = lt_loop_copy_of_block(loop, from);
    if (copy != from)
      lt_phi_add(to, lt_loop_copy_of(loop, llvm.GetIncomingValue(phi, i)),
                 from == loop->latch && to == phi ? leaving : copy);
  }
}

void lt_loop_finish_copy(const lt_unit *unit, const lt_loop *loop, ir_block leaving) {
  for (size_t i = 0; i < loop->blocks.count; i++) {
    llvm.PositionBuilderAtEnd(unit->builder, lt_loop_copy_of_block(loop, loop->blocks.at[i]));
    IR_FOR_EACH_INSTRUCTION(instruction, loop->blocks.at[i]) {
      lt_loop_member *member = lt_loop_member_of(loop, instruction);
      if (member->copy || instruction == loop->branch || describes_variable(instruction)) continue;
      member->copy = llvm.InstructionClone(instruction);
      llvm.InsertIntoBuilder(unit->builder, member->copy);
    }
  }
  for (size_t i = 0; i < loop->blocks.count; i++)
    IR_FOR_EACH_INSTRUCTION(copy, lt_loop_copy_of_block(loop, loop->blocks.at[i]))
  for (unsigned j = 0; j < (unsigned)llvm.GetNumOperands(copy); j++)
    llvm.SetOperand(copy, j, lt_loop_copy_of(loop, llvm.GetOperand(copy, j)));
  IR_FOR_EACH_BLOCK(block, llvm.GetBasicBlockParent(loop->header))
  IR_FOR_EACH_PHI(phi, block) copy_edges(loop, phi, lt_loop_copy_of(loop, phi), leaving);
}
