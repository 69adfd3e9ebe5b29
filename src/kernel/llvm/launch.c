// A kernel of LLVM's: what its image says of it, its grid, and its launch environment.
#include "base/settings.h"
#include "kernel/llvm/llvm.h"

#include <inttypes.h>
#include <stdio.h>

typedef struct {
  uint8_t uses_state_machine, may_nest, mode;
  int32_t least_threads, most_threads, least_teams, most_teams;
  int32_t reduction_size, reduction_slots;
} stored_environment;

enum { ENVIRONMENT_WITH_SLOTS = 48 }; // with the pointers that follow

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

// Reads the start of the variable that has the kernel's name and `suffix`. `*found` is its size.
static lt_status read_companion(const lt_kernel *kernel, const char *suffix, lt_range value,
                                size_t *found) {
  char *name;
  if (asprintf(&name, "%s%s", kernel->name, suffix) < 0) return lt_out_of_memory();
  lt_kernel_image *image = kernel->image;
  lt_range global = {0};
  lt_status status = image->services->find_global(image, name, &global);
  free(name);
  *found = global.size;
  if (status || !*found) return status;
  lt_op read = {LT_OP_COPY_OUT, 0, value.address, global.address, LT_MIN(value.size, global.size)};
  return image->services->run(image, read, NULL);
}

static uint32_t positive(int32_t value) { return value > 0 ? (uint32_t)value : 0; }

// ROCm's compilers give each kernel a team size, and keep its mode outside its environment.
static lt_status adapt_to_rocm(const lt_kernel *kernel, stored_environment *stored) {
  enum { OLD_NO_LOOP = 4, OLD_BIG_JUMP_LOOP = 5, BIG_JUMP_LOOP = 7, CROSS_TEAM_REDUCTION = 8 };
  uint16_t threads = 0;
  uint8_t is_spread = 0;
  size_t size;
  LT_TRY(read_companion(kernel, "_wg_size", (lt_range){(uintptr_t)&threads, 2}, &size));
  if (!size) return LT_OK;
  LT_TRY(read_companion(kernel, "_exec_mode", (lt_range){(uintptr_t)&stored->mode, 1}, &size));
  LT_TRY(read_companion(kernel, "_multi_device", (lt_range){(uintptr_t)&is_spread, 1}, &size));
  // The host's code has sized its buffers for the grid that ROCm's runtime would choose.
  if (stored->mode == CROSS_TEAM_REDUCTION)
    return lt_fail(
        "it is one of amdclang's cross-team reductions, which need ROCm's runtime; build "
        "it with -fno-openmp-target-xteam-reduction");
  if (is_spread)
    return lt_fail("amdclang built it for several devices at once, which needs ROCm's runtime; "
                   "build it without -fopenmp-target-multi-device");
  if (stored->mode == OLD_NO_LOOP) stored->mode = LT_LLVM_SPMD_LOOPLESS;
  // Its threads stride over the loop by the size of the grid, whichever that is.
  if (stored->mode == OLD_BIG_JUMP_LOOP || stored->mode == BIG_JUMP_LOOP)
    stored->mode = LT_LLVM_SPMD;
  if (threads && (stored->most_threads <= 0 || stored->most_threads > threads))
    stored->most_threads = threads;
  return LT_OK;
}

lt_status lt_llvm_prepare(lt_kernel *kernel) {
  stored_environment stored = {0};
  size_t size, old_size = 0;
  LT_TRY(read_companion(kernel, "_kernel_environment",
                        (lt_range){(uintptr_t)&stored, sizeof stored}, &size));
  if (!size)
    LT_TRY(read_companion(kernel, "_exec_mode", (lt_range){(uintptr_t)&stored.mode, 1}, &old_size));
  if (((const lt_llvm_image *)kernel->image->state)->machine == EM_AMDGPU)
    LT_TRY(adapt_to_rocm(kernel, &stored));
  if (stored.mode > LT_LLVM_MADE_SPMD && stored.mode != LT_LLVM_SPMD_LOOPLESS)
    return lt_fail("it has the unknown execution mode %d", stored.mode);
  lt_llvm_kernel *own = malloc(sizeof *own);
  if (!own) return lt_out_of_memory();
  *own = (lt_llvm_kernel){
      .mode = stored.mode,
      .has_environment = size,
      .has_old_mode = old_size,
      .least_threads = positive(stored.least_threads),
      .most_threads = positive(stored.most_threads),
      .reduction_size = positive(stored.reduction_size),
      .reduction_slots = size >= ENVIRONMENT_WITH_SLOTS ? positive(stored.reduction_slots) : 0};
  kernel->state = own;
  const lt_llvm_image *image = kernel->image->state;
  kernel->takes_turns = old_size && lt_llvm_lists_reduction(image->reductions, kernel->name);
  return LT_OK;
}

enum { LEAST_THREADS_FOR_SHORT_LOOP = 32 };

static uint64_t divide_up(uint64_t count, uint64_t by) { return (count - 1) / by + 1; }
static uint64_t capped(uint64_t value, uint64_t cap) { return cap ? LT_MIN(value, cap) : value; }

static uint32_t most_threads(const lt_kernel_device *device, const lt_kernel *kernel) {
  return (uint32_t)capped(device->limits.most_threads, kernel->most_threads);
}

static uint64_t most_teams_of(const lt_kernel_device *device, uint32_t threads) {
  return capped(device->limits.most_teams[0], device->limits.most_grid[0] / threads);
}

static lt_status take_as_given(const lt_kernel_device *device, const lt_kernel *kernel,
                               const lt_launch *launch, lt_gpu_grid *grid) {
  uint64_t threads = 1;
  for (int axis = 0; axis < 3; axis++) {
    if (axis && launch->bare_grid) {
      grid->teams[axis] = LT_MAX(launch->bare_grid[axis], 1);
      grid->threads[axis] = LT_MAX(launch->bare_grid[3 + axis], 1);
    }
    uint32_t most_teams = device->limits.most_teams[axis], most = device->limits.most_block[axis];
    if (grid->teams[axis] > most_teams || grid->threads[axis] > most)
      return lt_fail("it asks for %" PRIu32 " teams of %" PRIu32
                     " threads along %c, and the limits are %" PRIu32 " and %" PRIu32,
                     grid->teams[axis], grid->threads[axis], "xyz"[axis], most_teams, most);
    threads *= grid->threads[axis];
  }
  if (threads <= most_threads(device, kernel)) return LT_OK;
  return lt_fail("it asks for %" PRIu64 " threads in a team, and the limit is %" PRIu32, threads,
                 most_threads(device, kernel));
}

static uint32_t choose_threads(const lt_kernel_device *device, const lt_kernel *kernel,
                               int32_t requested) {
  const lt_llvm_kernel *own = kernel->state;
  uint32_t warp = kernel->warp_size ? kernel->warp_size : device->limits.warp_size;
  uint64_t extra = own->mode == LT_LLVM_GENERIC ? warp : 0;
  uint64_t threads = LT_MAX(device->limits.usual_threads, own->least_threads);
  if (requested > 0) threads = (uint64_t)requested + extra;
  else if (device->teams_thread_limit)
    threads = LT_MIN(threads, device->teams_thread_limit + extra);
  return (uint32_t)capped(LT_MIN(threads, most_threads(device, kernel)), own->most_threads);
}

// Smaller teams spread a short loop over more of the device.
static uint32_t narrow_for(uint64_t trip_count, uint32_t teams, uint32_t threads, uint32_t least) {
  uint64_t each = divide_up(trip_count, teams),
           narrower = least ? least : LEAST_THREADS_FOR_SHORT_LOOP;
  while (narrower < each && narrower < threads) narrower *= 2;
  return (uint32_t)LT_MIN(narrower, threads);
}

lt_status lt_llvm_choose_grid(const lt_kernel *kernel, const lt_launch *launch, lt_gpu_grid *grid) {
  const lt_kernel_device *device = kernel->image->device;
  const lt_llvm_kernel *own = kernel->state;
  *grid = (lt_gpu_grid){
      {(uint32_t)LT_MAX(launch->teams, 1), 1, 1}, {(uint32_t)LT_MAX(launch->threads, 1), 1, 1}, 0};
  if (own->mode == LT_LLVM_BARE) return take_as_given(device, kernel, launch, grid);
  uint32_t threads = choose_threads(device, kernel, launch->threads);
  uint32_t usual = (uint32_t)capped(device->limits.usual_teams, device->teams);
  uint64_t teams = launch->teams ? grid->teams[0] : usual, trips = launch->trip_count;
  if (own->mode == LT_LLVM_SPMD_LOOPLESS && trips) {
    teams = divide_up(trips, threads);
    if (teams > most_teams_of(device, threads))
      return lt_fail("it needs a thread for each of %" PRIu64 " iterations, which is too many",
                     trips);
  } else if (!launch->teams && trips) {
    if (own->mode == LT_LLVM_SPMD && launch->threads <= 0)
      threads = narrow_for(trips, usual, threads, device->least_loop_threads);
    teams = capped(own->mode == LT_LLVM_SPMD ? divide_up(trips, threads) : trips,
                   device->spreads_long_loops ? device->teams : usual);
  }
  grid->teams[0] = (uint32_t)LT_MIN(teams, most_teams_of(device, threads));
  grid->threads[0] = threads;
  return LT_OK;
}

static lt_status settle_team_memory(const lt_kernel *kernel, const lt_launch *request,
                                    lt_gpu_grid *grid, environment *told) {
  uint64_t wanted = LT_MAX(request->team_memory, lt_setting_value(LT_SETTING_TEAM_MEMORY));
  uint32_t most = kernel->image->device->limits.most_team_memory;
  most -= LT_MIN(most, kernel->static_team_memory);
  if (wanted <= most) {
    told->team_memory = grid->team_memory = (uint32_t)wanted;
    return LT_OK;
  }
  if (request->environment != LT_ENVIRONMENT_LAST ||
      request->groupprivate_fallback == LT_GROUPPRIVATE_STOP)
    return lt_fail("it asks for %" PRIu64
                   " bytes of dynamic shared memory, and a team has %" PRIu32,
                   wanted, most);
  told->fallback_taken = request->groupprivate_fallback;
  if (told->fallback_taken == LT_GROUPPRIVATE_DEVICE_MEMORY)
    told->team_memory = request->team_memory;
  return LT_OK;
}

// The environment and its buffers lie one after the other in the launch's scratch memory.
static lt_status write_environment(const lt_kernel *kernel, lt_backend_queue *queue,
                                   const lt_gpu_grid *grid, bool is_old, environment told,
                                   uintptr_t *address) {
  const lt_kernel_services *services = kernel->image->services;
  const lt_llvm_kernel *own = kernel->state;
  size_t teams = (size_t)grid->teams[0] * grid->teams[1] * grid->teams[2];
  size_t reduction =
      lt_round_up(own->reduction_size * (own->reduction_slots ? own->reduction_slots : teams),
                  BUFFER_ALIGNMENT);
  size_t fallback = told.fallback_taken ? teams * told.team_memory : 0;
  size_t size = BUFFER_ALIGNMENT + reduction + fallback;
  uintptr_t start = *address = services->take_scratch(queue, size);
  if (!start)
    return lt_fail("there is no memory left for its %zu bytes of reductions and team memory", size);
  if (reduction) told.reduction_buffer = start + BUFFER_ALIGNMENT;
  if (fallback) told.fallback_memory = start + BUFFER_ALIGNMENT + reduction;
  old_environment old = {{0, 0}, told.reduction_buffer};
  return is_old ? services->write_scratch(queue, start, &old, sizeof old)
                : services->write_scratch(queue, start, &told, sizeof told);
}

// A cubin does not name its compiler, but a kernel's own variables tell 18 from those before.
static lt_status settle_place(const lt_kernel *kernel, lt_environment_place *place) {
  const lt_llvm_kernel *own = kernel->state;
  const lt_llvm_image *image = kernel->image->state;
  if (*place == LT_ENVIRONMENT_BY_IMAGE && (own->has_environment || own->has_old_mode)) {
    *place = own->has_environment ? LT_ENVIRONMENT_FIRST : LT_ENVIRONMENT_NONE;
    return LT_OK;
  }
  if (own->has_old_mode && !own->has_environment && own->mode != LT_LLVM_BARE &&
      *place != LT_ENVIRONMENT_NONE)
    return lt_convention_refuse(image->convention, *place);
  // Constructors take no parameters, whichever compiler built them.
  if (*place == LT_ENVIRONMENT_NONE && own->mode == LT_LLVM_BARE) return LT_OK;
  return lt_convention_settle(image->convention, place);
}

// The host's pass of the compiler and the device's may capture different variables, under #if or
// in a metadirective. The kernel does without the host's last ones.
static lt_status count_parameters(const lt_kernel *kernel, lt_environment_place place,
                                  size_t *count) {
  if (!kernel->parameters.is_known) return LT_OK;
  size_t added = place == LT_ENVIRONMENT_FIRST, taken = kernel->parameters.count;
  if (LT_UNLIKELY(taken > *count + added))
    return lt_fail("it takes %zu parameters, but the program passes %zu; a variable that the "
                   "region uses on the device must be used in the host's version too",
                   taken, *count + added);
  *count = taken - LT_MIN(taken, added);
  return LT_OK;
}

lt_status lt_llvm_arrange(const lt_kernel *kernel, const lt_launch *request,
                          lt_backend_queue *queue, lt_gpu_grid *grid, lt_bytes *arranged) {
  const lt_llvm_kernel *own = kernel->state;
  lt_environment_place place = request->environment;
  environment told = {0};
  LT_TRY(settle_place(kernel, &place));
  LT_TRY(lt_llvm_choose_grid(kernel, request, grid));
  LT_TRY(settle_team_memory(kernel, request, grid, &told));
  size_t count = request->parameter_count;
  LT_TRY(count_parameters(kernel, place, &count));
  bool is_last = place == LT_ENVIRONMENT_LAST && count;
  uintptr_t address = NO_ENVIRONMENT, *parameters = request->parameters;
  if (own->reduction_size || (is_last && (told.team_memory || told.fallback_taken)))
    LT_TRY(write_environment(kernel, queue, grid, !is_last, told, &address));
  if (is_last) parameters[count - 1] = address;
  if (place == LT_ENVIRONMENT_FIRST) {
    *--parameters = address;
    count++;
  }
  *arranged = (lt_bytes){(const unsigned char *)parameters, count * sizeof *parameters};
  return LT_OK;
}

lt_status lt_llvm_shape(const lt_kernel *kernel, const lt_launch *request, lt_launch_shape *shape) {
  static const char *const modes[] = {[LT_LLVM_BARE] = "BARE",
                                      [LT_LLVM_GENERIC] = "Generic",
                                      [LT_LLVM_SPMD] = "SPMD",
                                      [LT_LLVM_MADE_SPMD] = "Generic-SPMD",
                                      [LT_LLVM_SPMD_LOOPLESS] = "SPMD-No-Loop"};
  const lt_llvm_kernel *own = kernel->state;
  lt_gpu_grid grid;
  LT_TRY(lt_llvm_choose_grid(kernel, request, &grid));
  memcpy(shape->teams, grid.teams, sizeof grid.teams);
  memcpy(shape->threads, grid.threads, sizeof grid.threads);
  shape->mode = modes[own->mode];
  return LT_OK;
}
