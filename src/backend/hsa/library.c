#include "backend/hsa/library.h"

#include "base/log.h"
#include "base/module.h"

#include <dlfcn.h>
#include <string.h>

#define LT_HSA_ROW(result, name, ...) {"hsa_" #name, offsetof(lt_hsa_library, name)},
static const struct {
  const char *name;
  size_t offset;
} functions[] = {LT_HSA_FUNCTIONS(LT_HSA_ROW)};

// It is never closed: its threads outlive hsa_shut_down in some releases.
static lt_status load(lt_hsa_library *library, bool *is_present) {
  void *handle = NULL;
  LT_TRY(lt_module_open_driver("libhsa-runtime64.so.1", &handle));
  if (!handle) LT_TRY(lt_module_open_driver("libhsa-runtime64.so", &handle));
  for (size_t i = 0; handle && i < LT_COUNT_OF(functions); i++) {
    void *function = dlsym(handle, functions[i].name);
    memcpy((char *)library + functions[i].offset, (const void *)&function, sizeof function);
    if (function) continue;
    dlerror(); // or the program's next call would find this error
    return lt_fail("libhsa-runtime64 lacks %s", functions[i].name);
  }
  *is_present = handle != NULL;
  return LT_OK;
}

void lt_hsa_warn_unused(lt_status cause) {
  lt_log_warning(NULL, functions, lt_status_wrap(cause, "AMD GPUs are not used"));
}

bool lt_hsa_library_load(lt_hsa_library *library) {
  bool is_present = false;
  lt_status status = load(library, &is_present);
  if (status) lt_hsa_warn_unused(status);
  return is_present;
}

const char *lt_hsa_library_explain(const lt_hsa_library *library, lt_hsa_result result) {
  const char *text = NULL;
  bool is_known = library->status_string(result, &text) == LT_HSA_STATUS_SUCCESS && text;
  return is_known ? text : "an error that HSA has no name for";
}
