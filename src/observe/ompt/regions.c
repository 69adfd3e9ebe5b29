#include "observe/ompt/regions.h"

#include "base/log.h"
#include "observe/ompt/devices.h"
#include "observe/ompt/tool.h"

#include <stdlib.h>

static unsigned target_kind(const lt_activity *activity) {
  static const unsigned kinds[][2] = {
      [LT_CONSTRUCT_TARGET] = {LT_OMPT_TARGET, LT_OMPT_TARGET_NOWAIT},
      [LT_CONSTRUCT_ENTER] = {LT_OMPT_TARGET_ENTER_DATA, LT_OMPT_TARGET_ENTER_DATA_NOWAIT},
      [LT_CONSTRUCT_EXIT] = {LT_OMPT_TARGET_EXIT_DATA, LT_OMPT_TARGET_EXIT_DATA_NOWAIT},
      [LT_CONSTRUCT_UPDATE] = {LT_OMPT_TARGET_UPDATE, LT_OMPT_TARGET_UPDATE_NOWAIT}};
  return kinds[activity->plan->kind][activity->is_deferred];
}

static void call_target(lt_activity *activity, unsigned endpoint) {
  lt_ompt_region *region = lt_ompt_region_of(activity);
  unsigned kind = target_kind(activity);
  int device = activity->device->number;
  __auto_type emi = LT_TOOL_CALLBACK(TARGET_EMI, target_emi);
  if (emi) {
    emi(kind, endpoint, device, region->task, &region->target_task, &region->target,
        activity->caller);
    return;
  }
  // The other events may still have EMI callbacks.
  if (endpoint == LT_OMPT_SCOPE_BEGIN) region->target.value = region->id;
  __auto_type plain = LT_TOOL_CALLBACK(TARGET, target);
  if (plain) plain(kind, endpoint, device, region->task, region->id, activity->caller);
}

static void record_target(lt_activity *activity, unsigned endpoint, uint64_t time) {
  lt_trace *trace = lt_ompt_trace_of(activity->device);
  unsigned type = lt_trace_wanted_type(trace, LT_OMPT_CALLBACK_TARGET, LT_OMPT_CALLBACK_TARGET_EMI);
  if (!type) return;
  const lt_ompt_data *task = lt_ompt_region_of(activity)->task;
  lt_ompt_record_target target = {target_kind(activity),       endpoint,
                                  activity->device->number,    task ? task->value : LT_OMPT_ID_NONE,
                                  lt_ompt_target_id(activity), activity->caller};
  lt_trace_add(trace, (lt_ompt_record_ompt){type, time, 0, target.target_id, {.target = target}});
}

void lt_ompt_region_begin(lt_activity *activity) {
  if (!activity->plan) return;
  lt_ompt_region *region = lt_ompt_region_of(activity);
  region->id = lt_tool_new_id();
  region->task = lt_tool_task_data();
  call_target(activity, LT_OMPT_SCOPE_BEGIN);
  record_target(activity, LT_OMPT_SCOPE_BEGIN, activity->start_ns);
}

// The record comes first, so that a flush from the callback delivers the whole region.
void lt_ompt_region_end(lt_activity *activity, bool has_failed) {
  (void)has_failed;
  if (!activity->plan) return;
  record_target(activity, LT_OMPT_SCOPE_END, activity->end_ns);
  call_target(activity, LT_OMPT_SCOPE_END);
}

static unsigned map_flags(const lt_plan *plan, const lt_item *item) {
  static const uint32_t pairs[][2] = {{LT_ITEM_TO, LT_OMPT_TARGET_MAP_FLAG_TO},
                                      {LT_ITEM_FROM, LT_OMPT_TARGET_MAP_FLAG_FROM},
                                      {LT_ITEM_DELETE, LT_OMPT_TARGET_MAP_FLAG_DELETE},
                                      {LT_ITEM_IMPLICIT, LT_OMPT_TARGET_MAP_FLAG_IMPLICIT},
                                      {LT_ITEM_ALWAYS, LT_OMPT_TARGET_MAP_FLAG_ALWAYS},
                                      {LT_ITEM_PRESENT, LT_OMPT_TARGET_MAP_FLAG_PRESENT},
                                      {LT_ITEM_CLOSE, LT_OMPT_TARGET_MAP_FLAG_CLOSE}};
  unsigned flags = 0;
  for (size_t i = 0; i < LT_COUNT_OF(pairs); i++)
    if (item->flags & pairs[i][0]) flags |= pairs[i][1];
  if (item->flags & (LT_ITEM_TO | LT_ITEM_FROM | LT_ITEM_DELETE)) return flags;
  return flags |
         (lt_plan_is_entry(plan) ? LT_OMPT_TARGET_MAP_FLAG_ALLOC : LT_OMPT_TARGET_MAP_FLAG_RELEASE);
}

static void add_item(lt_ompt_record_target_map *map, const lt_plan *plan, const lt_item *item) {
  const lt_entry *entry = item->touch == LT_NO_TOUCH ? NULL : plan->touches.at[item->touch].entry;
  unsigned at = map->nitems++;
  map->host_addr[at] = (void *)item->begin;
  map->device_addr[at] = entry ? (void *)(item->begin + entry->offset) : NULL;
  map->bytes[at] = item->size;
  map->mapping_flags[at] =
      map_flags(plan, item) | (entry && !entry->offset ? LT_OMPT_TARGET_MAP_FLAG_SHARED : 0);
}

// The four arrays are one block, which starts at `host_addr`.
static lt_ompt_record_target_map list_items(lt_activity *activity) {
  const lt_plan *plan = activity->plan;
  size_t most = plan->items.count;
  lt_ompt_record_target_map map = {
      .target_id = lt_ompt_target_id(activity),
      .host_addr = malloc(most * (2 * sizeof(void *) + sizeof(size_t) + sizeof(unsigned))),
      .codeptr_ra = activity->caller};
  if (!map.host_addr) {
    lt_log_warning(plan->site, "map event",
                   lt_status_wrap(lt_out_of_memory(), "the tool cannot be told of these maps"));
    return map;
  }
  map.device_addr = map.host_addr + most;
  map.bytes = (size_t *)(map.device_addr + most);
  map.mapping_flags = (unsigned *)(map.bytes + most);
  LT_FOR_EACH(const lt_item, item, plan->items)
    if (item->size && !(item->flags & LT_ITEM_ROLES)) add_item(&map, plan, item);
  return map;
}

void lt_ompt_region_matched(lt_activity *activity) {
  if (activity->plan->kind == LT_CONSTRUCT_UPDATE || !activity->plan->items.count) return;
  lt_trace *trace = lt_ompt_trace_of(activity->device);
  unsigned type =
      lt_trace_wanted_type(trace, LT_OMPT_CALLBACK_TARGET_MAP, LT_OMPT_CALLBACK_TARGET_MAP_EMI);
  if (!type) return;
  lt_ompt_record_target_map map = list_items(activity);
  if (map.nitems)
    lt_trace_add(trace,
                 (lt_ompt_record_ompt){type, lt_now_ns(), 0, map.target_id, {.target_map = map}});
  free(map.host_addr);
}
