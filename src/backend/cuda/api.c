#include "backend/cuda/api.h"

#include "backend/gpu/driver.h"
#include "base/log.h"
#include "base/module.h"
#include "base/mutex.h"

#include <dlfcn.h>
#include <string.h>

lt_cuda_api lt_cuda;

lt_status lt_cuda_failure(const char *function, int result) {
  if (result == LT_CUDA_SHUT_DOWN) return lt_gpu_driver_has_ended();
  const char *text = NULL;
  if (lt_cuda.cuGetErrorString(result, &text) != LT_CUDA_SUCCESS || !text) text = "unknown error";
  return lt_fail("%s (CUDA error %d in %s)", text, result, function);
}

// Returns the name of one that is missing, or null.
static const char *find_functions(void *library, lt_cuda_api *api) {
#define PLACE(name, ...) {#name, offsetof(lt_cuda_api, name)},
  static const struct {
    const char *name;
    size_t offset;
  } places[] = {LT_CUDA_FUNCTIONS(PLACE)};
  for (size_t i = 0; i < LT_COUNT_OF(places); i++) {
    void *function = dlsym(library, places[i].name);
    if (!function) return places[i].name;
    memcpy((char *)api + places[i].offset, (const void *)&function, sizeof function);
  }
  void *recent = dlsym(library, "cuFuncGetParamInfo");
  if (!recent) dlerror();
  memcpy((void *)&api->cuFuncGetParamInfo, (const void *)&recent, sizeof recent);
  return NULL;
}

// A constructor may come here with the dynamic loader's lock, so no other is held across dlopen.
static lt_status load(bool *is_present) {
  static lt_mutex lock;
  lt_cuda_api api;
  void *library = NULL;
  LT_TRY(lt_module_open_driver("libcuda.so.1", &library));
  const char *missing = library ? find_functions(library, &api) : NULL;
  if (missing) dlerror();
  if (missing) return lt_fail("the driver is too old: it lacks %s", missing);
  *is_present = library != NULL;
  lt_mutex_lock(&lock);
  if (library && !lt_cuda.cuInit) lt_cuda = api;
  lt_mutex_unlock(&lock);
  return LT_OK;
}

static lt_status count_devices(int *count) {
  bool is_present = false;
  LT_TRY(load(&is_present));
  int result = is_present ? lt_cuda.cuInit(0) : LT_CUDA_NO_DEVICE;
  if (result == LT_CUDA_NO_DEVICE || result == LT_CUDA_STUB_LIBRARY) return LT_OK;
  LT_TRY(lt_cuda_check("cuInit", result));
  return LT_CUDA(cuDeviceGetCount, count);
}

int lt_cuda_start(void) {
  int count = 0;
  lt_status status = count_devices(&count);
  if (status) lt_log_warning(NULL, &lt_cuda, lt_status_wrap(status, "NVIDIA GPUs cannot be used"));
  return status ? 0 : count;
}
