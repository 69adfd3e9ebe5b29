// The target and target-map events of a construct.
#ifndef LIGHTER_OBSERVE_OMPT_REGIONS_H
#define LIGHTER_OBSERVE_OMPT_REGIONS_H

#include "observe/ompt/interface.h"
#include "watch/event.h"

// Of a routine's call, all stays zero.
typedef struct __attribute__((may_alias)) {
  lt_ompt_data target, target_task; // the tool's
  lt_ompt_data *task;
  uint64_t id;
} lt_ompt_region;

static inline lt_ompt_region *lt_ompt_region_of(lt_activity *activity) {
  _Static_assert(sizeof(lt_ompt_region) <= sizeof activity->for_ompt, "it must fit");
  return (lt_ompt_region *)activity->for_ompt;
}

// Tools match records with callbacks by the value that they stored.
static inline uint64_t lt_ompt_target_id(lt_activity *activity) {
  const lt_ompt_region *region = lt_ompt_region_of(activity);
  return region->target.value ? region->target.value : region->id;
}

void lt_ompt_region_begin(lt_activity *activity);
void lt_ompt_region_matched(lt_activity *activity);
void lt_ompt_region_end(lt_activity *activity, bool has_failed);

#endif
