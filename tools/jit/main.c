// lighter-jit compiles one bitcode image. The runtime starts it; a compiler's crash then ends only
// this process.
#include "link.h"
#include "optimize.h"

#include <stdio.h>
#include <stdlib.h>

static lt_status compile(lt_unit *unit, const char *target, const char *input, const char *output) {
  LT_TRY(lt_target_parse(target, &unit->target));
  LT_TRY(lt_llvm_load(unit->library));
  unit->processor = llvm.GetHostCPUName();
  unit->features = llvm.GetHostCPUFeatures();
  LT_TRY(lt_unit_read(unit, input));
  LT_TRY(lt_optimize(unit));
  const char *dump = getenv("LIBOMPTARGET_JIT_POST_OPT_IR_MODULE");
  char *message = NULL;
  if (dump && llvm.PrintModuleToFile(unit->module, dump, &message)) return lt_fail("%s", message);
  return lt_link_unit(unit, output);
}

int main(int count, char **words) {
  if (count != 5) return 2;
  lt_unit unit = {.library = words[1], .level = 3};
  lt_status status = compile(&unit, words[2], words[3], words[4]);
  if (status) fprintf(stderr, "%s\n", lt_status_text(status));
  return status != LT_OK;
}
