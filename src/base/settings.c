#include "base/settings.h"

#include "base/parse.h"

#include <stdlib.h>
#include <string.h>

const lt_setting lt_settings[LT_SETTING_COUNT] = {
    [LT_SETTING_DEVICES] = {"LIGHTER_DEVICES", "--devices", LT_VALUE_KINDS, 0, 0, "all",
                            "kinds of device to offer: cuda, hsa, cpu, gpu or all, with commas"},
    [LT_SETTING_ZERO_COPY] = {"LIGHTER_ZERO_COPY", "--zero-copy", LT_VALUE_SWITCH, 0, 1, "off",
                              "let CPU devices use the host's storage, as an APU does"},
    [LT_SETTING_ISOLATED] = {"LIGHTER_ISOLATED", "--isolated", LT_VALUE_SWITCH, 0, 1, "off",
                             "run each CPU device in a process that cannot see the host's memory"},
    [LT_SETTING_BIND] = {"LIGHTER_BIND", "--bind", LT_VALUE_SWITCH, 0, 1, "off",
                         "give each MPI rank of a node its own default device"},
    [LT_SETTING_CLUSTER] = {"LIGHTER_CLUSTER", "--cluster", LT_VALUE_SWITCH, 0, 1, "off",
                            "run on rank 0 of an MPI job, with the other ranks' devices"},
    [LT_SETTING_CLUSTER_TIMEOUT] = {"LIGHTER_CLUSTER_TIMEOUT", "--cluster-timeout", LT_VALUE_COUNT,
                                    0, 86400, "15",
                                    "seconds of silence after which a rank is lost; 0 for never"},
    [LT_SETTING_MPI] = {"LIGHTER_MPI", "--mpi", LT_VALUE_MPI, 0, 0, "auto",
                        "the MPI of a cluster: openmpi, mpich or auto"},
    [LT_SETTING_CPU_DEVICES] = {"LIGHTER_CPU_DEVICES", "--cpu-devices", LT_VALUE_COUNT, 0, 256, "4",
                                "how many CPU devices to offer"},
    [LT_SETTING_POOL_LIMIT] = {"LIGHTER_POOL_LIMIT", "--pool-limit", LT_VALUE_SIZE, 0, UINT64_MAX,
                               "512M", "freed memory that each device may keep for reuse"},
    [LT_SETTING_COPY_THREADS] = {"LIGHTER_COPY_THREADS", "--copy-threads", LT_VALUE_COUNT, 1, 64,
                                 "8", "most threads that share one large copy"},
    [LT_SETTING_KEEP_IMAGES] =
        {"LIGHTER_KEEP_IMAGES", "--keep-images", LT_VALUE_SWITCH, 0, 1, "off",
         "load CPU images from files that stay, for a profiler that attaches"},
    [LT_SETTING_PREFER_BITCODE] = {"LIGHTER_PREFER_BITCODE", "--prefer-bitcode", LT_VALUE_SWITCH, 0,
                                   1, "off", "compile a bitcode image even if a native one fits"},
    [LT_SETTING_JIT_LLVM] = {"LIGHTER_JIT_LLVM", "--jit-llvm", LT_VALUE_PATH, 0, 0, "auto",
                             "the libLLVM that compiles bitcode, or its folder"},
    [LT_SETTING_JIT_CACHE] = {"LIGHTER_JIT_CACHE", "--jit-cache", LT_VALUE_SIZE, 0, UINT64_MAX,
                              "256M", "compiled code to keep on disk; 0 for none"},
    [LT_SETTING_JIT_VARIANTS] = {"LIGHTER_JIT_VARIANTS", "--jit-variants", LT_VALUE_COUNT, 0, 64,
                                 "8", "most specialized variants of a kernel"},
    [LT_SETTING_JIT_INEXACT] = {"LIGHTER_JIT_INEXACT", "--jit-inexact", LT_VALUE_SWITCH, 0, 1,
                                "off", "also specialize where rounding may change"},
    [LT_SETTING_JIT_VERBOSE] = {"LIGHTER_JIT_VERBOSE", "--jit-verbose", LT_VALUE_SWITCH, 0, 1,
                                "off", "report what is compiled and kept"},
    [LT_SETTING_JIT_LEVEL] = {"LIBOMPTARGET_JIT_OPT_LEVEL", NULL, LT_VALUE_COUNT, 0, 3, "3",
                              "how much bitcode is optimized"},
    [LT_SETTING_JIT_SKIP] = {"LIBOMPTARGET_JIT_SKIP_OPT", NULL, LT_VALUE_SWITCH, 0, 1, "off",
                             "generate code from bitcode as it is"},
    [LT_SETTING_ATTACH_ALWAYS] = {"LIBOMPTARGET_TREAT_ATTACH_AUTO_AS_ALWAYS", NULL, LT_VALUE_SWITCH,
                                  0, 1, "off", "attach pointers even when nothing new was mapped"},
    [LT_SETTING_APU_MAPS] = {"OMPX_APU_MAPS", NULL, LT_VALUE_SWITCH, 0, 1, "off",
                             "let a discrete AMD GPU with XNACK use the host's storage too"},
    [LT_SETTING_STACK_SIZE] = {"LIBOMPTARGET_STACK_SIZE", NULL, LT_VALUE_SIZE, 0, UINT64_MAX, "0",
                               "each GPU thread's stack; 0 for the usual size"},
    [LT_SETTING_HEAP_SIZE] = {"LIBOMPTARGET_HEAP_SIZE", NULL, LT_VALUE_SIZE, 0, UINT64_MAX, "0",
                              "memory for malloc in GPU kernels; 0 for the usual size"},
    [LT_SETTING_TEAM_MEMORY] = {"LIBOMPTARGET_SHARED_MEMORY_SIZE", NULL, LT_VALUE_SIZE, 0,
                                UINT64_MAX, "0", "least dynamic shared memory of a GPU's teams"},
    [LT_SETTING_DEVICE_DEBUG] = {"LIBOMPTARGET_DEVICE_RTL_DEBUG", NULL, LT_VALUE_COUNT, 0,
                                 UINT32_MAX, "0", "debugging bits for the GPU's own runtime"},
    [LT_SETTING_POOL_THRESHOLD] = {"LIBOMPTARGET_MEMORY_MANAGER_THRESHOLD", NULL, LT_VALUE_SIZE, 0,
                                   UINT64_MAX, "8K", "0 keeps no freed memory for reuse"},
    [LT_SETTING_LEAST_LOOP_THREADS] =
        {"LIBOMPTARGET_MIN_THREADS_FOR_LOW_TRIP_COUNT", NULL, LT_VALUE_COUNT, 0, UINT32_MAX, "0",
         "least threads of a GPU's teams for a short loop; 0 for the usual number"},
    [LT_SETTING_REUSE_TEAMS] = {"LIBOMPTARGET_REUSE_BLOCKS_FOR_HIGH_TRIP_COUNT", NULL,
                                LT_VALUE_SWITCH, 0, 1, "on",
                                "give a long loop no more than a GPU's usual number of teams"},
};

static uint64_t values[LT_SETTING_COUNT];
static _Atomic bool requires_isolation;

void lt_settings_require_isolation(void) { requires_isolation = true; }

const char *lt_environment(const char *variable) {
  const char *text = getenv(variable);
  return text && !lt_parse_word(text, "") ? text : NULL;
}

lt_status lt_settings_load(void) {
  lt_status first_failure = LT_OK;
  for (size_t id = 0; id < LT_SETTING_COUNT; id++) {
    const lt_setting *setting = &lt_settings[id];
    const char *text = lt_environment(setting->variable);
    lt_status status = lt_setting_parse(setting, setting->preset, &values[id]);
    if (!status && text) status = lt_setting_parse(setting, text, &values[id]);
    if (status && !first_failure) first_failure = lt_status_wrap(status, "%s", setting->variable);
    else lt_status_free(status);
  }
  values[LT_SETTING_ISOLATED] |= requires_isolation;
  if (!values[LT_SETTING_POOL_THRESHOLD] &&
      !lt_environment(lt_settings[LT_SETTING_POOL_LIMIT].variable))
    values[LT_SETTING_POOL_LIMIT] = 0;
  return first_failure;
}

uint64_t lt_setting_value(lt_setting_id id) { return values[id]; }

bool lt_setting_allows_kind(const char *kind) {
  if (strcmp(kind, "cluster") == 0) return values[LT_SETTING_CLUSTER];
  bool is_isolated = strcmp(kind, "isolated") == 0;
  uint64_t kinds = is_isolated ? LT_KIND_CPU : lt_kinds_named(kind);
  if (kinds == LT_KIND_CPU && values[LT_SETTING_CLUSTER])
    return false; // rank 0's cores run the program
  if (kinds == LT_KIND_CPU && is_isolated != (values[LT_SETTING_ISOLATED] != 0)) return false;
  return values[LT_SETTING_DEVICES] & kinds;
}

uint64_t lt_setting_peek(lt_setting_id id) {
  const lt_setting *setting = &lt_settings[id];
  const char *text = lt_environment(setting->variable);
  uint64_t value = 0;
  lt_status bad = text ? lt_setting_parse(setting, text, &value) : LT_OK;
  if ((!text || bad) && setting->preset)
    lt_status_free(lt_setting_parse(setting, setting->preset, &value));
  lt_status_free(bad);
  return value;
}
