// A collapsed loop has one counter, and divides it to get the program's indices. That is slow, and
// hides from the vectorizer that neighbouring iterations touch neighbouring elements.
//
// A row is a run of iterations in which no quotient changes. Within a row the counter, the
// quotients, the remainders and their sums are linear: `first + slope * t` in the row's iteration
// t, modulo their width. Each operation that is linear only for a while, and the loop's own exit,
// limits t. The row ends at the least limit, and the next starts from scratch. A row that ends
// early is still right, so nothing depends on what the compiler meant by a division.
//
//   if (rows and loop are long)          The same iterations run, in the same order. Each row costs
//     do {                               the divisions and the vectorizer's checks, so the original
//       q = i / n, r = i % n;            loop stays for the short ones.
//       last = min(n - 1 - r, end - i);
//       for (t = 0; t <= last; t++) body(q, r + t);
//     } while ((i += last + 1) <= end);
//   else the original loop
#include "collapse.h"

#include "natural_loop.h"

#include <stdlib.h>
#include <string.h>

enum {
  SHORTEST_ROW = 8,
  SHORTEST_CONSTANT_ROW = 16,   // a constant divides cheaply
  LONGEST_MASKED_ROW = 1 << 24, // a wider mask is a conversion
  LONGEST_ROW = 1 << 30,        // so that counting within a row cannot overflow
  STEEPEST = 8,                 // of a dividend, which in an unrolled loop takes several steps
  DEEPEST = 64,
};

typedef enum {
  UNSEEN,
  OPAQUE,
  COUNTER,  // a phi of the header with a constant step
  LINEAR,   // wherever its operands are
  DIVISION, // or a remainder, by a value from outside the loop
  WRAPPING, // a shift, mask or extension: linear until the operand's bits in `period` overflow
} term_kind;

typedef struct {
  term_kind kind;
  int64_t slope;
  uint64_t period;
  ir_value divisor; // frozen, as the guard tested it
  ir_value first;   // once it has been built
} term;

typedef struct {
  const lt_unit *unit;
  lt_loop loop;
  term *terms;            // for each member of the loop
  ir_value tested, bound; // the loop goes on while `tested` has the relation `stay` to `bound`
  ir_predicate stay;
  lt_vector_copy vectors; // with a null check if there is none
  ir_type wide;
  ir_value last; // the least limit so far
  bool is_guarding, has_failed;
} splitter;

static unsigned width_of(ir_value value) {
  ir_type type = llvm.TypeOf(value);
  return llvm.GetTypeKind(type) == IR_INTEGER_TYPE ? llvm.GetIntTypeWidth(type) : 0;
}

static uint64_t ones(uint64_t bits) { return bits < 64 ? ((uint64_t)1 << bits) - 1 : UINT64_MAX; }

static bool is_signed_division(ir_value value) {
  return ir_has_opcode(value, IR_SDIV) || ir_has_opcode(value, IR_SREM);
}

static term *term_at(const splitter *s, ir_value value) {
  const lt_loop_member *member = lt_loop_member_of(&s->loop, value);
  return member ? &s->terms[member - s->loop.members] : NULL;
}

static term with_slope(term_kind kind, ir_value value, uint64_t slope) {
  unsigned unused = (64 - width_of(value)) % 64;
  return (term){.kind = kind, .slope = (int64_t)(slope << unused) >> unused};
}

static term classify_phi(const splitter *s, ir_value phi) {
  if (llvm.GetInstructionParent(phi) != s->loop.header) return (term){.kind = OPAQUE};
  ir_value next = lt_phi_incoming(phi, s->loop.latch);
  if (!ir_has_opcode(next, IR_ADD) || llvm.GetOperand(next, 0) != phi ||
      !llvm.IsAConstantInt(llvm.GetOperand(next, 1)))
    return (term){.kind = OPAQUE};
  return with_slope(COUNTER, phi, llvm.ConstIntGetZExtValue(llvm.GetOperand(next, 1)));
}

// An operation on a value that rises by `slope`, and on `right` if it has a second operand.
static term classify_piecewise(const splitter *s, ir_value value, int64_t slope, ir_value right) {
  bool is_constant = right && llvm.IsAConstantInt(right);
  uint64_t constant = is_constant ? llvm.ConstIntGetZExtValue(right) : 0;
  term result = {.kind = WRAPPING};
  switch (llvm.GetInstructionOpcode(value)) {
  case IR_UREM:
  case IR_SREM: result.slope = slope; __attribute__((fallthrough));
  case IR_UDIV:
  case IR_SDIV:
    result.kind =
        term_at(s, right) || (is_constant && constant < SHORTEST_CONSTANT_ROW) ||
                (is_constant && is_signed_division(value) && llvm.ConstIntGetSExtValue(right) < 0)
            ? OPAQUE
            : DIVISION;
    return result;
  case IR_ZEXT:
  case IR_SEXT:
    result.slope = slope;
    result.period = ones(width_of(llvm.GetOperand(value, 0)));
    break;
  case IR_LSHR:
  case IR_ASHR: result.period = constant < width_of(value) ? ones(constant) : 0; break;
  case IR_AND:
    if (constant & (constant + 1)) result.period = (constant & -constant) - 1; // the bits it clears
    else result = (term){.kind = WRAPPING, .slope = slope, .period = constant};
    break;
  default: break;
  }
  return result.period >= SHORTEST_CONSTANT_ROW - 1 ? result : (term){.kind = OPAQUE};
}

static term classify(const splitter *s, ir_value value, unsigned depth);

static term classify_operation(const splitter *s, ir_value value, unsigned depth) {
  ir_opcode opcode = llvm.GetInstructionOpcode(value);
  bool is_cast = opcode == IR_TRUNC || opcode == IR_ZEXT || opcode == IR_SEXT;
  if (!is_cast && (opcode < IR_ADD || opcode > IR_XOR)) return (term){.kind = OPAQUE};
  ir_value right = is_cast ? NULL : llvm.GetOperand(value, 1);
  term a = classify(s, llvm.GetOperand(value, 0), depth + 1);
  term b = right ? classify(s, right, depth + 1) : (term){.kind = LINEAR};
  if (a.kind == OPAQUE || b.kind == OPAQUE) return (term){.kind = OPAQUE};
  uint64_t left_slope = (uint64_t)a.slope, right_slope = (uint64_t)b.slope;
  bool may_trap = opcode >= IR_UDIV && opcode <= IR_SREM;
  if (!a.slope && !b.slope) return (term){.kind = may_trap ? OPAQUE : LINEAR};
  if (opcode == IR_ADD || opcode == IR_TRUNC ||
      (opcode == IR_OR && llvm.GetIsDisjoint && llvm.GetIsDisjoint(value)))
    return with_slope(LINEAR, value, left_slope + right_slope);
  if (opcode == IR_SUB) return with_slope(LINEAR, value, left_slope - right_slope);
  if (right && llvm.IsAConstantInt(right)) {
    uint64_t constant = llvm.ConstIntGetZExtValue(right);
    if (opcode == IR_MUL) return with_slope(LINEAR, value, left_slope * constant);
    if (opcode == IR_SHL && constant < width_of(value))
      return with_slope(LINEAR, value, left_slope << constant);
    if (opcode == IR_XOR && constant == ones(width_of(value)))
      return with_slope(LINEAR, value, -left_slope);
  }
  if (b.slope || a.slope < 0 || a.slope > STEEPEST) return (term){.kind = OPAQUE};
  return classify_piecewise(s, value, a.slope, right);
}

static term classify(const splitter *s, ir_value value, unsigned depth) {
  if (width_of(value) < 8 || width_of(value) > 64) return (term){.kind = OPAQUE};
  term *known = term_at(s, value);
  if (!known) return (term){.kind = LINEAR};
  if (known->kind == UNSEEN) {
    known->kind = OPAQUE;
    if (ir_has_opcode(value, IR_PHI)) *known = classify_phi(s, value);
    else if (depth < DEEPEST) *known = classify_operation(s, value, depth);
  }
  return *known;
}

// Whether rows are to end for this value's own sake, and not only if a dividend needs it.
static bool makes_rows(term t) {
  return t.kind == DIVISION || (t.kind == WRAPPING && t.period < LONGEST_MASKED_ROW);
}

static ir_value build(const splitter *s, ir_opcode opcode, ir_value left, ir_value right) {
  return llvm.BuildBinOp(s->unit->builder, opcode, left, right, "");
}

static ir_value compare(const splitter *s, ir_predicate predicate, ir_value left, ir_value right) {
  return llvm.BuildICmp(s->unit->builder, predicate, left, right, "");
}

static ir_value choose(const splitter *s, ir_value condition, ir_value yes, ir_value no) {
  return llvm.BuildSelect(s->unit->builder, condition, yes, no, "");
}

static ir_value least(const splitter *s, ir_value a, ir_value b) {
  return choose(s, compare(s, IR_ULT, a, b), a, b);
}

static ir_value constant_like(ir_value value, uint64_t number) {
  return llvm.ConstInt(llvm.TypeOf(value), number & ones(width_of(value)), false);
}

// The loop may compute a value only under a condition, so what is computed ahead may be poison.
static ir_value frozen(const splitter *s, ir_value value) {
  return llvm.IsAConstantInt(value) ? value : llvm.BuildFreeze(s->unit->builder, value, "");
}

// The value of a linear term in a row's iteration `t`.
static ir_value advance(const splitter *s, ir_value first, int64_t slope, ir_value t) {
  if (!slope) return first;
  t = llvm.BuildCast(s->unit->builder, IR_TRUNC, t, llvm.TypeOf(first), "");
  return build(s, IR_ADD, first, build(s, IR_MUL, t, constant_like(first, (uint64_t)slope)));
}

// Ends the row before a value with this slope has moved by more than `room`.
static void limit(splitter *s, ir_value room, int64_t slope) {
  room = llvm.BuildCast(s->unit->builder, IR_ZEXT, room, s->wide, "");
  ir_value step = constant_like(room, slope < 0 ? -(uint64_t)slope : (uint64_t)slope);
  s->last = least(s, s->last, build(s, IR_UDIV, room, step));
}

// A value from outside the loop. The guard may come before the preheader, which it then bypasses.
static ir_value invariant(splitter *s, ir_value value) {
  if (!s->is_guarding || !s->vectors.check || !llvm.IsAInstruction(value)) return value;
  ir_block block = llvm.GetInstructionParent(value);
  if (block == s->vectors.check || (block != s->loop.preheader && block != s->vectors.skip))
    return value;
  if (ir_has_opcode(value, IR_PHI) && block == s->loop.preheader)
    return invariant(s, lt_phi_incoming(value, s->vectors.skip));
  s->has_failed = true;
  return constant_like(value, 0);
}

// The guard has seen to it that the divisor is positive.
static ir_value divide_first(splitter *s, ir_value value, ir_value dividend, int64_t slope) {
  bool is_signed = is_signed_division(value);
  ir_value divisor = term_at(s, value)->divisor, zero = constant_like(value, 0);
  ir_value quotient = build(s, is_signed ? IR_SDIV : IR_UDIV, dividend, divisor);
  ir_value remainder = build(s, IR_SUB, dividend, build(s, IR_MUL, quotient, divisor));
  ir_value largest = constant_like(value, ones(width_of(value) - is_signed));
  ir_value room = build(s, IR_SUB, build(s, IR_SUB, divisor, constant_like(value, 1)), remainder);
  room = least(s, room, build(s, IR_SUB, largest, dividend));
  if (is_signed) // a negative dividend's remainder rises to zero
    room = choose(s, compare(s, IR_SLT, dividend, zero), build(s, IR_SUB, zero, remainder), room);
  limit(s, room, slope);
  return ir_has_opcode(value, IR_SDIV) || ir_has_opcode(value, IR_UDIV) ? quotient : remainder;
}

// Builds what a term is in the row's first iteration, and limits the row to where it is linear.
// The new instructions have no flags, as those hold only where the loop runs the original.
static ir_value first_of(splitter *s, ir_value value) {
  term *t = term_at(s, value);
  if (!t) return invariant(s, value);
  if (t->first) return t->first;
  if (t->kind == COUNTER) return invariant(s, lt_phi_incoming(value, s->loop.preheader));
  if (t->kind == DIVISION && s->is_guarding) {
    s->has_failed = true;
    return constant_like(value, 0);
  }
  ir_value operand = llvm.GetOperand(value, 0), left = first_of(s, operand);
  int64_t slope = classify(s, operand, 0).slope;
  if (t->kind != LINEAR) left = frozen(s, left);
  if (t->kind == DIVISION) return t->first = divide_first(s, value, left, slope);
  if (t->kind == WRAPPING) {
    ir_value top = constant_like(left, t->period >> ir_has_opcode(value, IR_SEXT));
    limit(s, build(s, IR_SUB, top, build(s, IR_AND, left, constant_like(left, t->period))), slope);
  }
  ir_opcode opcode = llvm.GetInstructionOpcode(value);
  if (llvm.GetNumOperands(value) == 1)
    return t->first = llvm.BuildCast(s->unit->builder, opcode, left, llvm.TypeOf(value), "");
  ir_value right = first_of(s, llvm.GetOperand(value, 1));
  return t->first = build(s, opcode == IR_OR && (t->slope || slope) ? IR_ADD : opcode, left, right);
}

static ir_predicate inverse(ir_predicate predicate) {
  static const ir_predicate inverses[] = {IR_NE,  IR_EQ,  IR_ULE, IR_ULT, IR_UGE,
                                          IR_UGT, IR_SLE, IR_SLT, IR_SGE, IR_SGT};
  return inverses[predicate - IR_EQ];
}

static ir_predicate swapped(ir_predicate predicate) {
  static const ir_predicate swaps[] = {IR_EQ,  IR_NE,  IR_ULT, IR_ULE, IR_UGT,
                                       IR_UGE, IR_SLT, IR_SLE, IR_SGT, IR_SGE};
  return swaps[predicate - IR_EQ];
}

// The loop must go on while a linear value approaches a fixed bound.
static bool read_exit(splitter *s) {
  ir_value comparison = llvm.GetOperand(s->loop.branch, 0);
  bool is_swapped = !term_at(s, llvm.GetOperand(comparison, 0));
  s->tested = llvm.GetOperand(comparison, is_swapped);
  s->bound = llvm.GetOperand(comparison, !is_swapped);
  s->stay = llvm.GetICmpPredicate(comparison);
  if (is_swapped) s->stay = swapped(s->stay);
  if (!s->loop.stays_if) s->stay = inverse(s->stay);
  term tested = classify(s, s->tested, 0);
  if (tested.kind == OPAQUE || !tested.slope || term_at(s, s->bound)) return false;
  bool is_below = s->stay == IR_ULT || s->stay == IR_ULE || s->stay == IR_SLT || s->stay == IR_SLE;
  return s->stay == IR_NE || (s->stay != IR_EQ && is_below == (tested.slope > 0));
}

// Begins a row that ends no later than the loop. Returns `tested` in its first iteration.
static ir_value limit_to_exit(splitter *s) {
  s->last = llvm.ConstInt(s->wide, LONGEST_ROW, false);
  int64_t slope = classify(s, s->tested, 0).slope;
  ir_value first = frozen(s, first_of(s, s->tested)), bound = frozen(s, invariant(s, s->bound));
  ir_value room = slope > 0 ? build(s, IR_SUB, bound, first) : build(s, IR_SUB, first, bound);
  if (s->stay != IR_NE)
    room = choose(s, compare(s, s->stay, first, bound), room, constant_like(room, 0));
  limit(s, room, slope);
  return first;
}

#define FOR_EACH_IN_LOOP(instruction, s)                                                           \
  for (size_t index = 0; index < (s)->loop.blocks.count; index++)                                  \
  IR_FOR_EACH_INSTRUCTION(instruction, (s)->loop.blocks.at[index])

// Whether rows pay, and can be computed safely. Null if that cannot be told early enough.
static ir_value build_guard(splitter *s) {
  ir_block block = s->vectors.check ? s->vectors.check : s->loop.preheader;
  llvm.PositionBuilderBefore(s->unit->builder, llvm.GetBasicBlockTerminator(block));
  s->is_guarding = true;
  limit_to_exit(s);
  ir_value guard = compare(s, IR_UGE, s->last, constant_like(s->last, SHORTEST_ROW - 1));
  FOR_EACH_IN_LOOP(instruction, s) {
    term *t = term_at(s, instruction);
    t->first = NULL;
    if (t->kind != DIVISION) continue;
    ir_value divisor = t->divisor = frozen(s, invariant(s, llvm.GetOperand(instruction, 1)));
    guard = build(s, IR_AND, guard,
                  compare(s, is_signed_division(instruction) ? IR_SGE : IR_UGE, divisor,
                          constant_like(divisor, SHORTEST_ROW)));
  }
  s->is_guarding = false;
  return s->has_failed ? NULL : guard;
}

// Sends the iterations past the vector loop, if there is one, and then to `row`.
static void enter_if(const splitter *s, ir_value guard, ir_block row) {
  if (s->vectors.check) {
    ir_value branch = llvm.GetBasicBlockTerminator(s->vectors.check);
    llvm.SetOperand(branch, 0, build(s, IR_OR, guard, llvm.GetOperand(branch, 0)));
  }
  llvm.InstructionEraseFromParent(llvm.GetBasicBlockTerminator(s->loop.preheader));
  llvm.PositionBuilderAtEnd(s->unit->builder, s->loop.preheader);
  llvm.BuildCondBr(s->unit->builder, guard, row, s->loop.header);
  llvm.SetCurrentDebugLocation2(s->unit->builder, NULL);
}

// `simd` both declares the accesses parallel and asks for vectors, which lets sums be reordered.
// The vectorizer removes the request once it has met it. A dynamic schedule makes the declaration
// alone, though a chunk's iterations may depend on each other, so it is kept only where the
// vectorizer has been asked, or has acted on it.
static void mark(const splitter *s, ir_value branch) {
  const lt_unit *unit = s->unit;
  bool is_trusted = s->vectors.check || lt_loop_has(s->loop.branch, LT_LOOP_WANTS_VECTORS);
  const char *const dropped[] = {LT_LOOP_VECTORIZED, "llvm.loop.unroll.runtime.disable",
                                 is_trusted ? NULL : LT_LOOP_PARALLEL, NULL};
  lt_loop_copy_properties(unit, &s->loop, branch, dropped,
                          s->vectors.check && !s->vectors.keeps_sum_order &&
                              lt_loop_has(s->loop.branch, LT_LOOP_PARALLEL));
}

// The loop within a row: a copy of the original with a counter of its own and no division.
static void build_inner_loop(const splitter *s, ir_block row, ir_block row_end) {
  const lt_loop *loop = &s->loop;
  ir_builder builder = s->unit->builder;
  lt_loop_begin_copy(s->unit, loop);
  ir_block header = lt_loop_copy_of_block(loop, loop->header);
  ir_block latch = lt_loop_copy_of_block(loop, loop->latch);
  llvm.PositionBuilderAtEnd(builder, row);
  llvm.BuildBr(builder, header);
  llvm.PositionBuilderAtEnd(builder, header);
  ir_value t = llvm.BuildPhi(builder, s->wide, "");
  FOR_EACH_IN_LOOP(instruction, s) {
    const term *known = term_at(s, instruction);
    if (known->first && (known->kind == DIVISION || known->kind == WRAPPING))
      lt_loop_member_of(loop, instruction)->copy = advance(s, known->first, known->slope, t);
  }
  lt_loop_finish_copy(s->unit, loop, row_end);
  IR_FOR_EACH_PHI(phi, loop->header)
  lt_phi_add(lt_loop_copy_of(loop, phi), term_at(s, phi)->first, row);
  llvm.PositionBuilderAtEnd(builder, latch);
  lt_phi_add(t, constant_like(t, 0), row);
  lt_phi_add(t, build(s, IR_ADD, t, constant_like(t, 1)), latch);
  mark(s, llvm.BuildCondBr(builder, compare(s, IR_EQ, t, s->last), row_end, header));
}

static void build_rows(splitter *s, ir_value guard) {
  const lt_loop *loop = &s->loop;
  ir_builder builder = s->unit->builder;
  ir_value function = llvm.GetBasicBlockParent(loop->header);
  ir_block row = llvm.AppendBasicBlockInContext(s->unit->context, function, "row");
  ir_block row_end = llvm.AppendBasicBlockInContext(s->unit->context, function, "row_end");
  enter_if(s, guard, row);

  llvm.PositionBuilderAtEnd(builder, row);
  IR_FOR_EACH_PHI(phi, loop->header) {
    ir_value first = term_at(s, phi)->first = llvm.BuildPhi(builder, llvm.TypeOf(phi), "");
    lt_phi_add(first, lt_phi_incoming(phi, loop->preheader), loop->preheader);
  }
  ir_value tested = limit_to_exit(s);
  FOR_EACH_IN_LOOP(instruction, s)
  if (makes_rows(*term_at(s, instruction))) first_of(s, instruction);
  build_inner_loop(s, row, row_end);

  // Counters are computed afresh: a value that leaves the inner loop can keep it from vectors.
  llvm.PositionBuilderAtEnd(builder, row_end);
  ir_value length = build(s, IR_ADD, s->last, constant_like(s->last, 1));
  IR_FOR_EACH_PHI(phi, loop->header) {
    const term *t = term_at(s, phi);
    ir_value next = t->kind == COUNTER ? advance(s, t->first, t->slope, length)
                                       : lt_loop_copy_of(loop, lt_phi_incoming(phi, loop->latch));
    lt_phi_add(t->first, next, row_end);
  }
  tested = advance(s, tested, term_at(s, s->tested)->slope, s->last);
  llvm.BuildCondBr(builder, compare(s, s->stay, tested, s->bound), row,
                   llvm.GetSuccessor(loop->branch, loop->stays_if));
}

static bool split(splitter *s) {
  bool has_rows = false;
  FOR_EACH_IN_LOOP(instruction, s) has_rows |= makes_rows(classify(s, instruction, 0));
  if (!has_rows || !read_exit(s)) return false;
  if (lt_loop_has(s->loop.branch, LT_LOOP_VECTORIZED)) {
    ir_value counter = NULL;
    IR_FOR_EACH_PHI(phi, s->loop.header)
    if (!counter && term_at(s, phi)->kind == COUNTER && term_at(s, phi)->slope == 1) counter = phi;
    if (!counter || !lt_loop_find_vector_copy(&s->loop, counter, &s->vectors)) return false;
  }
  ir_value guard = build_guard(s);
  if (guard) build_rows(s, guard);
  return guard != NULL;
}

static bool shares_work(ir_value function) {
  static const char *const prefixes[] = {"__kmpc_for_static_init", "__kmpc_distribute_static_init",
                                         "__kmpc_dispatch_next", "__kmpc_lighter_loop_next"};
  IR_FOR_EACH_BLOCK(block, function)
  IR_FOR_EACH_INSTRUCTION(instruction, block) {
    ir_value callee = ir_callee(instruction);
    for (size_t i = 0; i < LT_COUNT_OF(prefixes); i++)
      if (ir_name_starts(callee, prefixes[i])) return true;
  }
  return strstr(ir_name(function), ".omp_task_entry.") !=
         NULL; // which a taskloop's body is part of
}

// Where the loop vectorizer failed, the SLP vectorizer paired up operations within an iteration.
// Wider vectors are the program's own.
static bool has_paired_operations(const splitter *s) {
  unsigned widest = 0;
  FOR_EACH_IN_LOOP(instruction, s) {
    ir_type type = llvm.TypeOf(instruction);
    if (llvm.GetTypeKind(type) == IR_VECTOR_TYPE && llvm.GetVectorSize(type) > widest)
      widest = llvm.GetVectorSize(type);
  }
  return widest && widest <= 4;
}

// The loop vectorizer refuses a loop that has vectors in it. The pass takes a whole function, so it
// runs only if it undoes no vector loop but the `replaced` ones.
static lt_status scalarize(const lt_unit *unit, ir_value function, unsigned replaced) {
  unsigned vectorized = 0;
  IR_FOR_EACH_BLOCK(block, function)
  vectorized += lt_loop_has(llvm.GetBasicBlockTerminator(block), LT_LOOP_VECTORIZED);
  if (vectorized > replaced || !llvm.RunPassesOnFunction) return LT_OK;
  ir_error error = llvm.RunPassesOnFunction(function, "scalarizer<load-store>", unit->machine,
                                            llvm.CreatePassBuilderOptions());
  return error ? lt_fail("%s", llvm.GetErrorMessage(error)) : LT_OK;
}

static lt_status split_loops_of(const lt_unit *unit, ir_value function) {
  enum { RETURN_STATUS = 2 };
  bool is_shared = shares_work(function), has_pairs = false;
  unsigned replaced = 0;
  ir_block final = llvm.GetLastBasicBlock(function); // the copies come after it
  IR_FOR_EACH_BLOCK(block, function) {
    splitter s = {.unit = unit, .stay = IR_NE, .wide = llvm.IntTypeInContext(unit->context, 64)};
    if (lt_loop_find(block, &s.loop) &&
        (is_shared || lt_loop_has(s.loop.branch, LT_LOOP_PARALLEL))) {
      LT_TRY(lt_loop_list_members(&s.loop));
      bool has_memory = (s.terms = calloc(s.loop.member_count, sizeof *s.terms));
      if (has_memory && split(&s)) {
        has_pairs |= has_paired_operations(&s);
        if (s.vectors.check) replaced += 1 + s.vectors.loops;
      }
      free(s.terms);
      free(s.loop.members);
      if (!has_memory) return lt_out_of_memory();
    }
    if (block == final) break;
  }
  if (llvm.GetLastBasicBlock(function) != final && llvm.VerifyFunction(function, RETURN_STATUS))
    return lt_fail("splitting the collapsed loops of %s gave invalid code", ir_name(function));
  return has_pairs ? scalarize(unit, function, replaced) : LT_OK;
}

lt_status lt_split_collapsed_loops(const lt_unit *unit) {
  LT_TRY(lt_unit_run_passes(unit, "function(loop-simplify,lcssa)"));
  IR_FOR_EACH_FUNCTION(function, unit->module) LT_TRY(split_loops_of(unit, function));
  return LT_OK;
}
