#include "backend/gpu/grid.h"

#include <inttypes.h>

enum { LEAST_THREADS_FOR_SHORT_LOOP = 32 };

static uint64_t divide_up(uint64_t count, uint64_t by) { return (count - 1) / by + 1; }
static uint64_t capped(uint64_t value, uint64_t cap) { return cap ? LT_MIN(value, cap) : value; }

static uint32_t most_threads(const lt_gpu_device *device, const lt_gpu_kernel *kernel) {
  return (uint32_t)capped(device->limits.most_threads, kernel->function.most_threads);
}

static lt_status take_as_given(const lt_gpu_device *device, const lt_gpu_kernel *kernel,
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
                     " threads along %c, and the limits "
                     "are %" PRIu32 " and %" PRIu32,
                     grid->teams[axis], grid->threads[axis], "xyz"[axis], most_teams, most);
    threads *= grid->threads[axis];
  }
  if (threads <= most_threads(device, kernel)) return LT_OK;
  return lt_fail("it asks for %" PRIu64 " threads in a team, and the limit is %" PRIu32, threads,
                 most_threads(device, kernel));
}

static uint32_t choose_threads(const lt_gpu_device *device, const lt_gpu_kernel *kernel,
                               int32_t requested) {
  uint32_t warp =
      kernel->function.warp_size ? kernel->function.warp_size : device->limits.warp_size;
  uint64_t extra = kernel->mode == LT_GPU_GENERIC ? warp : 0;
  uint64_t threads = LT_MAX(device->limits.usual_threads, kernel->least_threads);
  if (requested > 0) threads = (uint64_t)requested + extra;
  else if (device->teams_thread_limit)
    threads = LT_MIN(threads, device->teams_thread_limit + extra);
  return (uint32_t)capped(LT_MIN(threads, most_threads(device, kernel)), kernel->most_threads);
}

// Smaller teams spread a short loop over more of the device.
static uint32_t narrow_for(uint64_t trip_count, uint32_t teams, uint32_t threads, uint32_t least) {
  uint64_t each = divide_up(trip_count, teams),
           narrower = least ? least : LEAST_THREADS_FOR_SHORT_LOOP;
  while (narrower < each && narrower < threads) narrower *= 2;
  return (uint32_t)LT_MIN(narrower, threads);
}

lt_status lt_gpu_choose_grid(const lt_gpu_device *device, const lt_gpu_kernel *kernel,
                             const lt_launch *launch, lt_gpu_grid *grid) {
  *grid = (lt_gpu_grid){
      {(uint32_t)LT_MAX(launch->teams, 1), 1, 1}, {(uint32_t)LT_MAX(launch->threads, 1), 1, 1}, 0};
  if (kernel->mode == LT_GPU_BARE) return take_as_given(device, kernel, launch, grid);
  uint32_t threads = choose_threads(device, kernel, launch->threads);
  uint32_t usual = (uint32_t)capped(device->limits.usual_teams, device->teams);
  uint64_t teams = launch->teams ? grid->teams[0] : usual, trips = launch->trip_count;
  if (kernel->mode == LT_GPU_SPMD_LOOPLESS && trips) {
    teams = divide_up(trips, threads);
    if (teams > device->limits.most_teams[0])
      return lt_fail("it needs a thread for each of %" PRIu64 " iterations, which is too many",
                     trips);
  } else if (!launch->teams && trips) {
    if (kernel->mode == LT_GPU_SPMD && launch->threads <= 0)
      threads = narrow_for(trips, usual, threads, device->least_loop_threads);
    teams = capped(kernel->mode == LT_GPU_SPMD ? divide_up(trips, threads) : trips,
                   device->spreads_long_loops ? device->teams : usual);
  }
  grid->teams[0] = (uint32_t)LT_MIN(teams, device->limits.most_teams[0]);
  grid->threads[0] = threads;
  return LT_OK;
}
