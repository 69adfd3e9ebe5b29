#include "rounding.h"

#include "natural_loop.h"

#include <stdio.h>

static const char inexact[] = " sin cos tan sincos asin acos atan atan2 sinh cosh tanh asinh acosh"
                              " atanh exp exp2 exp10 expm1 log log2 log10 log1p pow powi cbrt erf"
                              " erfc tgamma lgamma hypot cabs ";
// Either zero may come of a positive and a negative one.
static const char unordered[] = " fmin fmax minnum maxnum ";

static bool is_listed(const char *list, const char *name, size_t length) {
  char word[16];
  return length + 3 <= sizeof word && snprintf(word, sizeof word, " %.*s ", (int)length, name) &&
         strstr(list, word);
}

static bool is_library_routine(const char *name) {
  size_t length = strlen(name);
  bool has_suffix = length && strchr("fl", name[length - 1]);
  return is_listed(inexact, name, length) || is_listed(unordered, name, length) ||
         (has_suffix &&
          (is_listed(inexact, name, length - 1) || is_listed(unordered, name, length - 1)));
}

// Each term of a sum waits for the last, and a plain addition may take half as long as a fused one.
static bool adds_to_running_sum(ir_value call) {
  enum { LONGEST_CHAIN = 32 };
  ir_value sum = call;
  for (int i = 0; i < LONGEST_CHAIN; i++) {
    if (ir_name_starts(ir_callee(sum), "llvm.fmuladd.")) sum = llvm.GetOperand(sum, 2);
    else if (ir_has_opcode(sum, IR_FADD)) sum = llvm.GetOperand(sum, 1);
    else break;
  }
  return ir_has_opcode(sum, IR_PHI);
}

static bool fuses(const lt_unit *unit, ir_value call) {
  ir_type type = llvm.TypeOf(call);
  if (llvm.GetTypeKind(type) == IR_VECTOR_TYPE) type = llvm.GetElementType(type);
  if (llvm.GetTypeKind(type) != IR_FLOAT_TYPE && llvm.GetTypeKind(type) != IR_DOUBLE_TYPE)
    return false;
  if (unit->target.machine != EM_X86_64) return true;
  if (adds_to_running_sum(call)) return false;
  ir_value function = llvm.GetBasicBlockParent(llvm.GetInstructionParent(call));
  const char *features = lt_unit_attribute(function, "target-features");
  for (const char *at = features; (at = strstr(at, "-fma")); at++)
    if (!at[4] || at[4] == ',') return false;
  return unit->target.level >= 3;
}

// Without LLVM 18, only the text tells.
static bool has_fast_math_flags(ir_value instruction) {
  static const char *const flags[] = {" fast ", " reassoc ", " contract ", " arcp ",
                                      " afn ",  " nsz ",     " nnan ",     " ninf "};
  if (llvm.GetFastMathFlags)
    return llvm.CanValueUseFastMathFlags(instruction) && llvm.GetFastMathFlags(instruction);
  ir_opcode opcode = llvm.GetInstructionOpcode(instruction);
  if (opcode != IR_FADD && opcode != IR_FSUB && opcode != IR_FMUL && opcode != IR_FDIV &&
      opcode != IR_FREM && opcode != IR_FNEG && opcode != IR_FCMP &&
      !ir_name_starts(ir_callee(instruction), "llvm."))
    return false;
  char *text = llvm.PrintValueToString(instruction);
  bool has_any = false;
  for (size_t i = 0; i < LT_COUNT_OF(flags); i++) has_any |= strstr(text, flags[i]) != NULL;
  llvm.DisposeMessage(text);
  return has_any;
}

static void fix_multiply_add(const lt_unit *unit, ir_value call) {
  ir_type type = llvm.TypeOf(call);
  if (fuses(unit, call)) {
    unsigned fused = llvm.LookupIntrinsicID("llvm.fma", strlen("llvm.fma"));
    llvm.SetOperand(call, (unsigned)llvm.GetNumOperands(call) - 1,
                    llvm.GetIntrinsicDeclaration(unit->module, fused, &type, 1));
    return;
  }
  llvm.PositionBuilderBefore(unit->builder, call);
  ir_value product = llvm.BuildBinOp(unit->builder, IR_FMUL, llvm.GetOperand(call, 0),
                                     llvm.GetOperand(call, 1), "");
  llvm.ReplaceAllUsesWith(
      call, llvm.BuildBinOp(unit->builder, IR_FADD, product, llvm.GetOperand(call, 2), ""));
  llvm.InstructionEraseFromParent(call);
}

void lt_rounding_fix(const lt_unit *unit) {
  unsigned no_builtin = llvm.GetEnumAttributeKindForName("nobuiltin", strlen("nobuiltin"));
  IR_FOR_EACH_FUNCTION(function, unit->module) {
    bool is_routine = llvm.IsDeclaration(function) && is_library_routine(ir_name(function));
    if (!is_routine && !ir_name_starts(function, "llvm.fmuladd.")) continue;
    for (ir_use use = llvm.GetFirstUse(function), next; use; use = next) {
      ir_value call = llvm.GetUser(use);
      next = llvm.GetNextUse(use);
      if (ir_callee(call) != function || has_fast_math_flags(call)) continue;
      if (!is_routine) fix_multiply_add(unit, call);
      else
        llvm.AddCallSiteAttribute(call, IR_FUNCTION_INDEX,
                                  llvm.CreateEnumAttribute(unit->context, no_builtin, 0));
    }
  }
}

bool lt_rounding_is_open(ir_value instruction) {
  if (has_fast_math_flags(instruction) || lt_loop_may_reorder_sum(instruction)) return true;
  ir_value callee = ir_callee(instruction);
  const char *dot = ir_name_starts(callee, "llvm.") ? strchr(ir_name(callee), '.') : NULL;
  if (!dot) return false;
  const char *name = dot + 1;
  return is_listed(inexact, name, strcspn(name, ".")) ||
         is_listed(unordered, name, strcspn(name, "."));
}
