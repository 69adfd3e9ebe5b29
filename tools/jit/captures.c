#include "captures.h"

// A fork takes a place, a count, the function and the captures. The function takes two thread
// numbers and the captures.
enum { FORKED_FUNCTION = 2, FIRST_CAPTURE = 3, THREAD_NUMBERS = 2, DEEPEST_NEST = 8 };

static bool is_fork(ir_value call) {
  ir_value callee = ir_callee(call);
  return callee && llvm.GetNumArgOperands(call) >= FIRST_CAPTURE &&
         (strcmp(ir_name(callee), "__kmpc_fork_call") == 0 ||
          strcmp(ir_name(callee), "__kmpc_fork_teams") == 0);
}

// The function with a body that a call runs, at once or through a fork. Else null.
static ir_value target_of(ir_value call) {
  ir_value target =
      is_fork(call) ? llvm.IsAFunction(llvm.GetOperand(call, FORKED_FUNCTION)) : ir_callee(call);
  return target && !llvm.IsDeclaration(target) ? target : NULL;
}

// What that call passes for a parameter; null if it is the runtime's to say.
static ir_value argument_of(ir_value call, unsigned parameter) {
  if (is_fork(call) && parameter < THREAD_NUMBERS) return NULL;
  unsigned index = is_fork(call) ? parameter - THREAD_NUMBERS + FIRST_CAPTURE : parameter;
  return index < llvm.GetNumArgOperands(call) ? llvm.GetOperand(call, index) : NULL;
}

static unsigned count_operands(ir_value user, ir_value value) {
  unsigned count = 0;
  for (int i = 0; i < llvm.GetNumOperands(user); i++)
    count += llvm.GetOperand(user, (unsigned)i) == value;
  return count;
}

static ir_value common_constant(ir_value function, unsigned parameter) {
  ir_value common = NULL;
  IR_FOR_EACH_USE(use, function) {
    ir_value call = llvm.GetUser(use);
    if (target_of(call) != function || count_operands(call, function) != 1) return NULL;
    ir_value given = argument_of(call, parameter);
    if (!given || !llvm.IsAConstant(given) || (common && given != common)) return NULL;
    common = given;
  }
  return common;
}

// A parameter that is passed by value stands for a copy, not for the pointer that was given.
static bool is_copy(ir_value function, unsigned parameter) {
  unsigned by_value = llvm.GetEnumAttributeKindForName("byval", strlen("byval"));
  return llvm.GetEnumAttributeAtIndex(function, (int)parameter + 1, by_value) != NULL;
}

static bool fix_parameters(ir_value function) {
  bool has_changed = false;
  for (unsigned i = 0; i < llvm.CountParams(function); i++) {
    ir_value parameter = llvm.GetParam(function, i);
    ir_value constant = llvm.GetFirstUse(parameter) ? common_constant(function, i) : NULL;
    if (!constant || llvm.TypeOf(constant) != llvm.TypeOf(parameter) || is_copy(function, i))
      continue;
    llvm.ReplaceAllUsesWith(parameter, constant);
    has_changed = true;
  }
  return has_changed;
}

static bool is_lifetime_mark(ir_value user) {
  return ir_name_starts(ir_callee(user), "llvm.lifetime.");
}

static bool is_only_read(ir_value pointer, ir_value except, int depth) {
  IR_FOR_EACH_USE(use, pointer) {
    ir_value user = llvm.GetUser(use), target = target_of(user);
    if (user == except || ir_has_opcode(user, IR_LOAD) || (except && is_lifetime_mark(user)))
      continue;
    if (!target || !depth) return false;
    unsigned passed = 0;
    for (unsigned i = 0; i < llvm.CountParams(target); i++)
      passed += argument_of(user, i) == pointer &&
                is_only_read(llvm.GetParam(target, i), NULL, depth - 1);
    if (passed != count_operands(user, pointer)) return false;
  }
  return true;
}

// A scalar that a nested region shares is passed by its address. If this store is all that ever
// writes it, a constant takes the variable's place.
static bool fix_variable(const lt_unit *unit, ir_value store) {
  ir_value value = llvm.GetOperand(store, 0), variable = llvm.GetOperand(store, 1);
  if (!llvm.IsAConstant(value) || !ir_has_opcode(variable, IR_ALLOCA) ||
      llvm.GetAllocatedType(variable) != llvm.TypeOf(value) ||
      !llvm.IsAConstantInt(llvm.GetOperand(variable, 0)) ||
      llvm.ConstIntGetZExtValue(llvm.GetOperand(variable, 0)) != 1 ||
      !is_only_read(variable, store, DEEPEST_NEST))
    return false;
  ir_value constant = llvm.AddGlobal(unit->module, llvm.TypeOf(value), "");
  llvm.SetInitializer(constant, value);
  llvm.SetGlobalConstant(constant, true);
  llvm.SetLinkage(constant, IR_PRIVATE);
  llvm.SetAlignment(constant, llvm.GetAlignment(variable));
  for (ir_use use = llvm.GetFirstUse(variable), next; use; use = next) {
    next = llvm.GetNextUse(use);
    ir_value user = llvm.GetUser(use);
    if (user == store || is_lifetime_mark(user)) llvm.InstructionEraseFromParent(user);
  }
  llvm.ReplaceAllUsesWith(variable, constant);
  return true;
}

static bool fix_one_variable(const lt_unit *unit, ir_value function) {
  IR_FOR_EACH_BLOCK(block, function)
  IR_FOR_EACH_INSTRUCTION(instruction, block)
  if (ir_has_opcode(instruction, IR_STORE) && fix_variable(unit, instruction)) return true;
  return false;
}

lt_status lt_captures_propagate(const lt_unit *unit) {
  bool has_changed = true;
  for (int round = 0; has_changed && round < DEEPEST_NEST; round++) {
    LT_TRY(lt_unit_run_passes(unit, "function(sccp,instsimplify,simplifycfg)"));
    has_changed = false;
    IR_FOR_EACH_FUNCTION(function, unit->module) {
      if (llvm.GetLinkage(function) == IR_INTERNAL) has_changed |= fix_parameters(function);
      while (fix_one_variable(unit, function)) has_changed = true;
    }
  }
  return LT_OK;
}
