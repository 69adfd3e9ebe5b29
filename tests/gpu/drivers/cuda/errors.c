#include "driver.h"

#define ROW(code, text) {CUDA_##code, "CUDA_" #code, text}

static const struct {
  CUresult code;
  const char *name, *text;
} errors[] = {
    ROW(SUCCESS, "no error"),
    ROW(ERROR_INVALID_VALUE, "invalid value"),
    ROW(ERROR_OUT_OF_MEMORY, "out of memory"),
    ROW(ERROR_NOT_INITIALIZED, "not initialized"),
    ROW(ERROR_DEINITIALIZED, "driver shutting down"),
    ROW(ERROR_NO_DEVICE, "no device"),
    ROW(ERROR_INVALID_DEVICE, "invalid device"),
    ROW(ERROR_INVALID_IMAGE, "invalid image"),
    ROW(ERROR_INVALID_CONTEXT, "invalid context"),
    ROW(ERROR_NO_BINARY_FOR_GPU, "no binary for gpu"),
    ROW(ERROR_UNSUPPORTED_LIMIT, "unsupported limit"),
    ROW(ERROR_PEER_ACCESS_UNSUPPORTED, "peer access unsupported"),
    ROW(ERROR_INVALID_PTX, "invalid ptx"),
    ROW(ERROR_JIT_COMPILER_NOT_FOUND, "jit compiler not found"),
    ROW(ERROR_INVALID_HANDLE, "invalid handle"),
    ROW(ERROR_NOT_FOUND, "not found"),
    ROW(ERROR_NOT_READY, "not ready"),
    ROW(ERROR_ILLEGAL_ADDRESS, "illegal address"),
    ROW(ERROR_LAUNCH_OUT_OF_RESOURCES, "launch out of resources"),
    ROW(ERROR_PEER_ACCESS_ALREADY_ENABLED, "peer access already enabled"),
    ROW(ERROR_HOST_MEMORY_ALREADY_REGISTERED, "host memory already registered"),
    ROW(ERROR_HOST_MEMORY_NOT_REGISTERED, "host memory not registered"),
    ROW(ERROR_UNKNOWN, "unknown error"),
};

static CUresult describe(CUresult code, bool wants_name, const char **text) {
  for (size_t i = 0; i < sizeof errors / sizeof *errors; i++) {
    if (errors[i].code != code) continue;
    *text = wants_name ? errors[i].name : errors[i].text;
    return CUDA_SUCCESS;
  }
  *text = NULL;
  return CUDA_ERROR_INVALID_VALUE;
}

API cuGetErrorName(CUresult code, const char **name) {
  CORE_CALL(CUDA_ERROR_INVALID_VALUE);
  return describe(code, true, name);
}

API cuGetErrorString(CUresult code, const char **text) {
  CORE_CALL(CUDA_ERROR_INVALID_VALUE);
  return describe(code, false, text);
}
