#include "check/launch.h"

#include "backend/remote/call.h"
#include "base/clock.h"
#include "check/bounds.h"
#include "check/globals.h"
#include "check/host/marks.h"
#include "check/overruns.h"
#include "check/results.h"
#include "check/unmapped.h"
#include "check/unordered.h"

// Watching adds up to an eighth to a long run. A fault takes from 10 µs to several times that.
enum { RUN_PER_FAULT = 8, LEAST_FAULT_US = 10, CLOSE_LAUNCHES = 2, COST_OF_CLOSING = 2 };
enum { CREDIT_FOR_A_RUN = 500 };

// What a routine allocated has no name until a construct passes it on.
static void name_allocations(const lt_check_launch *launch) {
  LT_FOR_EACH(const lt_item, item, launch->plan->items) {
    lt_check_block *block =
        item->flags & LT_ITEM_PARAMETER ? lt_launch_block_of(launch, item) : NULL;
    if (block && block->kind == LT_BLOCK_ALLOCATED && !block->name)
      block->name = lt_intern(item->name);
  }
}

static lt_check_kernel *find_kernel(lt_checked_device *device, const lt_remote_kernel *remote) {
  lt_check_kernel *kernel = lt_btree_find(&device->kernels, (uintptr_t)remote).value;
  if (kernel) return kernel;
  kernel = calloc(1, sizeof *kernel);
  if (!kernel || !lt_btree_put(&device->kernels, (uintptr_t)remote, kernel)) {
    free(kernel);
    return NULL;
  }
  kernel->name = lt_intern(remote->name);
  return kernel;
}

static void add_credit(lt_checked_device *device) {
  uint64_t us_per_credit = RUN_PER_FAULT * LT_MAX(device->fault_ns / 1000, LEAST_FAULT_US);
  uint64_t earned = (lt_now_ns() / 1000 - device->credited_at_us) / us_per_credit;
  device->credited_at_us += earned * us_per_credit;
  device->credit = LT_MIN(device->credit + (int64_t)earned, LT_FULL_CREDIT);
}

static lt_look choose_look(const lt_checked_device *device, uint64_t earlier_launches) {
  if (earlier_launches < CLOSE_LAUNCHES)
    return device->credit > -2 * (int64_t)LT_FULL_CREDIT ? LT_LOOK_CLOSE : LT_LOOK_WATCHED;
  // Each watched launch makes the next few fault anew, so they come in runs.
  if (device->credit <= (device->is_saving ? CREDIT_FOR_A_RUN : 0)) return LT_LOOK_BLIND;
  bool is_milestone = (earlier_launches & (earlier_launches - 1)) == 0;
  return is_milestone && device->credit > LT_FULL_CREDIT / 2 ? LT_LOOK_CLOSE : LT_LOOK_WATCHED;
}

// With the lock held throughout, so that no other launch starts before the pages are closed.
static lt_status close_pages(lt_check_launch *launch, uintptr_t entry) {
  lt_checked_device *device = launch->device;
  lt_range spare = device->memory->spare;
  lt_call call;
  lt_call_begin(&call, device->remote);
  if (launch->look != LT_LOOK_BLIND || device->must_close_all) {
    lt_call_reserve(&call, LT_COMMAND(CLOSE, spare.address, spare.size));
    device->epoch++;
    device->credit -= COST_OF_CLOSING;
    device->open_ranges = device->must_close.count = 0;
  }
  LT_FOR_EACH(const lt_range, pages, device->must_close)
    lt_call_reserve(&call, LT_COMMAND(CLOSE, pages->address, pages->size));
  device->must_close_all = false;
  device->must_close.count = 0;
  if (launch->look != LT_LOOK_BLIND) lt_globals_find_changed(launch);
  LT_FOR_EACH(const lt_range, pages, launch->closed_globals)
    lt_call_reserve(&call, LT_COMMAND(CLOSE, pages->address, pages->size));
  lt_overruns_close(launch, entry, &call);
  return lt_call_end(&call);
}

lt_status lt_launch_begin(lt_checked_device *device, const lt_remote_kernel *kernel,
                          lt_check_launch *launch) {
  lt_check_lock();
  lt_findings_note_kernel();
  add_credit(device);
  launch->device = device;
  launch->plan = lt_check_plan;
  device->last_construct = launch->construct = lt_origin_here();
  launch->kernel = find_kernel(device, kernel);
  launch->serial = ++device->launches;
  if (launch->kernel) launch->look = choose_look(device, launch->kernel->launches++);
  if (launch->look != LT_LOOK_CLOSE) device->is_saving = launch->look == LT_LOOK_BLIND;
  // Two kernels at once use the pages that were opened for each other.
  if (launch->look == LT_LOOK_BLIND || device->running) device->last_unseen = launch->serial;
  device->running++;
  if (launch->plan) name_allocations(launch);
  lt_status status = launch->kernel ? close_pages(launch, kernel->found.entry) : lt_out_of_memory();
  lt_check_unlock();
  lt_check_launching = launch;
  return status;
}

static void check_canaries(lt_check_launch *launch) {
  for (size_t i = 0; i < lt_launch_item_count(launch); i++) {
    const lt_check_block *block = lt_launch_item_block(launch, i);
    if (block) lt_bounds_check_canaries(launch->device, launch, block);
  }
  LT_FOR_EACH(const uintptr_t, address, launch->touched) {
    const lt_check_block *block = lt_check_block_at(launch->device, *address);
    if (block && !block->is_freed) lt_bounds_check_canaries(launch->device, launch, block);
  }
}

void lt_launch_end(lt_check_launch *launch) {
  lt_checked_device *device = launch->device;
  lt_check_launching = NULL;
  lt_call call;
  lt_call_begin(&call, device->remote);
  LT_FOR_EACH(const lt_range, pages, launch->closed_globals)
    lt_call_reserve(&call, LT_COMMAND(REOPEN, pages->address, pages->size));
  lt_overruns_reopen(launch, &call);
  lt_status_free(lt_call_end(&call)); // a lost worker has failed the launch already
  lt_check_lock();
  check_canaries(launch);
  if (launch->kernel) lt_results_note_launch(launch);
  lt_unordered_note_launch(launch);
  lt_marks_note_launch(launch);
  if (--device->running == 0 && device->lent_count) lt_unmapped_take_back(device);
  lt_check_unlock();
  LT_VECTOR_FREE(launch->touched);
  LT_VECTOR_FREE(launch->closed_globals);
  lt_btree_clear(&launch->reported);
}
