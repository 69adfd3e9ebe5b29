#include "variant.h"

#include "base/btree.h"
#include "base/vector.h"
#include "captures.h"
#include "flang.h"
#include "jit/protocol.h"
#include "rounding.h"

#include <stdio.h>

typedef LT_VECTOR(ir_value) values;

// What one kernel can reach.
typedef struct {
  bool is_inexact, is_refused, lacks_memory;
  lt_btree seen;
  values functions, variables;
} reach;

static void add(reach *found, values *list, ir_value value) {
  if (llvm.IsDeclaration(value) || lt_btree_find(&found->seen, (uintptr_t)value).value) return;
  if (LT_VECTOR_RESERVE(*list, 1) && lt_btree_put(&found->seen, (uintptr_t)value, value))
    LT_VECTOR_NEXT(*list) = value;
  else found->lacks_memory = true;
}

// A copy of a function has another address, so the program must not get to see that.
static void visit_constant(reach *found, ir_value constant, bool is_only_called) {
  if (llvm.IsAFunction(constant)) {
    found->is_refused |= !is_only_called && !llvm.IsDeclaration(constant);
    found->is_refused |= lt_flang_is_runtime(constant); // a variant would get other I/O units
    add(found, &found->functions, constant);
  } else if (llvm.IsAGlobalVariable(constant)) {
    found->is_refused |= llvm.IsThreadLocal(constant) != 0;
    add(found, &found->variables, constant);
  } else if (llvm.IsAGlobalValue(constant) || llvm.IsABlockAddress(constant)) {
    found->is_refused = true;
  } else {
    for (int i = 0; i < llvm.GetNumOperands(constant); i++)
      visit_constant(found, llvm.GetOperand(constant, (unsigned)i), false);
  }
}

static void visit_instruction(reach *found, ir_value instruction) {
  ir_value callee = ir_callee(instruction);
  int count = llvm.GetNumOperands(instruction);
  found->is_refused |= !found->is_inexact && lt_rounding_is_open(instruction);
  for (int i = 0; i < count; i++) {
    ir_value operand = llvm.GetOperand(instruction, (unsigned)i);
    if (!operand) continue;
    found->is_refused |= llvm.IsAInlineAsm(operand) != NULL; // it may name any symbol
    if (llvm.IsAConstant(operand))
      visit_constant(found, operand,
                     callee && (i == count - 1 || ir_name_starts(callee, "__kmpc_")));
  }
}

static void explore(reach *found, ir_value kernel) {
  add(found, &found->functions, kernel);
  for (size_t i = 0; i < found->functions.count && !found->is_refused; i++)
    IR_FOR_EACH_BLOCK(block, found->functions.at[i])
  IR_FOR_EACH_INSTRUCTION(instruction, block) visit_instruction(found, instruction);
}

// A narrow scalar arrives in a whole word, whose other bits may be anything.
static uint64_t used_bits(ir_value parameter) {
  ir_type type = llvm.TypeOf(parameter);
  if (llvm.GetTypeKind(type) != IR_INTEGER_TYPE || llvm.GetIntTypeWidth(type) > 64) return 0;
  uint64_t bits = 0;
  IR_FOR_EACH_USE(use, parameter) {
    ir_value user = llvm.GetUser(use);
    if (ir_has_opcode(user, IR_AND) && llvm.IsAConstantInt(llvm.GetOperand(user, 1)))
      bits |= llvm.ConstIntGetZExtValue(llvm.GetOperand(user, 1));
    else
      bits |= UINT64_MAX >>
              (64 - llvm.GetIntTypeWidth(ir_has_opcode(user, IR_TRUNC) ? llvm.TypeOf(user) : type));
  }
  return bits;
}

static bool is_kernel_with_scalars(ir_value function) {
  unsigned unoptimized = llvm.GetEnumAttributeKindForName("optnone", strlen("optnone"));
  ir_linkage linkage = llvm.GetLinkage(function);
  if (!ir_name_starts(function, "__omp_offloading_") || llvm.IsDeclaration(function) ||
      linkage == IR_INTERNAL || linkage == IR_PRIVATE ||
      llvm.CountParams(function) > LT_JIT_MOST_PARAMETERS ||
      llvm.GetEnumAttributeAtIndex(function, IR_FUNCTION_INDEX, unoptimized))
    return false;
  for (unsigned i = 0; i < llvm.CountParams(function); i++)
    if (used_bits(llvm.GetParam(function, i))) return true;
  return false;
}

// The kernels that may have variants, and the variables that any of them uses.
static lt_status survey(const lt_unit *unit, bool is_inexact, values *kernels, reach *all) {
  IR_FOR_EACH_FUNCTION(function, unit->module) {
    if (!is_kernel_with_scalars(function)) continue;
    reach own = {.is_inexact = is_inexact};
    explore(&own, function);
    if (!own.is_refused) {
      add(all, kernels, function);
      LT_FOR_EACH(ir_value, variable, own.variables) add(all, &all->variables, *variable);
    }
    lt_btree_clear(&own.seen);
    LT_VECTOR_FREE(own.functions);
    LT_VECTOR_FREE(own.variables);
    if (own.lacks_memory || all->lacks_memory) return lt_out_of_memory();
  }
  return LT_OK;
}

static void export_array(const lt_unit *unit, const char *name, ir_value *items, size_t count) {
  ir_value array = llvm.ConstArray(llvm.TypeOf(items[0]), items, (unsigned)count);
  ir_value global = llvm.AddGlobal(unit->module, llvm.TypeOf(array), name);
  llvm.SetInitializer(global, array);
  llvm.SetGlobalConstant(global, true);
  llvm.SetVisibility(global, IR_PROTECTED);
}

static void export_scalars(const lt_unit *unit, ir_value kernel) {
  ir_type word = llvm.IntTypeInContext(unit->context, 64);
  unsigned count = llvm.CountParams(kernel);
  ir_value items[LT_JIT_MOST_PARAMETERS + 1] = {llvm.ConstInt(word, count, false)};
  for (unsigned i = 0; i < count; i++)
    items[i + 1] = llvm.ConstInt(word, used_bits(llvm.GetParam(kernel, i)), false);
  char name[strlen(ir_name(kernel)) + sizeof LT_JIT_SCALARS_SUFFIX];
  snprintf(name, sizeof name, "%s" LT_JIT_SCALARS_SUFFIX, ir_name(kernel));
  export_array(unit, name, items, count + 1);
}

lt_status lt_variant_allow(const lt_unit *unit, bool is_inexact) {
  static values kernels;
  static reach all;
  LT_TRY(survey(unit, is_inexact, &kernels, &all));
  if (!kernels.count) return LT_OK;
  if (!LT_VECTOR_RESERVE(all.variables, 1)) return lt_out_of_memory();
  LT_VECTOR_NEXT(all.variables) = llvm.ConstNull(llvm.PointerTypeInContext(unit->context, 0));
  export_array(unit, LT_JIT_SHARED, all.variables.at, all.variables.count);
  LT_FOR_EACH(ir_value, kernel, kernels) export_scalars(unit, *kernel);
  return LT_OK;
}

static bool holds_address(ir_value constant) {
  if (llvm.IsAGlobalValue(constant)) return true;
  for (int i = 0; !llvm.IsABlockAddress(constant) && i < llvm.GetNumOperands(constant); i++)
    if (holds_address(llvm.GetOperand(constant, (unsigned)i))) return true;
  return llvm.IsABlockAddress(constant) != NULL;
}

// The optimizer may still read a table of plain numbers.
static void import_variable(const lt_unit *unit, ir_value variable, size_t index) {
  char name[sizeof LT_JIT_SHARED + 24];
  snprintf(name, sizeof name, LT_JIT_SHARED ".%zu", index);
  ir_value import = llvm.AddGlobal(unit->module, llvm.GlobalGetValueType(variable), name);
  llvm.SetAlignment(import, llvm.GetAlignment(variable));
  if (llvm.IsGlobalConstant(variable) && llvm.GetLinkage(variable) >= IR_INTERNAL &&
      !holds_address(llvm.GetInitializer(variable))) {
    llvm.SetInitializer(import, llvm.GetInitializer(variable));
    llvm.SetGlobalConstant(import, true);
    llvm.SetLinkage(import, IR_AVAILABLE_EXTERNALLY);
  }
  llvm.ReplaceAllUsesWith(variable, import);
}

static void hide(ir_value global) {
  if (llvm.IsDeclaration(global) || llvm.GetLinkage(global) == IR_AVAILABLE_EXTERNALLY) return;
  llvm.SetVisibility(global, IR_DEFAULT_VISIBILITY);
  llvm.SetLinkage(global, IR_INTERNAL);
}

static lt_status keep_only(const lt_unit *unit, ir_value kernel) {
  IR_FOR_EACH_FUNCTION(function, unit->module) {
    llvm.SetComdat(function, NULL);
    if (function != kernel) hide(function);
  }
  for (ir_value global = llvm.GetFirstGlobal(unit->module), next; global; global = next) {
    next = llvm.GetNextGlobal(global);
    llvm.SetComdat(global, NULL);
    if (llvm.GetLinkage(global) == IR_APPENDING) llvm.DeleteGlobal(global);
    else hide(global);
  }
  for (ir_value alias = llvm.GetFirstGlobalAlias(unit->module); alias;
       alias = llvm.GetNextGlobalAlias(alias))
    hide(alias);
  return lt_unit_run_passes(unit, "globaldce");
}

static lt_status set_values(ir_value kernel, const char *text) {
  for (char *rest; *text; text = rest + (*rest == ',')) {
    unsigned long index = strtoul(text, &rest, 10);
    if (*rest != '=' || index >= llvm.CountParams(kernel) ||
        llvm.GetTypeKind(llvm.TypeOf(llvm.GetParam(kernel, (unsigned)index))) != IR_INTEGER_TYPE)
      return lt_fail("'%s' gives no scalar parameter a value", text);
    ir_value parameter = llvm.GetParam(kernel, (unsigned)index);
    uint64_t value = strtoull(rest + 1, &rest, 10);
    llvm.ReplaceAllUsesWith(parameter, llvm.ConstInt(llvm.TypeOf(parameter), value, false));
  }
  return LT_OK;
}

lt_status lt_variant_make(const lt_unit *unit, bool is_inexact, const char *name,
                          const char *text) {
  static values kernels;
  static reach all;
  LT_TRY(survey(unit, is_inexact, &kernels, &all));
  ir_value kernel = llvm.GetNamedFunction(unit->module, name);
  if (!kernel || !lt_btree_find(&all.seen, (uintptr_t)kernel).value)
    return lt_fail("%s is no kernel that can be specialized", name);
  for (size_t i = 0; i < all.variables.count; i++) import_variable(unit, all.variables.at[i], i);
  LT_TRY(keep_only(unit, kernel));
  LT_TRY(set_values(kernel, text));
  return lt_captures_propagate(unit);
}
