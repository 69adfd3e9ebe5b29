// The driver's table and the back end's, on CUDA's driver API.
#include "backend/cuda/cuda.h"

#include "backend/cuda/api.h"
#include "backend/gpu/gpu.h"
#include "base/clock.h"
#include "base/log.h"
#include "base/settings.h"

#include <stdio.h>

typedef struct {
  int device;
  void *context; // the primary one, which CUDA's libraries use too
  size_t most_pitch;
  uint32_t usual_team_memory, most_team_memory; // without and with asking
  _Atomic uint64_t peers_asked;                 // a bit for each device
  atomic_bool may_print;                        // a module uses the driver's printf
} cuda_context;

// Cubins and PTX, loaded as CUDA modules. The handles are CUDA's own.

static lt_status load_module(lt_gpu_context *context, const lt_image *image,
                             lt_gpu_module **module) {
  lt_bytes names =
      image->format == LT_IMAGE_ELF ? lt_elf_bytes_of(&image->elf, ".strtab") : image->bytes;
  if (lt_bytes_after(names, "vprintf").size) ((cuda_context *)context)->may_print = true;
  // The driver reads PTX up to a null byte, which the image need not have.
  char *text = image->format == LT_IMAGE_PTX
                   ? strndup((const char *)image->bytes.at, image->bytes.size)
                   : NULL;
  if (image->format == LT_IMAGE_PTX && !text) return lt_out_of_memory();
  char log[400] = "";
  int options[] = {LT_CUDA_LOG_BUFFER, LT_CUDA_LOG_SIZE};
  void *values[] = {log, (void *)(sizeof log - 1)}, *loaded = NULL;
  lt_status status =
      LT_CUDA(cuModuleLoadDataEx, &loaded, text ? text : (const char *)image->bytes.at,
              LT_COUNT_OF(options), options, values);
  free(text);
  if (!status) *module = loaded;
  log[strcspn(log, "\n")] = '\0';
  return status && *log ? lt_status_wrap(status, "%s", log) : status;
}

static void unload_module(lt_gpu_module *module) { lt_cuda.cuModuleUnload(module); }

static lt_status find_global(lt_gpu_module *module, const char *name, lt_range *global) {
  int result = lt_cuda.cuModuleGetGlobal_v2(&global->address, &global->size, module, name);
  if (result != LT_CUDA_NOT_FOUND) return lt_cuda_check("cuModuleGetGlobal", result);
  *global = (lt_range){0};
  return LT_OK;
}

// The driver refuses the index after the last.
static lt_status count_parameters(void *function, lt_kernel_parameters *parameters) {
  *parameters = (lt_kernel_parameters){.is_known = lt_cuda.cuFuncGetParamInfo != NULL};
  for (size_t offset, size; parameters->is_known; parameters->count++) {
    int result = lt_cuda.cuFuncGetParamInfo(function, parameters->count, &offset, &size);
    if (result == LT_CUDA_INVALID_VALUE) break;
    LT_TRY(lt_cuda_check("cuFuncGetParamInfo", result));
    if (size > sizeof(uintptr_t))
      return lt_fail("it has a parameter of %zu bytes, and a program passes only words", size);
  }
  return LT_OK;
}

static lt_status find_function(lt_gpu_module *module, const char *name,
                               lt_gpu_function_facts *facts) {
  void *function = NULL;
  int result = lt_cuda.cuModuleGetFunction(&function, module, name), threads, memory;
  *facts = (lt_gpu_function_facts){0};
  if (result == LT_CUDA_NOT_FOUND) return LT_OK;
  LT_TRY(lt_cuda_check("cuModuleGetFunction", result));
  LT_TRY(LT_CUDA(cuFuncGetAttribute, &threads, LT_CUDA_FUNCTION_MOST_THREADS, function));
  LT_TRY(LT_CUDA(cuFuncGetAttribute, &memory, LT_CUDA_FUNCTION_STATIC_MEMORY, function));
  lt_kernel_parameters parameters;
  LT_TRY(count_parameters(function, &parameters));
  *facts = (lt_gpu_function_facts){function, (uint32_t)threads, 0, (uint32_t)memory, parameters};
  return LT_OK;
}

// Copies, launches and waits on a CUDA stream.

typedef struct {
  cuda_context *context;
  void *handle;
  void *events[LT_GPU_MARKS], *leader_event, *end_event; // made on first use
  LT_VECTOR(void *) parameters;                          // where those of a launch are
} cuda_stream;

static lt_status open_stream(lt_gpu_context *context, lt_gpu_stream **stream) {
  cuda_stream *opened = calloc(1, sizeof *opened);
  if (!opened) return lt_out_of_memory();
  opened->context = (cuda_context *)context;
  lt_status status = LT_CUDA(cuStreamCreate, &opened->handle, LT_CUDA_NON_BLOCKING);
  if (status) free(opened);
  else *stream = (lt_gpu_stream *)opened;
  return status;
}

// Without this the driver takes a peer's data through the host, which is slower but right.
static void ask_for_peer(cuda_context *context, const cuda_context *peer) {
  uint64_t bit = (uint64_t)1 << (peer->device % 64);
  int can_reach = 0;
  if (atomic_fetch_or(&context->peers_asked, bit) & bit) return;
  lt_cuda.cuDeviceCanAccessPeer(&can_reach, context->device, peer->device);
  if (can_reach) lt_cuda.cuCtxEnablePeerAccess(peer->context, 0);
}

static lt_status copy_row(const cuda_stream *stream, const lt_gpu_copy *copy, size_t row) {
  uintptr_t to = copy->to + row * copy->rows.to_pitch,
            from = copy->from + row * copy->rows.from_pitch;
  if (copy->kind == LT_OP_COPY_IN)
    return LT_CUDA(cuMemcpyHtoDAsync_v2, to, (const void *)from, copy->size, stream->handle);
  if (copy->kind == LT_OP_COPY_OUT)
    return LT_CUDA(cuMemcpyDtoHAsync_v2, (void *)to, from, copy->size, stream->handle);
  const cuda_context *source = (cuda_context *)copy->source;
  if (source == stream->context)
    return LT_CUDA(cuMemcpyDtoDAsync_v2, to, from, copy->size, stream->handle);
  ask_for_peer(stream->context, source);
  return LT_CUDA(cuMemcpyPeerAsync, to, stream->context->context, from, source->context, copy->size,
                 stream->handle);
}

static lt_cuda_side side_at(uintptr_t address, bool is_host, size_t pitch) {
  if (is_host)
    return (lt_cuda_side){
        .memory_type = LT_CUDA_HOST_MEMORY, .host = (void *)address, .pitch = pitch};
  return (lt_cuda_side){.memory_type = LT_CUDA_DEVICE_MEMORY, .device = address, .pitch = pitch};
}

static lt_status start_copy(lt_gpu_stream *handle, const lt_gpu_copy *copy) {
  const cuda_stream *stream = (cuda_stream *)handle;
  lt_rows rows = copy->rows;
  // Within a device, CUDA promises 2-D copies only for pitches that it has chosen itself.
  if (rows.count > 1 && copy->kind != LT_OP_COPY_ACROSS &&
      LT_MAX(rows.to_pitch, rows.from_pitch) <= stream->context->most_pitch) {
    lt_cuda_rectangle rectangle = {
        side_at(copy->from, copy->kind == LT_OP_COPY_IN, rows.from_pitch),
        side_at(copy->to, copy->kind == LT_OP_COPY_OUT, rows.to_pitch), copy->size, rows.count};
    return LT_CUDA(cuMemcpy2DAsync_v2, &rectangle, stream->handle);
  }
  for (size_t row = 0; row < rows.count; row++) LT_TRY(copy_row(stream, copy, row));
  return LT_OK;
}

static lt_status start_fill(lt_gpu_stream *stream, lt_range range, unsigned char byte) {
  return LT_CUDA(cuMemsetD8Async, range.address, byte, range.size, ((cuda_stream *)stream)->handle);
}

// A kernel gets more than the usual shared memory only on request. It asks for all that there is,
// so that threads which launch it with different amounts cannot undo each other's request.
static lt_status allow_team_memory(const cuda_context *context, void *function, uint32_t wanted) {
  int fixed;
  LT_TRY(LT_CUDA(cuFuncGetAttribute, &fixed, LT_CUDA_FUNCTION_STATIC_MEMORY, function));
  if ((uint32_t)fixed + wanted <= context->usual_team_memory) return LT_OK;
  return LT_CUDA(cuFuncSetAttribute, function, LT_CUDA_FUNCTION_MOST_DYNAMIC_MEMORY,
                 (int)context->most_team_memory - fixed);
}

static lt_status launch(lt_gpu_stream *handle, lt_gpu_function *function, const lt_gpu_grid *grid,
                        lt_bytes parameters) {
  cuda_stream *stream = (cuda_stream *)handle;
  if (grid->team_memory) LT_TRY(allow_team_memory(stream->context, function, grid->team_memory));
  // The driver takes as many pointers as the kernel has parameters. Where that number is unknown it
  // gets a buffer, whose size it checks.
  size_t count = lt_cuda.cuFuncGetParamInfo ? parameters.size / sizeof(uintptr_t) : 0;
  if (!LT_VECTOR_RESERVE(stream->parameters, count)) return lt_out_of_memory();
  for (size_t i = 0; i < count; i++)
    stream->parameters.at[i] = (void *)(parameters.at + i * sizeof(uintptr_t));
  void *extra[] = {(void *)LT_CUDA_PARAMETERS_AT, (void *)parameters.at,
                   (void *)LT_CUDA_PARAMETERS_SIZE, &parameters.size,
                   (void *)LT_CUDA_PARAMETERS_END};
  return LT_CUDA(cuLaunchKernel, function, grid->teams[0], grid->teams[1], grid->teams[2],
                 grid->threads[0], grid->threads[1], grid->threads[2], grid->team_memory,
                 stream->handle, count ? stream->parameters.at : NULL,
                 !count && parameters.size ? extra : NULL);
}

static lt_status record(void **event, unsigned flags, const cuda_stream *stream) {
  if (!*event) LT_TRY(LT_CUDA(cuEventCreate, event, LT_CUDA_WITHOUT_TIMING | flags));
  return LT_CUDA(cuEventRecord, *event, stream->handle);
}

static lt_status set_mark(lt_gpu_stream *handle, int mark) {
  cuda_stream *stream = (cuda_stream *)handle;
  return record(&stream->events[mark], LT_CUDA_BLOCKING_SYNC, stream);
}

// A wait goes by the event's record at the time of the call, so one event serves all leaders.
static lt_status follow(lt_gpu_stream *handle, const lt_gpu_stream *leader) {
  cuda_stream *stream = (cuda_stream *)handle;
  LT_TRY(record(&stream->leader_event, 0, (const cuda_stream *)leader));
  return LT_CUDA(cuStreamWaitEvent, stream->handle, stream->leader_event, 0);
}

static lt_status query(lt_gpu_stream *handle, int mark, bool *is_done) {
  const cuda_stream *stream = (cuda_stream *)handle;
  bool is_all = mark == LT_GPU_ALL_WORK;
  int result =
      is_all ? lt_cuda.cuStreamQuery(stream->handle) : lt_cuda.cuEventQuery(stream->events[mark]);
  if (result != LT_CUDA_NOT_READY)
    LT_TRY(lt_cuda_check(is_all ? "cuStreamQuery" : "cuEventQuery", result));
  // What kernels have printed is written out by a wait, and not by a query.
  if (result == LT_CUDA_SUCCESS && is_all && stream->context->may_print)
    LT_TRY(LT_CUDA(cuStreamSynchronize, stream->handle));
  *is_done = result == LT_CUDA_SUCCESS;
  return LT_OK;
}

// The driver's own wait spins unless the context's flags say otherwise, and those belong to CUDA's
// libraries too. An event can ask for sleep by itself. Waking takes tens of microseconds, so it
// polls first for long enough to make that a small part.
static lt_status wait_for(lt_gpu_stream *handle, int mark) {
  enum { SPIN_NS = 1000000, QUERIES_PER_ROUND = 16 };
  cuda_stream *stream = (cuda_stream *)handle;
  for (uint64_t start = 0, now = 0; now - start < SPIN_NS;) {
    for (int i = 0; i < QUERIES_PER_ROUND; i++) {
      bool is_done = false;
      LT_TRY(query(handle, mark, &is_done));
      if (is_done) return LT_OK;
    }
    now = lt_now_ns();
    if (!start) start = now;
  }
  if (mark != LT_GPU_ALL_WORK) return LT_CUDA(cuEventSynchronize, stream->events[mark]);
  LT_TRY(record(&stream->end_event, LT_CUDA_BLOCKING_SYNC, stream));
  return LT_CUDA(cuEventSynchronize, stream->end_event);
}

// The devices, their contexts and their memory.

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
  unsigned char uuid[16] = {0}, whole_gpu[16] = {0};
  if (!about.failure) about.failure = LT_CUDA(cuDeviceGetUuid_v2, uuid, about.device);
  if (!about.failure) about.failure = LT_CUDA(cuDeviceGetUuid, whole_gpu, about.device);
  // As nvidia-smi and CUDA_VISIBLE_DEVICES write it.
  char *next = stpcpy(known.uid, memcmp(uuid, whole_gpu, sizeof uuid) == 0 ? "GPU" : "MIG");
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

static lt_status read_limits(int index, cuda_context *context, lt_gpu_limits *limits) {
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
  return LT_CUDA(cuCtxSetCurrent, ((cuda_context *)context)->context);
}

static lt_status set_limit(int limit, lt_setting_id setting) {
  uint64_t size = lt_setting_value(setting);
  lt_status status = size ? LT_CUDA(cuCtxSetLimit, limit, size) : LT_OK;
  return status ? lt_status_wrap(status, "%s", lt_settings[setting].variable) : LT_OK;
}

static lt_status start_context(int index, cuda_context *context, lt_gpu_limits *limits) {
  LT_TRY(read_limits(index, context, limits));
  LT_TRY(LT_CUDA(cuDevicePrimaryCtxRetain, &context->context, context->device));
  LT_TRY(enter((lt_gpu_context *)context));
  LT_TRY(set_limit(LT_CUDA_STACK_LIMIT, LT_SETTING_STACK_SIZE));
  return set_limit(LT_CUDA_HEAP_LIMIT, LT_SETTING_HEAP_SIZE);
}

static lt_status open_context(int index, lt_gpu_context **context, lt_gpu_limits *limits) {
  cuda_context *opened = calloc(1, sizeof *opened);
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

// Kernels and copies can use any of the driver's memory as the device's.
static lt_range find_allocation(lt_gpu_context *context, uintptr_t address, lt_memory_kind kind) {
  (void)context;
  int asked[] = {LT_CUDA_POINTER_TYPE, LT_CUDA_POINTER_RANGE_START, LT_CUDA_POINTER_RANGE_SIZE};
  unsigned type = 0;
  lt_range found = {0};
  void *answers[] = {&type, &found.address, &found.size};
  int result = lt_cuda.cuPointerGetAttributes(LT_COUNT_OF(asked), asked, answers, address);
  bool is_of_kind = kind == LT_MEMORY_PINNED_HOST ? type == LT_CUDA_HOST_MEMORY : type != 0;
  return result == LT_CUDA_SUCCESS && is_of_kind ? found : (lt_range){0};
}

static void foreign_handles(lt_gpu_context *handle, lt_gpu_stream *stream,
                            lt_foreign_handles *handles) {
  enum { RUNTIME_CUDA = 1, VENDOR_NVIDIA = 11 };
  const cuda_context *context = (cuda_context *)handle;
  *handles = (lt_foreign_handles){.runtime_id = RUNTIME_CUDA,
                                  .vendor_id = VENDOR_NVIDIA,
                                  .runtime_name = "cuda",
                                  .vendor_name = "nvidia",
                                  .device = (void *)(intptr_t)context->device,
                                  .context = context->context,
                                  .queue = ((cuda_stream *)stream)->handle};
}

static const lt_gpu_driver driver = {
    .open = open_context,
    .enter = enter,
    .load = load_module,
    .unload = unload_module,
    .find_global = find_global,
    .find_function = find_function,
    .allocate = allocate,
    .release = release,
    .pin = pin,
    .unpin = unpin,
    .find_allocation = find_allocation,
    .open_stream = open_stream,
    .copy = start_copy,
    .fill = start_fill,
    .launch = launch,
    .mark = set_mark,
    .follow = follow,
    .wait = wait_for,
    .query = query,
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
