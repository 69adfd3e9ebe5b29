#include "backend/cpu/cpu.h"

#include "backend/copy.h"
#include "backend/cpu/counterparts.h"
#include "backend/cpu/detours.h"
#include "backend/cpu/loader.h"
#include "backend/cpu/processor.h"
#include "backend/cpu/width.h"
#include "base/backoff.h"
#include "base/clock.h"
#include "base/machine.h"
#include "base/pages.h"
#include "base/sanitizers.h"
#include "base/settings.h"

#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

LT_THREAD_LOCAL lt_cpu_thread lt_cpu_self;

static int count_devices(void) { return (int)lt_setting_value(LT_SETTING_CPU_DEVICES); }

static void describe(int index, lt_device_info *info) {
  (void)index;
  *info = (lt_device_info){.memory_bytes = (uint64_t)sysconf(_SC_PHYS_PAGES) * lt_page_size(),
                           .compute_units = lt_processor_count()};
  lt_cpu_read_name(info->name, sizeof info->name);
}

static lt_device_traits traits(int index) {
  lt_device_traits known = {.target = lt_cpu_target()};
  known.meets = lt_requirements_possible(known.target);
  snprintf(known.uid, sizeof known.uid, "CPU-%d", index);
  return known;
}

static lt_status open_device(int index, lt_device_place place, lt_backend_device **device) {
  (void)index;
  lt_cpu_device *opened = calloc(1, sizeof *opened);
  if (!opened) return lt_out_of_memory();
  opened->place = place;
  opened->heap_is_checked = lt_heap_is_checked();
  opened->stack_size = lt_icvs_initial_stack_size(place.number);
  *device = (lt_backend_device *)opened;
  return LT_OK;
}

void lt_cpu_device_fill_icvs(lt_cpu_device *device, int processors) {
  // Every thread costs a stack, so a small machine stops short of a GPU's limit.
  enum { LEAST_THREAD_LIMIT = 256 };
  lt_initial_icvs icvs;
  int state = LT_CPU_ICVS_UNREAD;
  lt_icvs_initial(device->place.number, processors, &icvs);
  int limit = icvs.thread_limit;
  if (!limit) limit = LT_MAX(LT_MAX(processors, icvs.task.threads), LEAST_THREAD_LIMIT);
  if (atomic_compare_exchange_strong(&device->icv_state, &state, LT_CPU_ICVS_BEING_READ)) {
    device->icvs = icvs;
    device->thread_limit = LT_MIN(limit, LT_CPU_MOST_THREADS);
    device->teams = icvs.teams;
    device->teams_thread_limit = icvs.teams_thread_limit;
    device->icv_state = LT_CPU_ICVS_READ;
  }
  for (lt_backoff backoff = {0}; device->icv_state != LT_CPU_ICVS_READ;) lt_backoff_wait(&backoff);
}

static uintptr_t image_bias(const lt_backend_image *image) {
  return lt_cpu_image_object(image)->bias;
}

static bool is_of_pages(const lt_backend_device *device, size_t size) {
  return size >= LT_HUGE_PAGE && !((const lt_cpu_device *)device)->heap_is_checked;
}

static bool allocate(lt_backend_device *device, lt_memory *memory) {
  void *storage = NULL;
  if (is_of_pages(device, memory->size)) storage = lt_pages_map(memory->size);
  else if (posix_memalign(&storage, memory->alignment, memory->size) != 0) return false;
  memory->address = (uintptr_t)storage;
  return storage != NULL;
}

static void release(lt_backend_device *device, lt_memory memory) {
  if (is_of_pages(device, memory.size)) lt_pages_unmap((void *)memory.address, memory.size);
  else free((void *)memory.address);
}

// The host shares this memory, and would otherwise be killed while the pool sits on it.
static void set_aside(lt_backend_device *device, lt_memory memory) {
  (void)device;
  if (memory.size >= 4 * LT_HUGE_PAGE) lt_pages_offer((void *)memory.address, memory.size);
}

// Linux puts a page in the memory nearest to the thread that first writes it. A league gives each
// thread one contiguous share of a loop, so the same threads bring in those shares of a large
// array.
typedef struct {
  const lt_op *op;
  bool carries_out;
} touching;

// Threads that fault in one huge page together would each clear a page, and all but one in vain.
static size_t share_start(const lt_op *op, size_t thread, size_t threads) {
  size_t each = op->size / threads;
  if (thread == 0 || thread == threads) return thread ? op->size : 0;
  size_t unit = each >= LT_HUGE_PAGE ? LT_HUGE_PAGE : lt_page_size();
  uintptr_t start = (op->to + thread * each + unit / 2) & -unit;
  return start > op->to ? LT_MIN(start - op->to, op->size) : 0;
}

static void touch_share(void *argument, int thread, int thread_count) {
  const touching *work = argument;
  const lt_op *op = work->op;
  size_t threads = (size_t)thread_count, page = lt_page_size();
  size_t start = share_start(op, (size_t)thread, threads);
  size_t end = share_start(op, (size_t)thread + 1, threads);
  char *to = (char *)op->to;
  if (op->kind == LT_OP_FILL) memset(to + start, (int)op->from, end - start);
  else if (work->carries_out) memcpy(to + start, (const char *)op->from + start, end - start);
  else
    for (size_t at = start; at < end; at += page) to[at] = 0;
}

static bool is_untouched(const lt_op *op) {
  unsigned char is_resident = 1;
  mincore((void *)((op->to + op->size / 2) & -lt_page_size()), 1, &is_resident);
  return !(is_resident & 1);
}

// For a large copy to the device or a fill. If its pages are new, the league's threads write them
// first. True if they have also carried it out.
static LT_NOINLINE bool touch_first(lt_cpu_device *device, const lt_op *op) {
  bool overlaps =
      op->kind != LT_OP_FILL && (op->to - op->from < op->size || op->from - op->to < op->size);
  // In a team of the host's, each thread tends to have arrays of its own.
  if (!device->has_forking_image || overlaps || lt_cpu_self.device || lt_host.is_in_team() ||
      !is_untouched(op))
    return false;
  int threads = lt_host.kernels->count_threads(device);
  if (threads == 1) return false;
  touching work = {op, op->kind == LT_OP_FILL ||
                           (uint64_t)threads <= lt_setting_value(LT_SETTING_COPY_THREADS)};
  lt_host.run_team(threads, touch_share, &work);
  return work.carries_out;
}

static inline lt_status launch_kernel(const lt_launch *launch) {
  return ((const lt_cpu_kernel *)launch->kernel)->runtime->launch(launch);
}

static LT_NOINLINE lt_status launch_timed(const lt_launch *launch) {
  uint64_t start = lt_now_ns();
  lt_status status = launch_kernel(launch);
  *launch->time_ns = lt_now_ns() - start;
  return status;
}

static LT_NOINLINE lt_status carry_out(const lt_batch *batch, const lt_op *op) {
  switch (op->kind) {
  case LT_OP_COPY_IN:
  case LT_OP_COPY_OUT:
  case LT_OP_COPY_ACROSS:
    lt_copy_rows((char *)op->to, (char *)op->from, op->size, &batch->rows.at[op->rows - 1]);
    break;
  case LT_OP_STORE: memcpy((void *)op->to, &op->from, sizeof op->from); break;
  case LT_OP_FILL: memset((void *)op->to, (int)op->from, op->size); break;
  case LT_OP_NOTIFY: batch->notify(batch->notify_argument); break;
  case LT_OP_LAUNCH:
    return LT_UNLIKELY(batch->launch->time_ns) ? launch_timed(batch->launch)
                                               : launch_kernel(batch->launch);
  }
  return LT_OK;
}

static lt_status submit(lt_backend_device *device, const lt_batch *batch,
                        lt_backend_queue **queue) {
  (void)queue;
  LT_FOR_EACH(const lt_op, op, batch->ops) {
    if (LT_UNLIKELY(op->size >= LT_HUGE_PAGE) && !op->rows &&
        (op->kind == LT_OP_COPY_IN || op->kind == LT_OP_COPY_ACROSS || op->kind == LT_OP_FILL) &&
        touch_first((lt_cpu_device *)device, op))
      continue;
    if (op->kind <= LT_OP_COPY_ACROSS && !op->rows)
      lt_copy((void *)op->to, (void *)op->from, op->size);
    else LT_TRY(carry_out(batch, op));
  }
  return LT_OK;
}

// No foreign runtime drives a CPU, and its work is complete when it has been submitted.
static lt_status foreign_handles(lt_backend_device *device, lt_foreign_handles *handles) {
  *handles =
      (lt_foreign_handles){.runtime_name = "none", .vendor_name = "unknown", .device = device};
  return LT_OK;
}

static void after_fork(void) {
  lt_copy_helpers_forget();
  lt_cpu_shares_forget();
  lt_cpu_counterparts_unlock();
  lt_cpu_detours_unlock();
}

const lt_backend lt_cpu_backend = {
    .kind = "cpu",
    .machine = LT_MACHINE,
    .has_host_memory = true,
    .count_devices = count_devices,
    .traits = traits,
    .describe = describe,
    .expect_host_code = lt_cpu_detours_prepare,
    .open = open_device,
    .check_image = lt_cpu_check_image,
    .load_image = lt_cpu_load_image,
    .find_global = lt_cpu_find_global,
    .find_kernel = lt_cpu_find_kernel,
    .image_bias = image_bias,
    .start_image = lt_cpu_start_image,
    .stop_image = lt_cpu_stop_image,
    .unload_image = lt_cpu_unload_image,
    .allocate = allocate,
    .release = release,
    .set_aside = set_aside,
    .submit = submit,
    .foreign_handles = foreign_handles,
    .after_fork = after_fork,
};
