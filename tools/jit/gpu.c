#include "gpu.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// Each needs a version of PTX, and of LLVM.
static const struct capability {
  uint8_t level, ptx, since;
} capabilities[] = {{35, 32, 0},  {37, 41, 0},   {50, 40, 0},   {52, 41, 0},   {53, 42, 0},
                    {60, 50, 0},  {61, 50, 0},   {62, 50, 0},   {70, 60, 0},   {72, 61, 0},
                    {75, 63, 0},  {80, 70, 0},   {86, 71, 0},   {87, 74, 16},  {89, 78, 16},
                    {90, 78, 16}, {100, 86, 20}, {103, 88, 21}, {110, 90, 22}, {120, 87, 20},
                    {121, 88, 21}};

static const char *features_of(ir_value function) {
  return lt_unit_attribute(function, "target-features");
}

static lt_target target_of(ir_value function) {
  lt_target target = {0};
  lt_status_free(lt_target_parse(lt_unit_attribute(function, "target-cpu"), &target));
  return target;
}

static void set_target(const lt_unit *unit, ir_value function, const char *features) {
  lt_unit_set_attribute(unit, function, "target-cpu", unit->processor);
  lt_unit_set_attribute(unit, function, "target-features", features);
}

// The driver finishes the job for the very GPU, so one that LLVM does not know gets the PTX of the
// newest before it.
static lt_status retarget_nvidia(lt_unit *unit) {
  static lt_target_text processor;
  static char features[16];
  const struct capability *best = NULL;
  unsigned version = 0;
  llvm.GetVersion(&version, NULL, NULL);
  for (size_t i = 0; i < LT_COUNT_OF(capabilities); i++)
    if (capabilities[i].level <= unit->target.level && capabilities[i].since <= version)
      best = &capabilities[i];
  if (!best) return lt_fail("LLVM has no code for %s", lt_target_name(unit->target).text);
  lt_target chosen = {.machine = EM_CUDA, .level = best->level};
  unsigned long ptx = best->ptx;
  IR_FOR_EACH_FUNCTION(function, unit->module) {
    lt_target own = target_of(function);
    bool keeps_suffix = own.suffix && lt_target_fit(own, unit->target).rank;
    if (keeps_suffix && chosen.suffix != 'a') chosen = own;
    for (const char *at = features_of(function); (at = strstr(at, "+ptx")); at++)
      ptx = LT_MAX(ptx, strtoul(at + strlen("+ptx"), NULL, 10));
  }
  processor = lt_target_name(chosen);
  snprintf(features, sizeof features, "+ptx%lu", ptx);
  unit->processor = processor.text;
  unit->features = features;
  IR_FOR_EACH_FUNCTION(function, unit->module)
  if (!llvm.IsDeclaration(function)) set_target(unit, function, features);
  return LT_OK;
}

static const char *amd_feature(uint8_t state, const char *on, const char *off) {
  return state == LT_FEATURE_ON ? on : state == LT_FEATURE_OFF ? off : "";
}

// The kernels decide: the functions of a library may name no width.
static const char *wave_feature(const lt_unit *unit) {
  IR_FOR_EACH_FUNCTION(function, unit->module) {
    if (strncmp(ir_name(function), "__omp_offloading_", strlen("__omp_offloading_")) != 0) continue;
    if (strstr(features_of(function), "+wavefrontsize64")) return ",+wavefrontsize64";
    if (strstr(features_of(function), "+wavefrontsize32")) return ",+wavefrontsize32";
  }
  return "";
}

// Up to 19, clang marks AMD's kernels in NVIDIA's way too, and a later LLVM believes that.
static void restore_convention(ir_value function) {
  enum { PTX_KERNEL = 71, AMDGPU_KERNEL = 91 };
  if (llvm.GetFunctionCallConv(function) == PTX_KERNEL)
    llvm.SetFunctionCallConv(function, AMDGPU_KERNEL);
}

// Whether a function can do without these depends on the processor.
static void forget_unused_inputs(ir_value function) {
  static const char *const names[] = {"amdgpu-no-queue-ptr", "amdgpu-no-implicitarg-ptr",
                                      "amdgpu-no-flat-scratch-init"};
  for (size_t i = 0; i < LT_COUNT_OF(names); i++)
    llvm.RemoveStringAttributeAtIndex(function, IR_FUNCTION_INDEX, names[i],
                                      (unsigned)strlen(names[i]));
}

// clang lists all the instructions of its processor as features. Those would let LLVM use them on
// another, so only a function that is for this very processor keeps its list.
static lt_status retarget_amd(lt_unit *unit) {
  static char features[64];
  const char *wave = wave_feature(unit);
  if (strstr(wave, "32") && strncmp(unit->target.processor, "gfx1", 4) != 0)
    return lt_fail("it is for waves of 32 lanes, and those of %s have 64", unit->target.processor);
  snprintf(features, sizeof features, "%s%s%s", wave,
           amd_feature(unit->target.xnack, ",+xnack", ",-xnack"),
           amd_feature(unit->target.sramecc, ",+sramecc", ",-sramecc"));
  unit->processor = unit->target.processor;
  unit->features = features + (*features == ',');
  IR_FOR_EACH_FUNCTION(function, unit->module) {
    if (llvm.IsDeclaration(function)) continue;
    bool is_own = strcmp(target_of(function).processor, unit->processor) == 0;
    restore_convention(function);
    if (!is_own) forget_unused_inputs(function);
    const char *own = is_own ? features_of(function) : "";
    char *joined;
    if (asprintf(&joined, "%s%s", own, *own ? features : unit->features) < 0)
      return lt_out_of_memory();
    set_target(unit, function, joined);
    free(joined);
  }
  return LT_OK;
}

lt_status lt_gpu_retarget(lt_unit *unit) {
  LT_TRY(unit->target.machine == EM_CUDA ? retarget_nvidia(unit) : retarget_amd(unit));
  return lt_unit_make_machine(unit);
}
