#include "backend/gpu/launch.h"

#include "backend/gpu/copies.h"
#include "backend/gpu/grid.h"
#include "backend/gpu/image.h"
#include "backend/gpu/memory.h"
#include "base/settings.h"
#include "base/source.h"

#include <inttypes.h>

#define NO_ENVIRONMENT UINTPTR_MAX
enum { BUFFER_ALIGNMENT = 256 };

// From clang 18 to 22.
typedef struct {
  uint32_t counters[2];
  uint64_t reduction_buffer;
} old_environment;

typedef struct {
  uint64_t reduction_buffer, fallback_memory;
  uint32_t counter, team_memory;
  uint8_t fallback_taken, padding[7];
} environment;

static lt_status settle_team_memory(const lt_gpu_queue *queue, const lt_launch *request,
                                    lt_gpu_grid *grid, environment *told) {
  uint64_t wanted = LT_MAX(request->team_memory, lt_setting_value(LT_SETTING_TEAM_MEMORY));
  uint32_t most = queue->device->limits.most_team_memory;
  most -= LT_MIN(most, queue->kernel->function.static_team_memory);
  if (wanted <= most) {
    told->team_memory = grid->team_memory = (uint32_t)wanted;
    return LT_OK;
  }
  if (request->environment != LT_ENVIRONMENT_LAST || request->memory_fallback == LT_FALLBACK_STOP)
    return lt_fail("it asks for %" PRIu64
                   " bytes of dynamic shared memory, and a team has %" PRIu32,
                   wanted, most);
  told->fallback_taken = request->memory_fallback;
  if (told->fallback_taken == LT_FALLBACK_DEVICE_MEMORY) told->team_memory = request->team_memory;
  return LT_OK;
}

// The environment and its buffers lie one after the other in the queue's scratch memory.
static lt_status write_environment(lt_gpu_queue *queue, const lt_gpu_grid *grid, bool is_old,
                                   environment told) {
  const lt_gpu_kernel *kernel = queue->kernel;
  size_t teams = (size_t)grid->teams[0] * grid->teams[1] * grid->teams[2];
  size_t reduction = lt_round_up(kernel->reduction_size *
                                     (kernel->reduction_slots ? kernel->reduction_slots : teams),
                                 BUFFER_ALIGNMENT);
  size_t fallback = told.fallback_taken ? teams * told.team_memory : 0;
  size_t size = BUFFER_ALIGNMENT + reduction + fallback;
  if (!lt_gpu_grow_buffer(queue->device, &queue->scratch, size))
    return lt_fail("there is no memory left for its %zu bytes of reductions and team memory", size);
  uintptr_t start = queue->scratch.address;
  if (reduction) told.reduction_buffer = start + BUFFER_ALIGNMENT;
  if (fallback) told.fallback_memory = start + BUFFER_ALIGNMENT + reduction;
  old_environment old = {{0, 0}, told.reduction_buffer};
  return is_old ? lt_gpu_copy_bytes(queue, start, &old, sizeof old)
                : lt_gpu_copy_bytes(queue, start, &told, sizeof told);
}

// A cubin does not name its compiler, but a kernel's own variables tell 18 from those before.
static lt_status settle_place(const lt_gpu_kernel *kernel, lt_environment_place *place) {
  if (*place == LT_ENVIRONMENT_BY_IMAGE && (kernel->has_environment || kernel->has_old_mode)) {
    *place = kernel->has_environment ? LT_ENVIRONMENT_FIRST : LT_ENVIRONMENT_NONE;
    return LT_OK;
  }
  // Constructors take no parameters, whichever compiler built them.
  if (*place == LT_ENVIRONMENT_NONE && kernel->mode == LT_GPU_BARE) return LT_OK;
  return lt_convention_settle(kernel->image->convention, place);
}

lt_status lt_gpu_launch(lt_gpu_queue *queue, const lt_launch *request) {
  lt_gpu_kernel *kernel = request->kernel;
  lt_environment_place place = request->environment;
  lt_gpu_grid grid;
  environment told = {0};
  queue->kernel = kernel;
  if (kernel->image->server) lt_gpu_rpc_begin(kernel->image->server);
  LT_TRY(lt_gpu_kernel_prepare(kernel));
  LT_TRY(settle_place(kernel, &place));
  LT_TRY(lt_gpu_choose_grid(queue->device, kernel, request, &grid));
  LT_TRY(settle_team_memory(queue, request, &grid, &told));
  bool is_last = place == LT_ENVIRONMENT_LAST && request->parameter_count;
  uintptr_t address = NO_ENVIRONMENT, *parameters = request->parameters;
  size_t count = request->parameter_count;
  if (kernel->reduction_size || (is_last && (told.team_memory || told.fallback_taken))) {
    LT_TRY(write_environment(queue, &grid, !is_last, told));
    address = queue->scratch.address;
  }
  if (is_last) parameters[count - 1] = address;
  if (place == LT_ENVIRONMENT_FIRST) {
    *--parameters = address;
    count++;
  }
  return queue->device->driver->launch(
      queue->stream, kernel->function.handle, &grid,
      (lt_bytes){(const unsigned char *)parameters, count * sizeof *parameters});
}

lt_status lt_gpu_foresee_launch(const lt_launch *request, lt_launch_shape *shape) {
  static const char *const modes[] = {[LT_GPU_BARE] = "BARE",
                                      [LT_GPU_GENERIC] = "Generic",
                                      [LT_GPU_SPMD] = "SPMD",
                                      [LT_GPU_MADE_SPMD] = "Generic-SPMD",
                                      [LT_GPU_SPMD_LOOPLESS] = "SPMD-No-Loop"};
  lt_gpu_kernel *kernel = request->kernel;
  lt_gpu_grid grid;
  LT_TRY(lt_gpu_enter(kernel->image->device));
  LT_TRY(lt_gpu_kernel_prepare(kernel));
  LT_TRY(lt_gpu_choose_grid(kernel->image->device, kernel, request, &grid));
  memcpy(shape->teams, grid.teams, sizeof grid.teams);
  memcpy(shape->threads, grid.threads, sizeof grid.threads);
  shape->mode = modes[kernel->mode];
  return LT_OK;
}

void lt_gpu_launch_end(lt_gpu_queue *queue) {
  if (queue->kernel && queue->kernel->image->server) lt_gpu_rpc_end(queue->kernel->image->server);
}

lt_status lt_gpu_blame(const lt_gpu_queue *queue, lt_status failure) {
  int number = queue->device->place.number;
  if (!queue->kernel) return lt_status_wrap(failure, "a copy failed on device %d", number);
  const char *name = queue->kernel->name;
  if (!lt_source_kernel_line(name))
    return lt_status_wrap(failure, "the kernel %.300s failed on device %d", name, number);
  return lt_status_wrap(failure, "the kernel %.300s, from line %u, failed on device %d", name,
                        lt_source_kernel_line(name), number);
}
