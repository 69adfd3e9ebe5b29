// The shape that the vectorizer leaves:
//
//   bypass ----> [more checks] ----> vector loop ----> middle ----> exit
//      \______________\______________> resume <_________/            |
//                                        \______> scalar loop _______/
//
// Later passes may have used what they knew on the edge from `bypass`, or have unrolled the scalar
// loop. So only this very shape is changed, and only if each value on that edge is seen to be the
// one that the vector loop starts from.
#include "scalar_loops.h"

enum { MOST_HINTS = 32, MOST_CHECKS = 6, DEEPEST = 8 };

typedef struct {
  ir_block vector, middle, resume, scalar;
  ir_value vector_trips;
} loops;

static unsigned loop_kind(const lt_unit *unit) {
  return llvm.GetMDKindIDInContext(unit->context, "llvm.loop", strlen("llvm.loop"));
}

// The operands of the block's loop metadata, of which the first is the node itself.
static unsigned read_hints(const lt_unit *unit, ir_block latch, ir_value hints[MOST_HINTS]) {
  ir_value node = llvm.GetMetadata(llvm.GetBasicBlockTerminator(latch), loop_kind(unit));
  unsigned count = node ? llvm.GetMDNodeNumOperands(node) : 0;
  if (!count || count > MOST_HINTS) return 0;
  llvm.GetMDNodeOperands(node, hints);
  return count;
}

static bool is_hint(ir_value hint, const char *name) {
  ir_value parts[2];
  unsigned length = 0, count = hint && llvm.IsAMDNode(hint) ? llvm.GetMDNodeNumOperands(hint) : 0;
  if (!count || count > LT_COUNT_OF(parts)) return false;
  llvm.GetMDNodeOperands(hint, parts);
  const char *text = parts[0] ? llvm.GetMDString(parts[0], &length) : NULL;
  return text && length == strlen(name) && memcmp(text, name, length) == 0;
}

static bool is_marked(const lt_unit *unit, ir_block latch) {
  ir_value hints[MOST_HINTS];
  for (unsigned i = read_hints(unit, latch, hints); i-- > 1;)
    if (is_hint(hints[i], "llvm.loop.isvectorized")) return true;
  return false;
}

static void unmark(const lt_unit *unit, ir_block latch) {
  ir_value hints[MOST_HINTS];
  ir_metadata self = llvm.TemporaryMDNode(unit->context, NULL, 0), kept[MOST_HINTS] = {self};
  size_t count = 1;
  for (unsigned i = 1, all = read_hints(unit, latch, hints); i < all; i++)
    if (hints[i] && !is_hint(hints[i], "llvm.loop.isvectorized") &&
        !is_hint(hints[i], "llvm.loop.unroll.runtime.disable"))
      kept[count++] = llvm.ValueAsMetadata(hints[i]);
  ir_metadata node = llvm.MDNodeInContext2(unit->context, kept, count);
  llvm.MetadataReplaceAllUsesWith(self, node);
  llvm.SetMetadata(llvm.GetBasicBlockTerminator(latch), loop_kind(unit),
                   llvm.MetadataAsValue(unit->context, node));
}

static unsigned count_successors(ir_block block) {
  ir_value end = llvm.GetBasicBlockTerminator(block);
  return ir_has_opcode(end, IR_BR) ? llvm.GetNumSuccessors(end) : 0;
}

static ir_block successor(ir_block block, unsigned index) {
  return llvm.GetSuccessor(llvm.GetBasicBlockTerminator(block), index);
}

// Where a two-way branch goes if not to `one`; null for any other block.
static ir_block other_successor(ir_block block, ir_block one) {
  if (count_successors(block) != 2) return NULL;
  ir_block first = successor(block, 0), second = successor(block, 1);
  return first == second ? NULL : first == one ? second : second == one ? first : NULL;
}

static ir_value condition_of(ir_block block) {
  return llvm.GetCondition(llvm.GetBasicBlockTerminator(block));
}

// Null unless there is exactly one beside `except`.
static ir_block only_predecessor(ir_block block, ir_block except) {
  ir_block found = NULL;
  IR_FOR_EACH_USE(use, llvm.BasicBlockAsValue(block)) {
    if (!llvm.IsAInstruction(llvm.GetUser(use))) return NULL;
    ir_block from = llvm.GetInstructionParent(llvm.GetUser(use));
    if (from == except) continue;
    if (found) return NULL;
    found = from;
  }
  return found;
}

static ir_value incoming(ir_value phi, ir_block from) {
  for (unsigned i = 0; i < llvm.CountIncoming(phi); i++)
    if (llvm.GetIncomingBlock(phi, i) == from) return llvm.GetIncomingValue(phi, i);
  return NULL;
}

static bool lies_in(ir_value value, ir_block block) {
  return llvm.IsAInstruction(value) && llvm.GetInstructionParent(value) == block;
}

static bool is_scaled_trip_count(const loops *found, ir_value value) {
  while (value != found->vector_trips) {
    bool is_scaled = (ir_has_opcode(value, IR_SHL) || ir_has_opcode(value, IR_MUL)) &&
                     llvm.IsAConstantInt(llvm.GetOperand(value, 1));
    if (!is_scaled && !ir_has_opcode(value, IR_TRUNC)) return false;
    value = llvm.GetOperand(value, 0);
  }
  return true;
}

// An induction variable resumes at its start plus a multiple of the vector loop's trips.
static bool is_induction_from(const loops *found, ir_value resumed, ir_value start) {
  if (is_scaled_trip_count(found, resumed)) return start == llvm.ConstNull(llvm.TypeOf(start));
  bool commutes = ir_has_opcode(resumed, IR_ADD) || ir_has_opcode(resumed, IR_OR);
  if ((!commutes && !ir_has_opcode(resumed, IR_SUB) && !ir_has_opcode(resumed, IR_GEP)) ||
      llvm.GetNumOperands(resumed) != 2)
    return false;
  ir_value left = llvm.GetOperand(resumed, 0), right = llvm.GetOperand(resumed, 1);
  return (left == start && is_scaled_trip_count(found, right)) ||
         (commutes && right == start && is_scaled_trip_count(found, left));
}

// A reduction resumes at what a vector has gathered, which began as a constant or with the start in
// one lane. True if every vector that `value` is made of began so; `*seen` counts them.
static bool is_reduction_from(const loops *found, ir_value value, ir_value start, int depth,
                              int *seen) {
  if (!lies_in(value, found->middle) && !lies_in(value, found->vector)) return true;
  bool is_phi = ir_has_opcode(value, IR_PHI);
  if (is_phi && lies_in(value, found->vector)) {
    ir_value first = incoming(value, only_predecessor(found->vector, found->vector));
    if (llvm.GetTypeKind(llvm.TypeOf(value)) != IR_VECTOR_TYPE) return true;
    bool has_start = ir_has_opcode(first, IR_INSERT_ELEMENT) && llvm.GetOperand(first, 1) == start;
    *seen += has_start || (llvm.IsAConstant(first) && llvm.IsAConstant(start));
    return has_start || llvm.IsAConstant(first);
  }
  if (!depth || ir_has_opcode(value, IR_LOAD)) return true;
  for (int i = 0; i < llvm.GetNumOperands(value); i++)
    if (!is_reduction_from(found, llvm.GetOperand(value, (unsigned)i), start, depth - 1, seen))
      return false;
  return true;
}

static bool starts_alike(const loops *found, ir_block bypass) {
  int inductions = 0;
  IR_FOR_EACH_INSTRUCTION(phi, found->resume) {
    if (!ir_has_opcode(phi, IR_PHI)) break;
    ir_value start = incoming(phi, bypass), resumed = incoming(phi, found->middle);
    int seen = 0;
    if (is_induction_from(found, resumed, start)) inductions++;
    else if (!is_reduction_from(found, resumed, start, DEEPEST, &seen) || !seen) return false;
  }
  return inductions > 0;
}

// The latch of the marked loop that `resume` leads straight into. One that was unrolled has a test
// for its own remainder in between.
static ir_block find_scalar_latch(const lt_unit *unit, ir_block resume) {
  if (count_successors(resume) != 1) return NULL;
  ir_block latch = only_predecessor(successor(resume, 0), resume);
  return latch && is_marked(unit, latch) ? latch : NULL;
}

static bool has_vectors(ir_block block) {
  IR_FOR_EACH_INSTRUCTION(instruction, block)
  if (llvm.GetTypeKind(llvm.TypeOf(instruction)) == IR_VECTOR_TYPE) return true;
  return false;
}

static bool find_loops(const lt_unit *unit, ir_block vector, loops *found) {
  *found = (loops){.vector = vector, .middle = other_successor(vector, vector)};
  if (!found->middle || !is_marked(unit, vector) || !has_vectors(vector) ||
      !only_predecessor(vector, vector) || !ir_has_opcode(condition_of(vector), IR_ICMP))
    return false;
  found->vector_trips = llvm.GetOperand(condition_of(vector), 1);
  for (unsigned i = 0; !found->scalar && i < count_successors(found->middle); i++) {
    found->resume = successor(found->middle, i);
    found->scalar = find_scalar_latch(unit, found->resume);
  }
  return found->scalar && only_predecessor(found->middle, NULL) == vector;
}

// Every check on the way to the vector loop is made to fail.
static bool restore(const lt_unit *unit, const loops *found) {
  bool has_changed = false;
  ir_block block = only_predecessor(found->vector, found->vector);
  for (int i = 0; block && i < MOST_CHECKS; i++, block = only_predecessor(block, NULL)) {
    if (count_successors(block) == 1 && !has_changed) continue;
    if (!other_successor(block, found->resume) || !starts_alike(found, block)) break;
    llvm.SetCondition(llvm.GetBasicBlockTerminator(block),
                      llvm.ConstInt(llvm.IntTypeInContext(unit->context, 1),
                                    successor(block, 0) == found->resume, false));
    has_changed = true;
  }
  if (has_changed) unmark(unit, found->scalar);
  return has_changed;
}

lt_status lt_scalar_loops_restore(const lt_unit *unit) {
  bool has_changed = false;
  loops found;
  IR_FOR_EACH_FUNCTION(function, unit->module)
  IR_FOR_EACH_BLOCK(block, function)
  if (find_loops(unit, block, &found)) has_changed |= restore(unit, &found);
  return has_changed ? lt_unit_run_passes(unit, "function(simplifycfg,adce)") : LT_OK;
}
