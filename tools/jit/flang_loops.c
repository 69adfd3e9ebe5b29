// The body reaches its private variables and its copies of descriptors through a record on the
// caller's stack. Once the loop is in the caller, that record no longer escapes, and LLVM turns all
// of them into registers. So nothing is assumed of the iterations: the vectorizer proves or tests
// their independence, as it does on the host.
#include "flang.h"

#include "base/loop_ranges.h"

#include <assert.h>
#include <stdio.h>
#include <string.h>

enum { IDENT, BODY, CAPTURES, ITERATIONS, NONE = -1 }; // the parameters that all routines have

typedef struct {
  const char *name;
  lt_loop_sharers sharers;
  int team_chunk, thread_chunk;
  unsigned parameter_count;
} routine;

static const routine routines[] = {{"for", LT_LOOP_AMONG_THREADS, NONE, 5, 7},
                                   {"distribute", LT_LOOP_AMONG_TEAMS, 4, NONE, 6},
                                   {"distribute_for", LT_LOOP_AMONG_ALL, 5, 6, 8}};

static const struct index_kind {
  const char *suffix;
  unsigned bits;
  bool is_signed;
} index_kinds[] = {{"4", 32, true}, {"4u", 32, false}, {"8", 64, true}, {"8u", 64, false}};

static unsigned attribute_kind(const char *name) {
  return llvm.GetEnumAttributeKindForName(name, strlen(name));
}

static void add_attribute(const lt_unit *unit, ir_value function, const char *name) {
  llvm.AddAttributeAtIndex(function, IR_FUNCTION_INDEX,
                           llvm.CreateEnumAttribute(unit->context, attribute_kind(name), 0));
}

static void always_inline(const lt_unit *unit, ir_value function) {
  if (!llvm.GetEnumAttributeAtIndex(function, IR_FUNCTION_INDEX, attribute_kind("noinline")))
    add_attribute(unit, function, "alwaysinline");
}

static ir_type type_of_call(ir_type result, ir_value *arguments, unsigned count) {
  ir_type types[8];
  assert(count <= LT_COUNT_OF(types));
  for (unsigned i = 0; i < count; i++) types[i] = llvm.TypeOf(arguments[i]);
  return llvm.FunctionType(result, types, count, false);
}

static ir_value call_runtime(const lt_unit *unit, const char *name, ir_type result,
                             ir_value *arguments, unsigned count) {
  ir_type type = type_of_call(result, arguments, count);
  ir_value callee = llvm.GetNamedFunction(unit->module, name);
  if (!callee) callee = llvm.AddFunction(unit->module, name, type);
  add_attribute(unit, callee, "nounwind");
  return llvm.BuildCall2(unit->builder, type, callee, arguments, count, "");
}

// A parameter in 64 bits, and 0 if it is negative or absent.
static ir_value count_in(const lt_unit *unit, ir_value function, int parameter, bool is_signed) {
  ir_type wide = llvm.IntTypeInContext(unit->context, 64);
  if (parameter == NONE) return llvm.ConstNull(wide);
  ir_value count = llvm.GetParam(function, (unsigned)parameter);
  ir_value zero = llvm.ConstNull(llvm.TypeOf(count));
  if (is_signed)
    count = llvm.BuildSelect(unit->builder, llvm.BuildICmp(unit->builder, IR_SGT, count, zero, ""),
                             count, zero, "");
  return llvm.BuildCast(unit->builder, IR_ZEXT, count, wide, "");
}

// Returns the cursor.
static ir_value build_begin(const lt_unit *unit, ir_value function, const routine *kind,
                            bool is_signed) {
  ir_type pointer = llvm.PointerTypeInContext(unit->context, 0);
  ir_value cursor = llvm.BuildAlloca(
      unit->builder, llvm.ArrayType(pointer, LT_LOOP_CURSOR_SIZE / sizeof(void *)), "cursor");
  ir_value arguments[6] = {
      cursor, llvm.GetParam(function, IDENT),
      llvm.ConstInt(llvm.IntTypeInContext(unit->context, 32), kind->sharers, false)};
  arguments[3] = count_in(unit, function, ITERATIONS, is_signed);
  arguments[4] = count_in(unit, function, kind->team_chunk, is_signed);
  arguments[5] = count_in(unit, function, kind->thread_chunk, is_signed);
  call_runtime(unit, "__kmpc_lighter_loop_begin", llvm.VoidTypeInContext(unit->context), arguments,
               LT_COUNT_OF(arguments));
  return cursor;
}

static void define(const lt_unit *unit, ir_value function, const routine *kind, bool is_signed) {
  ir_context context = unit->context;
  ir_builder builder = unit->builder;
  ir_type index_type = llvm.TypeOf(llvm.GetParam(function, ITERATIONS));
  ir_type halves[] = {llvm.IntTypeInContext(context, 64), llvm.IntTypeInContext(context, 64)};
  ir_block entry = llvm.AppendBasicBlockInContext(context, function, "");
  ir_block ask = llvm.AppendBasicBlockInContext(context, function, "range");
  ir_block start = llvm.AppendBasicBlockInContext(context, function, "range.start");
  ir_block loop = llvm.AppendBasicBlockInContext(context, function, "iteration");
  ir_block done = llvm.AppendBasicBlockInContext(context, function, "range.none");

  llvm.PositionBuilderAtEnd(builder, entry);
  ir_value cursor = build_begin(unit, function, kind, is_signed);
  llvm.BuildBr(builder, ask);

  llvm.PositionBuilderAtEnd(builder, ask);
  ir_value range = call_runtime(unit, "__kmpc_lighter_loop_next",
                                llvm.StructTypeInContext(context, halves, 2, false), &cursor, 1);
  ir_value first = llvm.BuildExtractValue(builder, range, 0, "");
  ir_value count = llvm.BuildExtractValue(builder, range, 1, "");
  llvm.BuildCondBr(builder, llvm.BuildICmp(builder, IR_EQ, count, llvm.ConstNull(halves[1]), ""),
                   done, start);

  llvm.PositionBuilderAtEnd(builder, start);
  ir_value end = llvm.BuildBinOp(builder, IR_ADD, first, count, "");
  end = llvm.BuildCast(builder, IR_TRUNC, end, index_type, "end");
  first = llvm.BuildCast(builder, IR_TRUNC, first, index_type, "first");
  llvm.BuildBr(builder, loop);

  llvm.PositionBuilderAtEnd(builder, loop);
  ir_value index = llvm.BuildPhi(builder, index_type, "index");
  ir_value arguments[] = {index, llvm.GetParam(function, CAPTURES)};
  llvm.BuildCall2(builder, type_of_call(llvm.VoidTypeInContext(context), arguments, 2),
                  llvm.GetParam(function, BODY), arguments, 2, "");
  ir_value next = llvm.BuildNUWAdd(builder, index, llvm.ConstInt(index_type, 1, false), "");
  llvm.AddIncoming(index, (ir_value[]){first, next}, (ir_block[]){start, loop}, 2);
  llvm.BuildCondBr(builder, llvm.BuildICmp(builder, IR_ULT, next, end, ""), loop, ask);

  llvm.PositionBuilderAtEnd(builder, done);
  llvm.BuildRetVoid(builder);
  llvm.SetLinkage(function, IR_INTERNAL);
  always_inline(unit, function);
}

// One that is declared in another way is left for the runtime.
static bool is_as_expected(const lt_unit *unit, ir_value function, const routine *kind,
                           unsigned bits) {
  if (!llvm.IsDeclaration(function) || llvm.CountParams(function) != kind->parameter_count)
    return false;
  for (unsigned i = 0; i + 1 < kind->parameter_count; i++)
    if (llvm.TypeOf(llvm.GetParam(function, i)) !=
        (i < ITERATIONS ? llvm.PointerTypeInContext(unit->context, 0)
                        : llvm.IntTypeInContext(unit->context, bits)))
      return false;
  return true;
}

#define BODY_MARK "lighter-loop-body"

static void mark_bodies(const lt_unit *unit, ir_value function) {
  IR_FOR_EACH_USE(use, function) {
    ir_value call = llvm.GetUser(use);
    if (ir_callee(call) != function || llvm.GetNumArgOperands(call) <= BODY) continue;
    ir_value body = llvm.IsAFunction(llvm.GetOperand(call, BODY));
    if (body) lt_unit_set_attribute(unit, body, BODY_MARK, "true");
  }
}

// A function with debug information can be inlined only at a call that has a location, and those
// that came with a routine have none.
static void prepare_body(const lt_unit *unit, ir_value body) {
  always_inline(unit, body);
  IR_FOR_EACH_USE(use, body) {
    ir_value call = llvm.GetUser(use);
    if (ir_callee(call) != body || llvm.InstructionGetDebugLoc(call)) continue;
    ir_metadata scope =
        llvm.GetSubprogram(llvm.GetBasicBlockParent(llvm.GetInstructionParent(call)));
    if (scope)
      llvm.InstructionSetDebugLoc(
          call, llvm.DIBuilderCreateDebugLocation(unit->context, 0, 0, scope, NULL));
  }
}

// Returns whether `value` is the variable with terms added to it.
static bool unfuse_sum(const lt_unit *unit, ir_value value, ir_value variable, int depth) {
  enum { CONTRACT = 1 << 5 };
  if (ir_has_opcode(value, IR_LOAD)) return llvm.GetOperand(value, 0) == variable;
  if (!depth || (!ir_has_opcode(value, IR_FADD) && !ir_has_opcode(value, IR_FSUB))) return false;
  if (!unfuse_sum(unit, llvm.GetOperand(value, 0), variable, depth - 1) &&
      !unfuse_sum(unit, llvm.GetOperand(value, 1), variable, depth - 1))
    return false;
  // The C API adds flags to an instruction, but takes none away.
  llvm.PositionBuilderBefore(unit->builder, value);
  ir_value plain = llvm.BuildBinOp(unit->builder, llvm.GetInstructionOpcode(value),
                                   llvm.GetOperand(value, 0), llvm.GetOperand(value, 1), "");
  llvm.SetFastMathFlags(plain, llvm.GetFastMathFlags(value) & ~(unsigned)CONTRACT);
  llvm.ReplaceAllUsesWith(value, plain);
  llvm.InstructionEraseFromParent(value);
  return true;
}

// As rounding.c does for clang's sums. flang marks additions that may be fused, and a reduction's
// private copy stays on the stack.
static void unfuse_reductions(const lt_unit *unit, ir_value function) {
  enum { LONGEST_CHAIN = 8 };
  IR_FOR_EACH_BLOCK(block, function) {
    IR_FOR_EACH_INSTRUCTION(store, block) {
      if (ir_has_opcode(store, IR_STORE) && ir_has_opcode(llvm.GetOperand(store, 1), IR_ALLOCA))
        unfuse_sum(unit, llvm.GetOperand(store, 0), llvm.GetOperand(store, 1), LONGEST_CHAIN);
    }
  }
}

lt_status lt_flang_inline_loops(lt_unit *unit) {
  bool has_loops = false;
  for (size_t i = 0; i < LT_COUNT_OF(routines); i++) {
    for (size_t j = 0; j < LT_COUNT_OF(index_kinds); j++) {
      char name[64];
      snprintf(name, sizeof name, "__kmpc_%s_static_loop_%s", routines[i].name,
               index_kinds[j].suffix);
      ir_value function = llvm.GetNamedFunction(unit->module, name);
      if (!function || !is_as_expected(unit, function, &routines[i], index_kinds[j].bits)) continue;
      mark_bodies(unit, function);
      define(unit, function, &routines[i], index_kinds[j].is_signed);
      has_loops = true;
    }
  }
  if (!has_loops) return LT_OK;
  // The first round makes the calls of the bodies direct. The record holds the addresses of other
  // variables, so those are free only after it has gone.
  LT_TRY(lt_unit_run_passes(unit, "always-inline"));
  IR_FOR_EACH_FUNCTION(function, unit->module)
  if (*lt_unit_attribute(function, BODY_MARK)) prepare_body(unit, function);
  LT_TRY(lt_unit_run_passes(unit, "always-inline,globaldce,function(sroa,early-cse,sroa)"));
  if (unit->target.machine != EM_X86_64 || !llvm.SetFastMathFlags) return LT_OK;
  IR_FOR_EACH_FUNCTION(function, unit->module) unfuse_reductions(unit, function);
  return LT_OK;
}
