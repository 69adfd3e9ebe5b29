#include "backend/cuda/cuda.h"

#include "backend/cuda/driver.h"
#include "backend/gpu/gpu.h"
#include "base/log.h"
#include "base/settings.h"

#include <stdio.h>

enum { USUAL_THREADS = 128, USUAL_TEAMS = 3200, NANOSECONDS = 1000000000 };

// After a failure it asks no more, and answers 0.
typedef struct {
  int device;
  lt_status failure;
} inquiry;

static inquiry inquire(int index) {
  inquiry about = {0};
  about.failure = LT_CUDA(cuDeviceGet, &about.device, index);
  return about;
}

static uint32_t ask(inquiry *about, int attribute) {
  int value = 0;
  if (!about->failure)
    about->failure = LT_CUDA(cuDeviceGetAttribute, &value, attribute, about->device);
  return about->failure ? 0 : (uint32_t)value;
}

static lt_device_traits traits(int index) {
  inquiry about = inquire(index);
  lt_device_traits known = {.target = {.machine = EM_CUDA}};
  uint32_t major = ask(&about, LT_CUDA_MAJOR), minor = ask(&about, LT_CUDA_MINOR);
  known.meets = lt_requirements_possible(known.target);
  if (!ask(&about, LT_CUDA_REACHES_PAGEABLE_MEMORY))
    known.meets &= ~(uint64_t)LT_REQUIRES_SHARED_MEMORY;
  unsigned char uuid[16] = {0};
  if (!about.failure) about.failure = LT_CUDA(cuDeviceGetUuid, uuid, about.device);
  // As nvidia-smi and CUDA_VISIBLE_DEVICES write it.
  char *next = stpcpy(known.uid, "GPU");
  for (size_t i = 0; i < sizeof uuid; i++)
    next +=
        snprintf(next, 4, i == 0 || (i >= 4 && i <= 10 && i % 2 == 0) ? "-%02x" : "%02x", uuid[i]);
  // With no level, no image fits it.
  if (!about.failure) known.target.level = (uint16_t)(10 * major + minor);
  else
    lt_log_warning(NULL, &lt_cuda_backend,
                   lt_status_wrap(about.failure, "NVIDIA GPU %d cannot be used", index));
  return known;
}

static void describe(int index, lt_device_info *info) {
  inquiry about = inquire(index);
  size_t bytes = 0;
  *info =
      (lt_device_info){.name = "NVIDIA GPU", .compute_units = (int)ask(&about, LT_CUDA_PROCESSORS)};
  if (!about.failure) lt_cuda.cuDeviceGetName(info->name, sizeof info->name - 1, about.device);
  if (!about.failure) lt_cuda.cuDeviceTotalMem_v2(&bytes, about.device);
  info->memory_bytes = bytes;
  lt_status_free(about.failure);
}

static lt_status read_limits(int index, lt_cuda_context *context, lt_gpu_limits *limits) {
  inquiry about = inquire(index);
  *limits = (lt_gpu_limits){
      .usual_threads = USUAL_THREADS, .usual_teams = USUAL_TEAMS, .clock_rate = NANOSECONDS};
  limits->warp_size = ask(&about, LT_CUDA_WARP_SIZE);
  limits->most_threads = ask(&about, LT_CUDA_MOST_THREADS);
  for (int axis = 0; axis < 3; axis++) {
    limits->most_block[axis] = ask(&about, LT_CUDA_MOST_BLOCK_X + axis);
    limits->most_teams[axis] = ask(&about, LT_CUDA_MOST_GRID_X + axis);
  }
  uint32_t processors = ask(&about, LT_CUDA_PROCESSORS);
  limits->resident_warps =
      processors * (ask(&about, LT_CUDA_THREADS_PER_PROCESSOR) / LT_MAX(limits->warp_size, 1));
  context->device = about.device;
  context->most_pitch = ask(&about, LT_CUDA_MOST_PITCH);
  context->usual_team_memory = ask(&about, LT_CUDA_USUAL_SHARED_MEMORY);
  uint32_t on_request = ask(&about, LT_CUDA_MOST_SHARED_MEMORY);
  limits->most_team_memory = context->most_team_memory =
      LT_MAX(on_request, context->usual_team_memory);
  return about.failure;
}

static lt_status enter(lt_gpu_context *context) {
  return LT_CUDA(cuCtxSetCurrent, ((lt_cuda_context *)context)->context);
}

static lt_status set_limit(int limit, lt_setting_id setting) {
  uint64_t size = lt_setting_value(setting);
  lt_status status = size ? LT_CUDA(cuCtxSetLimit, limit, size) : LT_OK;
  return status ? lt_status_wrap(status, "%s", lt_settings[setting].variable) : LT_OK;
}

static lt_status start_context(int index, lt_cuda_context *context, lt_gpu_limits *limits) {
  LT_TRY(read_limits(index, context, limits));
  LT_TRY(LT_CUDA(cuDevicePrimaryCtxRetain, &context->context, context->device));
  LT_TRY(enter((lt_gpu_context *)context));
  LT_TRY(set_limit(LT_CUDA_STACK_LIMIT, LT_SETTING_STACK_SIZE));
  return set_limit(LT_CUDA_HEAP_LIMIT, LT_SETTING_HEAP_SIZE);
}

static lt_status open_context(int index, lt_gpu_context **context, lt_gpu_limits *limits) {
  lt_cuda_context *opened = calloc(1, sizeof *opened);
  lt_status status = opened ? start_context(index, opened, limits) : lt_out_of_memory();
  if (status) free(opened);
  else *context = (lt_gpu_context *)opened;
  return status;
}

static bool allocate(lt_gpu_context *context, lt_memory *memory) {
  (void)context;
  if (memory->kind == LT_MEMORY_DEVICE)
    return lt_cuda.cuMemAlloc_v2(&memory->address, memory->size) == LT_CUDA_SUCCESS;
  if (memory->kind == LT_MEMORY_MANAGED)
    return lt_cuda.cuMemAllocManaged(&memory->address, memory->size, LT_CUDA_ATTACH_GLOBAL) ==
           LT_CUDA_SUCCESS;
  void *pinned = NULL;
  int result = lt_cuda.cuMemHostAlloc(&pinned, memory->size, LT_CUDA_ALLOCATE_PORTABLE);
  memory->address = (uintptr_t)pinned;
  return result == LT_CUDA_SUCCESS;
}

static void release(lt_gpu_context *context, lt_memory memory) {
  (void)context;
  if (memory.kind == LT_MEMORY_PINNED_HOST) lt_cuda.cuMemFreeHost((void *)memory.address);
  else lt_cuda.cuMemFree_v2(memory.address);
}

static lt_status pin(lt_gpu_context *context, lt_range host, uintptr_t *pinned) {
  (void)context;
  int result = lt_cuda.cuMemHostRegister_v2((void *)host.address, host.size, LT_CUDA_PIN_PORTABLE);
  *pinned = result == LT_CUDA_SUCCESS ? host.address : 0;
  return result == LT_CUDA_ALREADY_PINNED ? LT_OK : lt_cuda_check("cuMemHostRegister", result);
}

static void unpin(lt_gpu_context *context, lt_range host) {
  (void)context;
  lt_cuda.cuMemHostUnregister((void *)host.address);
}

static void foreign_handles(lt_gpu_context *handle, lt_gpu_stream *stream,
                            lt_foreign_handles *handles) {
  enum { RUNTIME_CUDA = 1, VENDOR_NVIDIA = 11 };
  const lt_cuda_context *context = (lt_cuda_context *)handle;
  *handles = (lt_foreign_handles){.runtime_id = RUNTIME_CUDA,
                                  .vendor_id = VENDOR_NVIDIA,
                                  .runtime_name = "cuda",
                                  .vendor_name = "nvidia",
                                  .device = (void *)(intptr_t)context->device,
                                  .context = context->context,
                                  .queue = lt_cuda_stream_handle(stream)};
}

static const lt_gpu_driver driver = {
    .open = open_context,
    .enter = enter,
    .load = lt_cuda_load,
    .unload = lt_cuda_unload,
    .find_global = lt_cuda_find_global,
    .find_function = lt_cuda_find_function,
    .allocate = allocate,
    .release = release,
    .pin = pin,
    .unpin = unpin,
    .open_stream = lt_cuda_open_stream,
    .copy = lt_cuda_copy,
    .fill = lt_cuda_fill,
    .launch = lt_cuda_launch,
    .mark = lt_cuda_mark,
    .follow = lt_cuda_follow,
    .wait = lt_cuda_wait,
    .query = lt_cuda_query,
    .foreign_handles = foreign_handles,
};

static lt_status open_device(int index, lt_device_place place, lt_backend_device **device) {
  return lt_gpu_open(&driver, index, place, device);
}

const lt_backend lt_cuda_backend = {
    .kind = "cuda",
    .machine = EM_CUDA,
    .count_devices = lt_cuda_start,
    .traits = traits,
    .describe = describe,
    .open = open_device,
    LT_GPU_OPERATIONS,
};
