// The runtime's back ends. Only the CPU's is linked in; the others are in modules beside it.
#include "backend/cpu/cpu.h"
#include "base/machine.h"
#include "base/module.h"

static lt_status load(const char *file, const char *symbol, const lt_backend *_Atomic *known,
                      const lt_backend **backend) {
  const void *table = *known;
  if (!table) LT_TRY(lt_module_load(file, symbol, &table));
  *backend = *known = table;
  return LT_OK;
}

// Stands for lt_NAME_backend in the list. A fork or an exit concerns it only if it was loaded.
#define IN_MODULE(name, its_machine, file, drivers)                                                \
  static const lt_backend *_Atomic loaded_##name;                                                  \
  static lt_status load_##name(const lt_backend **backend) {                                       \
    return load(file, "__lighter_lt_" #name "_backend", &loaded_##name, backend);                  \
  }                                                                                                \
  static void after_fork_##name(void) {                                                            \
    if (loaded_##name && loaded_##name->after_fork) loaded_##name->after_fork();                   \
  }                                                                                                \
  static void before_end_##name(bool has_failed) {                                                 \
    if (loaded_##name && loaded_##name->before_end) loaded_##name->before_end(has_failed);         \
  }                                                                                                \
  static const lt_backend name = {.kind = #name,                                                   \
                                  .machine = (its_machine),                                        \
                                  .load = load_##name,                                             \
                                  .driver_files = (drivers),                                       \
                                  .after_fork = after_fork_##name,                                 \
                                  .before_end = before_end_##name}

static const char *const nvidia_driver[] = {"libcuda.so.1", NULL};
static const char *const amd_driver[] = {"libhsa-runtime64.so.1", "libhsa-runtime64.so", NULL};

IN_MODULE(cuda, EM_CUDA, "lighter-gpu.so", nvidia_driver);
IN_MODULE(hsa, EM_AMDGPU, "lighter-gpu.so", amd_driver);
IN_MODULE(isolated, LT_MACHINE, "lighter-remote.so", NULL);
IN_MODULE(cluster, EM_NONE, "lighter-cluster.so", NULL);

const lt_backend *const lt_backends[] = {&cuda, &hsa, &lt_cpu_backend, &isolated, &cluster, NULL};
