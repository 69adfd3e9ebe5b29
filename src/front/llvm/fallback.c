#include "front/llvm/fallback.h"

#include "base/log.h"
#include "map/permanent.h"
#include "runtime/allocation.h"
#include "runtime/dispatch.h"

typedef struct {
  const lt_plan *plan;
  bool is_found;
} search;

// A literal may be a device pointer, and any other item may be or point at mapped data.
static bool refers_to(const lt_item *item, const lt_entry *entry) {
  if (item->flags & LT_ITEM_LITERAL) return lt_entry_holds(entry, item->base - entry->offset, 0);
  return item->begin < entry->end &&
         (item->size ? entry->begin < item->begin + item->size : entry->base <= item->begin);
}

static void look_at_entry(const lt_entry *entry, void *argument) {
  search *wanted = argument;
  if (wanted->is_found || entry->is_shared || entry->kind == LT_ENTRY_FUNCTION) return;
  LT_FOR_EACH(const lt_item, item, wanted->plan->items) wanted->is_found |= refers_to(item, entry);
}

// Then the host's copy may be stale, and the device's would overwrite what the host computes.
static bool uses_device_data(lt_device *device, const lt_llvm_maps *maps) {
  lt_plan plan = {0};
  lt_plan_begin(&plan, LT_CONSTRUCT_TARGET);
  lt_status status = lt_llvm_maps_read(maps, &device->table, &plan);
  search wanted = {&plan, status != LT_OK};
  lt_status_free(status);
  lt_map_visit(&device->table, look_at_entry, &wanted);
  LT_FOR_EACH(const lt_item, item, plan.items)
    if (item->flags & LT_ITEM_LITERAL) wanted.is_found |= lt_allocation_holds(device, item->base);
  lt_plan_destroy(&plan);
  return wanted.is_found;
}

void lt_llvm_fall_back_or_stop(lt_device *device, const lt_llvm_call *call, uintptr_t region,
                               lt_status failure) {
  const char *site = lt_ident_site(call->ident);
  lt_status hindrance = LT_OK;
  const void *descriptor = lt_code_find_misfit(device, region, &hindrance);
  if (!descriptor || lt_host.policy() == LT_POLICY_MANDATORY) lt_stop(site, failure);
  if (hindrance)
    lt_stop(site, lt_status_wrap(failure, "%s, so the host cannot run the region instead",
                                 lt_status_text(hindrance)));
  if (uses_device_data(device, &call->maps))
    lt_stop(site, lt_status_wrap(failure, "the region's data is on the device, so the host "
                                          "cannot run it instead"));
  lt_log_warning(NULL, descriptor, lt_status_wrap(failure, "target regions run on the host"));
}
