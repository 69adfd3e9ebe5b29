#include "unit.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

lt_status lt_unit_run_passes(const lt_unit *unit, const char *passes) {
  ir_pass_options options = llvm.CreatePassBuilderOptions();
  int is_thorough = unit->level > 1;
  llvm.PassBuilderOptionsSetLoopVectorization(options, is_thorough);
  llvm.PassBuilderOptionsSetLoopInterleaving(options, is_thorough);
  llvm.PassBuilderOptionsSetSLPVectorization(options, is_thorough);
  llvm.PassBuilderOptionsSetLoopUnrolling(options, is_thorough);
  ir_error error = llvm.RunPasses(unit->module, passes, unit->machine, options);
  return error ? lt_fail("%s", llvm.GetErrorMessage(error)) : LT_OK;
}

lt_status ir_verify(ir_module module, const char *when) {
  enum { RETURN_STATUS = 2 };
  char *message = NULL;
  if (!llvm.VerifyModule(module, RETURN_STATUS, &message)) return LT_OK;
  return lt_fail("%s, the module is not valid: %s", when, message);
}

const char *lt_unit_attribute(ir_value function, const char *name) {
  unsigned length = 0;
  ir_attribute attribute =
      llvm.GetStringAttributeAtIndex(function, IR_FUNCTION_INDEX, name, (unsigned)strlen(name));
  const char *value = attribute ? llvm.GetStringAttributeValue(attribute, &length) : NULL;
  return length ? value : "";
}

void lt_unit_set_attribute(const lt_unit *unit, ir_value function, const char *name,
                           const char *value) {
  llvm.AddAttributeAtIndex(function, IR_FUNCTION_INDEX,
                           llvm.CreateStringAttribute(unit->context, name, (unsigned)strlen(name),
                                                      value, (unsigned)strlen(value)));
}

// LLVM keeps to 256 bits for the sake of the first such processors, which lower their clock.
static bool gains_from_512_bits(const lt_unit *unit) {
  static const char *const slowed[] = {"generic", "skylake-avx512", "cascadelake", "cooperlake"};
  for (size_t i = 0; i < LT_COUNT_OF(slowed); i++)
    if (strcmp(unit->tuning, slowed[i]) == 0) return false;
  return unit->target.machine == EM_X86_64 && unit->target.level >= 4;
}

// A function's own features come last and so prevail: it may be one of several versions, chosen at
// run time, that uses what this processor lacks.
static lt_status retarget(const lt_unit *unit, ir_value function) {
  const char *own = lt_unit_attribute(function, "target-features");
  char *features;
  if (asprintf(&features, "%s%s%s", unit->features, *unit->features && *own ? "," : "", own) < 0)
    return lt_out_of_memory();
  lt_unit_set_attribute(unit, function, "target-features", features);
  lt_unit_set_attribute(unit, function, "target-cpu", unit->processor);
  lt_unit_set_attribute(unit, function, "tune-cpu", unit->tuning);
  if (gains_from_512_bits(unit) && !*lt_unit_attribute(function, "prefer-vector-width"))
    lt_unit_set_attribute(unit, function, "prefer-vector-width", "512");
  free(features);
  return LT_OK;
}

lt_status lt_unit_parse(const lt_unit *unit, const char *path, ir_module *module) {
  char *message = NULL;
  ir_buffer buffer;
  if (llvm.CreateMemoryBufferWithContentsOfFile(path, &buffer, &message))
    return lt_fail("cannot read %s: %s", path, message);
  if (llvm.ParseIRInContext(unit->context, buffer, module, &message))
    return lt_fail("LLVM cannot read it: %s", message);
  return ir_verify(*module, "as it was read");
}

lt_status lt_unit_make_machine(lt_unit *unit) {
  enum { POSITION_INDEPENDENT = 2, DEFAULT_CODE_MODEL = 0 };
  char *message = NULL;
  ir_target target;
  const char *triple = llvm.GetTarget(unit->module);
  if (lt_target_of_triple(triple).machine != unit->target.machine)
    return lt_fail("it is for '%s', not for %s", triple, lt_target_triple(unit->target));
  if (llvm.GetTargetFromTriple(triple, &target, &message)) return lt_fail("%s", message);
  unit->machine =
      llvm.CreateTargetMachine(target, triple, unit->processor, unit->features, (int)unit->level,
                               POSITION_INDEPENDENT, DEFAULT_CODE_MODEL);
  return LT_OK;
}

lt_status lt_unit_read(lt_unit *unit, const char *path) {
  unit->context = llvm.ContextCreate();
  unit->builder = llvm.CreateBuilderInContext(unit->context);
  LT_TRY(lt_unit_parse(unit, path, &unit->module));
  if (lt_machine_is_gpu(unit->target.machine)) return LT_OK; // gpu.h has the rest
  LT_TRY(lt_unit_make_machine(unit));
  if (lt_machine_is_cpu(unit->target.machine)) IR_FOR_EACH_FUNCTION(function, unit->module)
  if (!llvm.IsDeclaration(function)) LT_TRY(retarget(unit, function));
  return LT_OK;
}

lt_status lt_unit_emit(const lt_unit *unit, bool as_text, const char *path) {
  char *message = NULL;
  if (!llvm.TargetMachineEmitToFile(unit->machine, unit->module, path, !as_text, &message))
    return LT_OK;
  return lt_fail("cannot generate its code: %s", message);
}
