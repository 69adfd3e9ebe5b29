// The GPUs, from STAND_IN_CUDA: a list such as "sm_80,sm_90:megabytes=64:processors=4". Further
// options are `alone`, for no peer access, `hmm`, for access to all host memory, and `lenient`, for
// a driver that works out which context a call means, and reads pageable memory at once. LLVM 19
// relies on both. With `packed`, small allocations touch each other. With `slow`, a kernel outlasts
// any polling. With `mig`, it is an instance of the first GPU.
#include "driver.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MOST_DEVICES = 16 };

static struct CUctx_st machine[MOST_DEVICES];
static CUcontext visible[MOST_DEVICES];
static int visible_count;
static pid_t starter;
static bool has_shut_down;

static int option(const char *text, const char *name, int usual) {
  const char *found = strstr(text, name);
  return found ? (int)strtol(found + strlen(name), NULL, 10) : usual;
}

static int build_machine(void) {
  const char *setting = getenv("STAND_IN_CUDA");
  char *list = strdup(setting ? setting : "sm_80"), *rest = NULL;
  int count = 0;
  for (char *text = strtok_r(list, ",", &rest); text && count < MOST_DEVICES;
       text = strtok_r(NULL, ",", &rest), count++) {
    machine[count] =
        (struct CUctx_st){.device = {.capacity = (size_t)option(text, ":megabytes=", 4096) << 20,
                                     .bit = (uint64_t)1 << count},
                          .index = count,
                          .sm = option(text, "sm_", 80),
                          .processors = option(text, ":processors=", 108),
                          .has_peers = !strstr(text, ":alone"),
                          .reaches_host_memory = strstr(text, ":hmm"),
                          .infers_contexts = strstr(text, ":lenient"),
                          .packs_blocks = strstr(text, ":packed"),
                          .is_slow = strstr(text, ":slow"),
                          .is_mig = strstr(text, ":mig"),
                          .limits = {1024, 1 << 20, 8 << 20}};
    snprintf(machine[count].device.name, sizeof machine[count].device.name, "cuda%d", count);
  }
  free(list);
  return count;
}

// The list ends at the first entry that names no device.
static void choose_visible(int count) {
  const char *list = getenv("CUDA_VISIBLE_DEVICES");
  for (int i = 0; !list && i < count; i++) visible[visible_count++] = &machine[i];
  while (list && visible_count < count) {
    char *end;
    long index = strtol(list, &end, 10);
    if (end == list || index < 0 || index >= MOST_DEVICES || index >= count) return;
    visible[visible_count++] = &machine[index];
    list = *end == ',' ? end + 1 : NULL;
  }
}

static void shut_down(void) {
  if (starter != getpid()) return; // in a child, another thread may have had the lock
  core_lock();
  has_shut_down = true;
  core_unlock();
}

// A caller cannot know of either, so asking is no mistake.
static CUresult check_alive(void) {
  if (has_shut_down) return CUDA_ERROR_DEINITIALIZED;
  return starter && starter != getpid() ? CUDA_ERROR_NOT_INITIALIZED : CUDA_SUCCESS;
}

API cuInit(unsigned flags) {
  CORE_CALL(CUDA_ERROR_UNKNOWN);
  REQUIRE(flags == 0, INVALID_VALUE, "the flags must be 0");
  TRY(check_alive());
  if (!starter && atexit(shut_down) != 0) return CUDA_ERROR_OUT_OF_MEMORY;
  starter = getpid();
  if (!visible_count) choose_visible(build_machine());
  return visible_count ? CUDA_SUCCESS : CUDA_ERROR_NO_DEVICE;
}

CUresult check_initialised(void) {
  TRY(check_alive());
  REQUIRE(visible_count, NOT_INITIALIZED, "cuInit has not succeeded");
  return CUDA_SUCCESS;
}

CUresult find_device(CUdevice ordinal, CUcontext *context) {
  REQUIRE(ordinal >= 0 && ordinal < visible_count, INVALID_DEVICE, "no device %d", ordinal);
  *context = visible[ordinal];
  return CUDA_SUCCESS;
}

bool is_context(CUcontext context) {
  for (int i = 0; i < visible_count; i++)
    if (visible[i] == context) return context->references > 0;
  return false;
}

API cuDriverGetVersion(int *version) {
  CORE_CALL(CUDA_ERROR_UNKNOWN);
  *version = 13000;
  return CUDA_SUCCESS;
}

API cuDeviceGetCount(int *count) {
  DRIVER_CALL();
  *count = visible_count;
  return CUDA_SUCCESS;
}

API cuDeviceGet(CUdevice *device, int ordinal) {
  DRIVER_CALL();
  CUcontext context;
  TRY(find_device(ordinal, &context));
  *device = ordinal;
  return CUDA_SUCCESS;
}

API cuCtxGetDevice(CUdevice *device) {
  CONTEXT_CALL(UNKNOWN);
  for (int i = 0; i < visible_count; i++)
    if (visible[i] == current) *device = i;
  return CUDA_SUCCESS;
}
