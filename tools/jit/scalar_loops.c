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

#include "base/vector.h"

#include <stdio.h>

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

static bool has_hint(const lt_unit *unit, ir_block latch, const char *name) {
  ir_value hints[MOST_HINTS];
  for (unsigned i = read_hints(unit, latch, hints); i-- > 1;)
    if (is_hint(hints[i], name)) return true;
  return false;
}

static bool is_marked(const lt_unit *unit, ir_block latch) {
  return has_hint(unit, latch, "llvm.loop.isvectorized");
}

// A hint of Lighter's own, which tells the loops that come of a function's Nth restored one.
typedef struct {
  char text[32];
} tag;

static tag tag_of(unsigned number) {
  tag made;
  snprintf(made.text, sizeof made.text, "lighter.restored.%u", number);
  return made;
}

static void unmark(const lt_unit *unit, ir_block latch, tag label) {
  ir_value hints[MOST_HINTS];
  ir_metadata name = llvm.MDStringInContext2(unit->context, label.text, strlen(label.text));
  ir_metadata self = llvm.TemporaryMDNode(unit->context, NULL, 0);
  ir_metadata kept[MOST_HINTS + 1] = {self, llvm.MDNodeInContext2(unit->context, &name, 1)};
  size_t count = 2;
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

// Of the widest vector that the block computes with or stores, in bits; 0 if there is none.
static uint64_t width_of(const lt_unit *unit, ir_block block) {
  uint64_t widest = 0;
  IR_FOR_EACH_INSTRUCTION(instruction, block) {
    ir_opcode opcode = llvm.GetInstructionOpcode(instruction);
    if (opcode != IR_STORE && opcode != IR_CALL && (opcode < IR_ADD || opcode > IR_XOR)) continue;
    ir_type type = llvm.TypeOf(opcode == IR_STORE ? llvm.GetOperand(instruction, 0) : instruction);
    if (llvm.GetTypeKind(type) == IR_VECTOR_TYPE)
      widest = LT_MAX(widest, llvm.SizeOfTypeInBits(llvm.GetModuleDataLayout(unit->module), type));
    else if (llvm.GetTypeKind(type) == IR_SCALABLE_VECTOR_TYPE) return UINT64_MAX;
  }
  return widest;
}

static bool find_loops(const lt_unit *unit, ir_block vector, loops *found) {
  *found = (loops){.vector = vector, .middle = other_successor(vector, vector)};
  if (!found->middle || !is_marked(unit, vector) || !width_of(unit, vector) ||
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
static bool restore(const lt_unit *unit, const loops *found, tag label) {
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
  if (has_changed) unmark(unit, found->scalar, label);
  return has_changed;
}

static uint64_t widest_in(const lt_unit *unit, ir_value function) {
  uint64_t widest = 0;
  IR_FOR_EACH_BLOCK(block, function) widest = LT_MAX(widest, width_of(unit, block));
  return widest;
}

// A vector loop that stays would come back with its elements interleaved. And what the program has
// written for one processor is as its author wants it.
static bool may_take_apart(const lt_unit *unit, ir_value function) {
  IR_FOR_EACH_BLOCK(block, function) {
    if (is_marked(unit, block) && width_of(unit, block)) return false;
    IR_FOR_EACH_INSTRUCTION(instruction, block)
    if (ir_name_starts(ir_callee(instruction), "llvm.x86.") ||
        ir_name_starts(ir_callee(instruction), "llvm.aarch64."))
      return false;
  }
  return true;
}

// What was done to one function.
typedef struct {
  ir_value original, copy;
  uint64_t width; // before that
  unsigned loops;
  bool is_taken_apart;
} change;

// The build has also joined like statements into narrow vectors, with which no loop is vectorized.
// Only LLVM 20 and later can take those apart.
static lt_status undo(const lt_unit *unit, ir_value function, change *done) {
  loops found;
  done->loops = 0;
  IR_FOR_EACH_BLOCK(block, function)
  if (find_loops(unit, block, &found)) done->loops += restore(unit, &found, tag_of(done->loops));
  if (!llvm.RunPassesOnFunction) return LT_OK;
  ir_pass_options options = llvm.CreatePassBuilderOptions();
  ir_error error = llvm.RunPassesOnFunction(function, "simplifycfg,adce", unit->machine, options);
  done->is_taken_apart = !error && widest_in(unit, function) && may_take_apart(unit, function);
  if (done->is_taken_apart)
    error = llvm.RunPassesOnFunction(function, "scalarizer<load-store>", unit->machine, options);
  return error ? lt_fail("%s", llvm.GetErrorMessage(error)) : LT_OK;
}

// A loop that is gone has been unrolled.
static bool has_gained(const lt_unit *trial, const change *done) {
  for (unsigned i = 0; i < done->loops; i++) {
    bool exists = false, is_vectorized = false;
    IR_FOR_EACH_BLOCK(block, done->copy) {
      if (!has_hint(trial, block, tag_of(i).text)) continue;
      exists = true;
      is_vectorized |= is_marked(trial, block) && width_of(trial, block);
    }
    if (exists && !is_vectorized) return false;
  }
  return widest_in(trial, done->copy) > done->width;
}

typedef LT_VECTOR(change) changes;

static lt_status try_on_copy(const lt_unit *unit, lt_unit *trial, changes *list) {
  IR_FOR_EACH_FUNCTION(function, unit->module) {
    change one = {.original = function, .width = widest_in(unit, function)};
    if (!one.width || !*ir_name(function)) continue;
    if (trial->module == unit->module) trial->module = llvm.CloneModule(unit->module);
    one.copy = llvm.GetNamedFunction(trial->module, ir_name(function));
    LT_TRY(undo(trial, one.copy, &one));
    if (!one.loops && !one.is_taken_apart) continue;
    llvm.SetLinkage(one.copy, IR_EXTERNAL); // so that it is still there afterwards
    if (!LT_VECTOR_RESERVE(*list, 1)) return lt_out_of_memory();
    LT_VECTOR_NEXT(*list) = one;
  }
  return list->count ? lt_unit_run_passes(trial, "default<O2>") : LT_OK;
}

// LLVM may fail to vectorize again what it once did, so this is first tried on a copy.
lt_status lt_scalar_loops_restore(const lt_unit *unit) {
  lt_unit trial = *unit;
  changes list = {0};
  lt_status status = try_on_copy(unit, &trial, &list);
  LT_FOR_EACH(change, one, list)
    if (!status && has_gained(&trial, one)) status = undo(unit, one->original, one);
  LT_VECTOR_FREE(list);
  return status || llvm.RunPassesOnFunction ? status
                                            : lt_unit_run_passes(unit, "function(simplifycfg)");
}
