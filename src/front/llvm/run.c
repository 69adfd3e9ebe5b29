#include "front/llvm/run.h"

#include "front/llvm/lent_descriptor.h"
#include "host/nowait/nowait.h"

// The task that the construct may be left to, if any. Watchers follow a construct on one thread.
static LT_NOINLINE lt_task_run *task_to_defer_to(const lt_device *device) {
  lt_task_run *task = lt_nowait_take_run();
  if (!task || !device->backend->test || lt_watchers) return NULL;
  // A thread that waits for a worker sleeps until it is woken, which beats polling for a chain.
  return task->is_in_chain && !lt_machine_is_gpu(device->traits.target.machine) ? NULL : task;
}

// Watchers want to see every item, so there is no short way.
static LT_NOINLINE lt_status run_watched(lt_device *device, lt_construct *construct,
                                         const lt_llvm_call *call, uintptr_t region) {
  const lt_llvm_maps *maps = &call->maps;
  lt_activity activity = {
      .device = &device->observed,
      .caller = lt_caller,
      .is_deferred = call->is_deferred,
      .plan = &construct->plan,
      .given = {maps->count, maps->bases, maps->begins, maps->sizes, maps->types, maps->names},
      .launch = construct->launch,
      .kernel_name = construct->launch ? lt_code_kernel_name(device, region) : NULL};
  return lt_construct_run_watched(device, construct, &activity);
}

static LT_NOINLINE lt_status use_device(lt_device *device, const lt_llvm_call *call,
                                        const lt_plan *plan) {
  if (plan->kind != LT_CONSTRUCT_ENTER) {
    lt_descriptors_take_back(&call->maps);
    return LT_OK;
  }
  lt_llvm_maps_return(&call->maps, plan);
  return lt_descriptors_lend(&call->maps, &device->table);
}

// `known` and `launch` are null for a data construct.
static LT_NOINLINE lt_status run_deferred(lt_device *device, const lt_llvm_call *call,
                                          lt_construct_kind kind, lt_known_kernel *known,
                                          lt_launch *launch, lt_task_run *task) {
  lt_construct *construct = lt_construct_take();
  if (!construct) return lt_out_of_memory();
  lt_plan *plan = &construct->plan;
  plan->site = lt_ident_site(call->ident);
  plan->expects_missing = known && known->makes_entries;
  construct->launch = launch;
  lt_plan_begin(plan, kind);
  lt_status status = lt_llvm_maps_read(&call->maps, &device->table, plan);
  if (!status) status = lt_construct_defer(device, construct, task);
  if (known) known->makes_entries = plan->has_created;
  else if (!status && (plan->item_flags & LT_ITEM_RETURNED))
    status = use_device(device, call, plan);
  if (!task->work) lt_construct_return(construct);
  return status;
}

LT_INLINE lt_status run_target(lt_device *device, lt_construct *construct, const lt_llvm_call *call,
                               lt_known_kernel *known, lt_launch *launch) {
  const lt_llvm_maps *maps = &call->maps;
  lt_plan *plan = &construct->plan;
  bool is_watched = LT_UNLIKELY(lt_watchers);
  lt_status status = LT_OK;
  launch->kernel = known->found.kernel;
  launch->turn_taker = known->found.turn_taker;
  launch->site = plan->site;
  if (LT_UNLIKELY(call->is_deferred) && !maps->mappers && !is_watched && !launch->turn_taker &&
      lt_construct_defer_resident(
          device,
          &(lt_item_arrays){maps->count, maps->bases, maps->begins, maps->sizes, maps->types},
          launch, &status))
    return status;
  lt_task_run *task = LT_UNLIKELY(call->is_deferred) ? task_to_defer_to(device) : NULL;
  // A turn is a lock, which stays with its thread.
  if (task && !launch->turn_taker)
    return run_deferred(device, call, LT_CONSTRUCT_TARGET, known, launch, task);
  // A construct tends to do what it did last time, so one that made entries skips the look-ups
  // that would only find them missing again.
  plan->expects_missing = known->makes_entries;
  if (!maps->mappers && !known->makes_entries && !is_watched && !launch->turn_taker &&
      lt_construct_resident(
          device, construct,
          &(lt_item_arrays){maps->count, maps->bases, maps->begins, maps->sizes, maps->types},
          launch, &status))
    return status;
  lt_plan_begin(plan, LT_CONSTRUCT_TARGET);
  LT_TRY(lt_llvm_maps_read(maps, &device->table, plan));
  construct->launch = launch;
  status = is_watched ? run_watched(device, construct, call, known->region)
                      : lt_construct_run(device, construct);
  known->makes_entries = plan->has_created;
  return status;
}

// Inlined as a whole, the launch path runs a tenth fewer instructions.
__attribute__((flatten)) lt_status lt_llvm_run_target(lt_device *device, const lt_llvm_call *call,
                                                      uintptr_t region, lt_launch *launch) {
  lt_workspace *workspace = lt_workspace_take();
  if (!workspace) return lt_out_of_memory();
  workspace->construct.plan.site = lt_ident_site(call->ident);
  lt_known_kernel *known;
  lt_status status = lt_workspace_find_kernel(workspace, device, region, &known);
  if (!status) status = run_target(device, &workspace->construct, call, known, launch);
  lt_workspace_return(workspace);
  return status;
}

lt_status lt_llvm_run_data(lt_device *device, const lt_llvm_call *call, lt_construct_kind kind) {
  lt_task_run *task = LT_UNLIKELY(call->is_deferred) ? task_to_defer_to(device) : NULL;
  if (task) return run_deferred(device, call, kind, NULL, NULL, task);
  lt_workspace *workspace = lt_workspace_take();
  if (!workspace) return lt_out_of_memory();
  lt_construct *construct = &workspace->construct;
  lt_plan *plan = &construct->plan;
  plan->site = lt_ident_site(call->ident);
  plan->expects_missing = false;
  lt_plan_begin(plan, kind);
  lt_status status = lt_llvm_maps_read(&call->maps, &device->table, plan);
  construct->launch = NULL;
  if (!status)
    status =
        lt_watchers ? run_watched(device, construct, call, 0) : lt_construct_run(device, construct);
  if (!status && (plan->item_flags & LT_ITEM_RETURNED)) status = use_device(device, call, plan);
  lt_workspace_return(workspace);
  return status;
}
