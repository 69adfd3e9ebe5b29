#include "abi/run.h"

#include "runtime/checking.h"

// The checker wants to see every item, so there is no short way.
static LT_COLD lt_status run_checked(lt_device *device, lt_plan *plan, lt_launch *launch) {
  lt_checking->begin(plan);
  lt_status status =
      launch ? lt_construct_target(device, plan, launch) : lt_construct_data(device, plan);
  lt_checking->end();
  return status;
}

LT_INLINE lt_status run_target(lt_device *device, lt_workspace *workspace, const lt_abi_maps *maps,
                               lt_known_kernel *known, lt_launch *launch) {
  lt_plan *plan = &workspace->plan;
  lt_status status = LT_OK;
  launch->kernel = known->kernel;
  // A construct tends to do what it did last time, so one that made entries skips the look-ups
  // that would only find them missing again.
  plan->expects_missing = known->makes_entries;
  if (!maps->mappers && !known->makes_entries && !device->is_checked &&
      lt_construct_resident(
          device, plan,
          &(lt_item_arrays){maps->count, maps->bases, maps->begins, maps->sizes, maps->types},
          launch, &status))
    return status;
  lt_plan_begin(plan, LT_CONSTRUCT_TARGET);
  LT_TRY(lt_abi_maps_read(maps, plan));
  status = device->is_checked ? run_checked(device, plan, launch)
                              : lt_construct_target(device, plan, launch);
  known->makes_entries = plan->has_created;
  return status;
}

// Inlined as a whole, the launch path runs a tenth fewer instructions.
__attribute__((flatten)) lt_status lt_abi_run_target(lt_device *device, const char *site,
                                                     const lt_abi_maps *maps, uintptr_t region,
                                                     lt_launch *launch) {
  lt_workspace *workspace = lt_workspace_take();
  if (!workspace) return lt_out_of_memory();
  workspace->plan.site = site;
  lt_known_kernel *known;
  lt_status status = lt_workspace_find_kernel(workspace, device, region, &known);
  if (!status) status = run_target(device, workspace, maps, known, launch);
  lt_workspace_return(workspace);
  return status;
}

lt_status lt_abi_run_data(lt_device *device, const char *site, const lt_abi_maps *maps,
                          lt_construct_kind kind) {
  lt_workspace *workspace = lt_workspace_take();
  if (!workspace) return lt_out_of_memory();
  lt_plan *plan = &workspace->plan;
  plan->site = site;
  plan->expects_missing = false;
  lt_plan_begin(plan, kind);
  lt_status status = lt_abi_maps_read(maps, plan);
  if (!status)
    status = device->is_checked ? run_checked(device, plan, NULL) : lt_construct_data(device, plan);
  if (!status && kind == LT_CONSTRUCT_ENTER && (plan->item_flags & LT_ITEM_RETURNED))
    lt_abi_maps_return(maps, plan);
  lt_workspace_return(workspace);
  return status;
}
