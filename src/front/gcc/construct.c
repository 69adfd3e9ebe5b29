#include "front/gcc/construct.h"

#include "base/log.h"
#include "front/gcc/faults.h"
#include "front/gcc/maps.h"
#include "front/gcc/names.h"
#include "front/gcc/objects.h"
#include "front/gcc/statics.h"
#include "runtime/checking.h"
#include "runtime/dispatch.h"
#include "runtime/gate.h"
#include "runtime/workspace.h"

typedef struct region {
  struct region *outer;
  int device;
  const char *site;
  const void *caller;
  size_t count;
  lt_item items[];
} region;

static LT_THREAD_LOCAL region *innermost;

// The first construct is what starts the watchers.
void lt_gcc_meet(lt_gcc_call *call) {
  lt_gcc_objects_catch_up(call->kernel ? (const void *)call->kernel : call->caller);
  if (call->device == LT_GCC_HOST) return;
  if (LT_UNLIKELY(!lt_devices.slots[0].opened)) {
    lt_dispatch_device_count();
    lt_status status = lt_observing_start(false);
    if (status) lt_stop(NULL, status);
  }
  if (LT_UNLIKELY(lt_watchers)) lt_gcc_find_names(call);
}

static lt_item read_given(const void *plan, size_t index) {
  return ((const lt_plan *)plan)->items.at[index];
}

static lt_status run_planned(lt_device *device, lt_construct *construct, const lt_gcc_call *call) {
  lt_plan *plan = &construct->plan;
  plan->site = call->site ? call->site : lt_log_site_to_come;
  if (LT_UNLIKELY(lt_watchers)) {
    lt_caller = call->caller;
    lt_construct_watch(
        device, construct,
        (lt_activity){.is_deferred = call->is_deferred,
                      .given = {plan->items.count, plan, read_given},
                      .kernel_name = call->kernel
                                         ? lt_code_kernel_name(device, (uintptr_t)call->kernel)
                                         : NULL});
  }
  lt_status status = lt_construct_run(device, construct);
  if (LT_UNLIKELY(lt_log_held.failure)) lt_gcc_give_held_warning(call);
  return status;
}

static lt_status begin_region(const lt_gcc_call *call, const lt_plan *plan) {
  region *begun = malloc(sizeof *begun + (plan ? plan->items.count : 0) * sizeof *begun->items);
  if (!begun) return lt_out_of_memory();
  *begun = (region){innermost, plan ? call->device : LT_GCC_HOST, call->site, call->caller, 0};
  innermost = begun;
  if (!plan) return LT_OK;
  lt_gcc_maps_return(call, plan);
  LT_FOR_EACH(const lt_item, item, plan->items) {
    begun->items[begun->count] = *item;
    begun->count += lt_gcc_item_at_end(&begun->items[begun->count]);
  }
  return LT_OK;
}

static lt_status run_with(lt_workspace *workspace, lt_device *device, const lt_gcc_call *call,
                          lt_launch *launch) {
  lt_construct *construct = &workspace->construct;
  lt_known_kernel *known = NULL;
  if (launch) {
    LT_TRY(lt_workspace_find_kernel(workspace, device, (uintptr_t)call->kernel, &known));
    launch->kernel = known->found.kernel;
    launch->site = call->site;
  }
  construct->launch = launch;
  construct->plan.expects_missing = known && known->makes_entries;
  lt_plan_begin(&construct->plan, call->kind);
  LT_TRY(lt_gcc_maps_read(call, &construct->plan));
  if (device->twin_storage.root) LT_TRY(lt_gcc_statics_prepare(device, call, &construct->plan));
  lt_gcc_mend_faults(call, &device->table, &construct->plan);
  LT_TRY(run_planned(device, construct, call));
  if (known) known->makes_entries = construct->plan.has_created;
  return call->is_region ? begin_region(call, &construct->plan) : LT_OK;
}

// The rules refuse a construct before they change anything. So a refusal can be had again, with
// the variable's name in it.
static LT_COLD _Noreturn void stop(lt_workspace *workspace, lt_device *device, lt_gcc_call *call,
                                   lt_launch *launch, lt_status failure) {
  if (!call->site) {
    lt_gcc_find_names(call);
    if (workspace && call->names && !workspace->construct.failure) {
      lt_status again = run_with(workspace, device, call, launch);
      lt_status_free(again ? failure : LT_OK);
      if (again) failure = again;
    }
  }
  lt_stop(call->site, failure);
}

static lt_device *find_device(lt_gcc_call *call) {
  if (call->device == LT_GCC_HOST) return NULL;
  if (LT_UNLIKELY((call->device < 0 || call->device > lt_devices.count) && !call->site))
    lt_gcc_find_names(call);
  return call->device < 0 ? lt_dispatch_resolve_construct(call->device, call->site)
                          : lt_dispatch_construct_device(call->device, call->site);
}

static LT_COLD lt_status leave_to_host(lt_gcc_call *call) {
  if (call->kernel && call->device != LT_GCC_HOST && lt_checking_is_wanted()) {
    if (!call->site) lt_gcc_find_names(call);
    lt_checking_note_unchecked(lt_devices.count ? LT_UNCHECKED_HOST_NAMED : LT_UNCHECKED_NO_DEVICE,
                               (const void *)call->kernel, call->site);
  }
  return call->is_region ? begin_region(call, NULL) : LT_OK;
}

bool lt_gcc_run(lt_gcc_call *call, lt_launch *launch) {
  lt_gate_enter(call->is_deferred);
  lt_device *device = find_device(call);
  lt_workspace *workspace = device ? lt_workspace_take() : NULL;
  lt_status status = workspace ? run_with(workspace, device, call, launch)
                     : device  ? lt_out_of_memory()
                               : leave_to_host(call);
  if (status) stop(workspace, device, call, launch, status);
  if (workspace) lt_workspace_return(workspace);
  lt_gate_leave();
  return device;
}

static lt_status end_on(lt_device *device, const region *ended, const lt_gcc_call *call) {
  lt_workspace *workspace = lt_workspace_take();
  if (!workspace) return lt_out_of_memory();
  lt_construct *construct = &workspace->construct;
  lt_plan *plan = &construct->plan;
  construct->launch = NULL;
  plan->expects_missing = false;
  lt_plan_begin(plan, LT_CONSTRUCT_EXIT);
  lt_status status = LT_VECTOR_RESERVE(plan->items, ended->count) ? LT_OK : lt_out_of_memory();
  for (size_t i = 0; !status && i < ended->count; i++) lt_plan_add(plan, ended->items[i]);
  if (!status) status = run_planned(device, construct, call);
  lt_workspace_return(workspace);
  return status;
}

void lt_gcc_end_region(void) {
  region *ended = innermost;
  if (!ended) return;
  innermost = ended->outer;
  // It has the place of its directive.
  lt_gcc_call call = {LT_CONSTRUCT_EXIT, .device = ended->device, .caller = ended->caller,
                      .site = ended->site};
  lt_gate_enter(false);
  lt_device *device = ended->count ? find_device(&call) : NULL;
  lt_status status = device ? end_on(device, ended, &call) : LT_OK;
  if (status) stop(NULL, device, &call, NULL, status);
  lt_gate_leave();
  free(ended);
}
