#include "backend/hsa/library.h"

#include "base/log.h"

#include <dlfcn.h>
#include <string.h>

#define LT_HSA_ROW(result, name, ...) {"hsa_" #name, offsetof(lt_hsa_library, name)},
static const struct {
  const char *name;
  size_t offset;
} functions[] = {LT_HSA_FUNCTIONS(LT_HSA_ROW)};

// It is never closed: its threads outlive hsa_shut_down in some releases.
bool lt_hsa_library_load(lt_hsa_library *library) {
  void *handle = dlopen("libhsa-runtime64.so.1", RTLD_NOW | RTLD_LOCAL);
  if (!handle) handle = dlopen("libhsa-runtime64.so", RTLD_NOW | RTLD_LOCAL);
  for (size_t i = 0; handle && i < LT_COUNT_OF(functions); i++) {
    void *function = dlsym(handle, functions[i].name);
    memcpy((char *)library + functions[i].offset, (const void *)&function, sizeof function);
    if (function) continue;
    lt_log_warning(NULL, functions,
                   lt_fail("AMD GPUs are not used: libhsa-runtime64 lacks %s", functions[i].name));
    handle = NULL;
  }
  if (!handle) dlerror(); // or the program's next call would find this error
  return handle != NULL;
}

const char *lt_hsa_library_explain(const lt_hsa_library *library, lt_hsa_result result) {
  const char *text = NULL;
  bool is_known = library->status_string(result, &text) == LT_HSA_STATUS_SUCCESS && text;
  return is_known ? text : "an error that HSA has no name for";
}
