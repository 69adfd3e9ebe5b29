#include "join.h"

#include "unit.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

enum { LIBRARY, BITCODE, TARGET, OBJECT, FIRST_INPUT };

static void keep_first_error(void *diagnostic, void *text) {
  enum { ERROR = 0 };
  if (!*(char **)text && llvm.GetDiagInfoSeverity(diagnostic) == ERROR)
    *(char **)text = llvm.GetDiagInfoDescription(diagnostic);
}

// LLVM's linker would drop one that only a later file uses. A linker of objects keeps it.
static void keep_definition(ir_value global) {
  ir_linkage linkage = llvm.GetLinkage(global);
  if (linkage == IR_LINK_ONCE_ODR) llvm.SetLinkage(global, IR_WEAK_ODR);
  if (linkage == IR_LINK_ONCE_ANY) llvm.SetLinkage(global, IR_WEAK_ANY);
}

static lt_status add_file(lt_unit *unit, const char *path) {
  static const char device_flag[] = "openmp-device";
  static char *error;
  ir_module module;
  LT_TRY(lt_unit_parse(unit, path, &module));
  lt_target target = lt_target_of_triple(llvm.GetTarget(module));
  if (!llvm.GetModuleFlag(module, device_flag, strlen(device_flag)))
    return lt_fail("it is not OpenMP device code; compile it with -fopenmp, -fopenmp-targets and "
                   "--offload-device-only");
  if (!lt_machine_is_cpu(target.machine))
    return lt_fail(
        "it is for '%.80s', and only a CPU's bitcode is linked here; wrap a program that "
        "was built with -fopenmp-target-jit",
        llvm.GetTarget(module));
  if (unit->module && target.machine != unit->target.machine)
    return lt_fail("it is for %s, and the bitcode before it for %s", lt_target_triple(target),
                   lt_target_triple(unit->target));
  for (ir_value global = llvm.GetFirstGlobal(module); global; global = llvm.GetNextGlobal(global))
    keep_definition(global);
  IR_FOR_EACH_FUNCTION(function, module) keep_definition(function);
  if (!unit->module) {
    unit->module = module;
    unit->target = target;
    return LT_OK;
  }
  llvm.ContextSetDiagnosticHandler(unit->context, keep_first_error, (void *)&error);
  return llvm.LinkModules2(unit->module, module) ? lt_fail("%s", error ? error : "it does not link")
                                                 : LT_OK;
}

// Code that was built with -march may use all of that processor.
static lt_status write_target(const lt_unit *unit, const char *path) {
  lt_target needed = unit->target;
  IR_FOR_EACH_FUNCTION(function, unit->module) {
    lt_target own = needed;
    lt_status_free(lt_target_parse(lt_unit_attribute(function, "target-cpu"), &own));
    if (own.machine == needed.machine) needed.level = LT_MAX(needed.level, own.level);
  }
  FILE *file = fopen(path, "we");
  if (file) fputs(lt_target_name(needed).text, file);
  return file && fclose(file) == 0 ? LT_OK : lt_fail("cannot write %s: %s", path, strerror(errno));
}

lt_status lt_join(char **paths) {
  for (int i = 0; i <= FIRST_INPUT; i++)
    if (!paths[i]) return lt_fail("--join takes LLVM, three outputs and the inputs");
  LT_TRY(lt_llvm_load(paths[LIBRARY]));
  lt_unit unit = {.processor = "", .features = "", .context = llvm.ContextCreate()};
  for (char **input = paths + FIRST_INPUT; *input; input++) {
    lt_status status = add_file(&unit, *input);
    if (status) return lt_status_wrap(status, "cannot wrap '%s'", *input);
  }
  if (llvm.WriteBitcodeToFile(unit.module, paths[BITCODE]))
    return lt_fail("cannot write the linked bitcode");
  LT_TRY(write_target(&unit, paths[TARGET]));
  LT_TRY(lt_unit_make_machine(&unit));
  return lt_unit_emit(&unit, false, paths[OBJECT]);
}
