#include "front/llvm/run.h"

#include "front/llvm/lent_descriptor.h"
#include "runtime/deferred.h"

// The task that the construct may be left to, if any.
static LT_NOINLINE lt_task_run *task_to_defer_to(const lt_device *device) {
  lt_task_run *task = lt_host.take_run();
  if (!task || !lt_device_works_apart(device)) return NULL;
  // A thread that waits for a worker sleeps until it is woken, which beats polling for a chain.
  return task->is_in_chain && !lt_machine_is_gpu(device->traits.target.machine) ? NULL : task;
}

// The index of a member's struct means nothing to the rules.
LT_INLINE lt_item read_given(const void *list, size_t index) {
  const lt_llvm_maps *maps = list;
  int64_t type = maps->types[index];
  return (lt_item){.base = (uintptr_t)maps->bases[index],
                   .begin = (uintptr_t)maps->begins[index],
                   .size = (size_t)maps->sizes[index],
                   .name = maps->names ? maps->names[index] : NULL,
                   .flags = (uint32_t)type | (type & LT_MAP_STRIDED ? LT_ITEM_STRIDED : 0)};
}

static lt_item read_given_later(const void *list, size_t index) { return read_given(list, index); }

static lt_activity activity_for(lt_device *device, const lt_llvm_call *call,
                                const lt_known_kernel *known) {
  return (lt_activity){
      .is_deferred = call->is_deferred,
      .given = {call->maps.count, &call->maps, read_given_later},
      .kernel_name = known && lt_watchers ? lt_code_kernel_name(device, known->region) : NULL};
}

static LT_NOINLINE void watch(lt_device *device, lt_construct *construct, const lt_llvm_call *call,
                              const lt_known_kernel *known) {
  lt_construct_watch(device, construct, activity_for(device, call, known));
}

static LT_NOINLINE bool defer_resident(lt_device *device, const lt_llvm_call *call,
                                       const lt_known_kernel *known, lt_launch *launch,
                                       lt_status *status) {
  return device->backend->submit_after &&
         lt_construct_defer_resident(device, activity_for(device, call, known), launch, status);
}

// `known` and `launch` are null for a data construct.
LT_INLINE lt_status read_construct(lt_device *device, lt_construct *construct,
                                   const lt_llvm_call *call, lt_construct_kind kind,
                                   const lt_known_kernel *known, lt_launch *launch) {
  lt_plan *plan = &construct->plan;
  plan->site = lt_ident_site(call->ident);
  // A construct tends to do what it did last time, so one that made entries skips the look-ups
  // that would only find them missing again.
  plan->expects_missing = known && known->makes_entries;
  construct->launch = launch;
  lt_plan_begin(plan, kind);
  LT_TRY(lt_llvm_maps_read(&call->maps, &device->table, plan));
  if (LT_UNLIKELY(lt_watchers)) watch(device, construct, call, known);
  return LT_OK;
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

static LT_NOINLINE lt_status run_deferred(lt_device *device, const lt_llvm_call *call,
                                          lt_construct_kind kind, lt_known_kernel *known,
                                          lt_launch *launch, lt_task_run *task) {
  lt_construct *construct = lt_construct_take();
  if (!construct) return lt_out_of_memory();
  lt_plan *plan = &construct->plan;
  lt_status status = read_construct(device, construct, call, kind, known, launch);
  if (!status) status = lt_construct_defer(device, construct, task);
  if (known) known->makes_entries = plan->has_created;
  else if (!status && (plan->item_flags & LT_ITEM_RETURNED))
    status = use_device(device, call, plan);
  if (!task->work) lt_construct_return(construct);
  return status;
}

LT_INLINE lt_status run_target(lt_device *device, lt_construct *construct, const lt_llvm_call *call,
                               lt_known_kernel *known, lt_launch *launch) {
  launch->kernel = known->found.kernel;
  launch->turn_taker = known->found.turn_taker;
  launch->site = lt_ident_site(call->ident);
  lt_status status = LT_OK;
  if (LT_UNLIKELY(call->is_deferred) && !call->maps.mappers && !launch->turn_taker &&
      defer_resident(device, call, known, launch, &status))
    return status;
  lt_task_run *task = LT_UNLIKELY(call->is_deferred) ? task_to_defer_to(device) : NULL;
  // A turn is a lock, which stays with its thread.
  if (task && !launch->turn_taker)
    return run_deferred(device, call, LT_CONSTRUCT_TARGET, known, launch, task);
  // A copy, which the stores to `held` cannot be taken to change.
  const lt_llvm_maps maps = call->maps;
  lt_resident held;
  // Watchers want to see every item. The long way comes to the same batch.
  if (!maps.mappers && !known->makes_entries && !lt_watchers && !launch->turn_taker &&
      lt_resident_acquire(&device->table, (lt_item_list){maps.count, &maps, read_given}, &held))
    return lt_construct_run_resident(device, construct,
                                     &(lt_item_list){maps.count, &call->maps, read_given_later},
                                     &held, launch);
  LT_TRY(read_construct(device, construct, call, LT_CONSTRUCT_TARGET, known, launch));
  status = lt_construct_run(device, construct);
  known->makes_entries = construct->plan.has_created;
  return status;
}

// Inlined as a whole, the launch path runs a tenth fewer instructions.
__attribute__((flatten)) lt_status lt_llvm_run_target(lt_device *device, const lt_llvm_call *call,
                                                      uintptr_t region, lt_launch *launch) {
  lt_workspace *workspace = lt_workspace_take();
  if (!workspace) return lt_out_of_memory();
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
  lt_status status = read_construct(device, construct, call, kind, NULL, NULL);
  if (!status) status = lt_construct_run(device, construct);
  if (!status && (plan->item_flags & LT_ITEM_RETURNED)) status = use_device(device, call, plan);
  lt_workspace_return(workspace);
  return status;
}
