// lighter-jit compiles one bitcode image. The runtime starts it, so a compiler's crash ends only
// this process. Whatever it prints explains a failure.
#include "base/parse.h"
#include "gpu.h"
#include "jit/protocol.h"
#include "join.h"
#include "link.h"
#include "optimize.h"
#include "rounding.h"
#include "variant.h"

#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>

static const char usage[] =
    "usage: lighter-jit --llvm LIBRARY --target NAME [--tune] [--level N] [--skip-opt] [--object]\n"
    "         [--before FILE] [--after FILE] [--scalars [--inexact]]\n"
    "         [--kernel NAME --values INDEX=VALUE,...] INPUT OUTPUT [LIBRARY...]\n"
    "       lighter-jit --join LIBRARY BITCODE TARGET OBJECT INPUT...";

typedef struct {
  const char *target, *level, *before, *after, *kernel, *values, *input, *output;
  int tunes, skips_optimizer, is_object, lists_scalars, is_inexact;
  char **libraries;
} request;

static lt_status read_request(int count, char **words, lt_unit *unit, request *asked) {
  const char **texts[] = {&unit->library, &asked->target, &asked->level, &asked->before,
                          &asked->after,  &asked->kernel, &asked->values};
  const struct option options[] = {{"llvm", required_argument, NULL, 0},
                                   {"target", required_argument, NULL, 0},
                                   {"level", required_argument, NULL, 0},
                                   {"before", required_argument, NULL, 0},
                                   {"after", required_argument, NULL, 0},
                                   {"kernel", required_argument, NULL, 0},
                                   {"values", required_argument, NULL, 0},
                                   {"tune", no_argument, &asked->tunes, 1},
                                   {"skip-opt", no_argument, &asked->skips_optimizer, 1},
                                   {"object", no_argument, &asked->is_object, 1},
                                   {"scalars", no_argument, &asked->lists_scalars, 1},
                                   {"inexact", no_argument, &asked->is_inexact, 1},
                                   {NULL, 0, NULL, 0}};
  int found, index = 0;
  uint64_t level = 3;
  while ((found = getopt_long(count, words, "", options, &index)) == 0)
    if (options[index].has_arg) *texts[index] = optarg;
  if (found != -1 || count - optind < 2 || !unit->library || !asked->target ||
      !asked->kernel != !asked->values ||
      (asked->level && (!lt_parse_count(asked->level, &level) || level > 3)))
    return lt_fail("%s", usage);
  unit->level = (unsigned)level;
  asked->input = words[optind];
  asked->output = words[optind + 1];
  asked->libraries = words + optind + 2;
  return lt_target_parse(asked->target, &unit->target);
}

// The instructions follow from the target alone. This process may see more of the processor than
// the device does, as under Valgrind, or another processor altogether.
static void choose_processor(lt_unit *unit, bool tunes) {
  static const char *const arm_features[] = {[LT_ARM_BASE] = "+neon",
                                             [LT_ARM_LSE] = "+neon,+lse",
                                             [LT_ARM_SVE] = "+neon,+lse,+sve",
                                             [LT_ARM_SVE2] = "+neon,+lse,+sve,+sve2"};
  static lt_target_text name;
  name = lt_target_name(unit->target);
  bool is_arm = unit->target.machine == EM_AARCH64;
  unit->processor = is_arm ? "generic" : name.text;
  unit->features = is_arm ? arm_features[unit->target.level] : "";
  unit->tuning = tunes ? llvm.GetHostCPUName() : "generic";
}

static lt_status print_module(const lt_unit *unit, const char *path) {
  char *message = NULL;
  if (!path || !llvm.PrintModuleToFile(unit->module, path, &message)) return LT_OK;
  return lt_fail("cannot write %s: %s", path, message);
}

// An image and its variants take the same steps up to the point where they part.
static lt_status optimize(lt_unit *unit, const request *asked) {
  LT_TRY(lt_optimize_prepare(unit));
  if (lt_machine_is_cpu(unit->target.machine)) lt_rounding_fix(unit);
  if (asked->kernel) LT_TRY(lt_variant_make(unit, asked->is_inexact, asked->kernel, asked->values));
  else if (asked->lists_scalars) LT_TRY(lt_variant_allow(unit, asked->is_inexact));
  return lt_optimize(unit);
}

static lt_status compile(lt_unit *unit, const request *asked) {
  choose_processor(unit, asked->tunes);
  LT_TRY(lt_unit_read(unit, asked->input));
  if (lt_machine_is_gpu(unit->target.machine)) LT_TRY(lt_gpu_retarget(unit));
  LT_TRY(print_module(unit, asked->before));
  if (!asked->skips_optimizer) LT_TRY(optimize(unit, asked));
  LT_TRY(print_module(unit, asked->after));
  return lt_link_unit(unit, asked->libraries, asked->output);
}

static int finish(lt_status status, int failure) {
  if (!status) return 0;
  fprintf(stderr, "%s\n", lt_status_text(status));
  lt_status_free(status);
  return failure;
}

int main(int count, char **words) {
  static lt_unit unit;
  request asked = {0};
  if (count > 2 && strcmp(words[1], "--join") == 0) _Exit(finish(lt_join(words + 2), 1));
  lt_status status = read_request(count, words, &unit, &asked);
  if (status) return finish(status, 2);
  if (asked.is_object)
    _Exit(finish(lt_link_object(&unit, asked.input, asked.libraries, asked.output), 1));
  status = lt_llvm_load(unit.library);
  // LLVM's destructors would only take time.
  _Exit(status ? finish(status, LT_JIT_LACKS_LLVM) : finish(compile(&unit, &asked), 1));
}
