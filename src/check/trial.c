#include "check/trial.h"

// Each open range takes two of the 65,530 mappings that Linux allows a process.
enum { MOST_OPEN_RANGES = 24000 };

bool lt_trial_reports(const lt_trial *trial, lt_finding_kind kind, uintptr_t pc,
                      const void *subject) {
  if (trial->fault->is_traced) return lt_finding_is_new(trial->launch, kind, pc, subject);
  if (!lt_finding_is_known(trial->launch, kind, pc, subject))
    trial->verdict->action = LT_VERDICT_TRACE;
  return false;
}

bool lt_trial_is_in_image(const lt_trial *trial) {
  return lt_check_image_at(trial->launch->device, trial->fault->frames[0]) != NULL;
}

void lt_trial_step(const lt_trial *trial) {
  trial->launch->steps++;
  trial->launch->device->credit--;
  trial->verdict->action = LT_VERDICT_STEP;
  trial->verdict->pages = (lt_range){lt_page_of(trial->fault->address), LT_PAGE};
  trial->verdict->allows_writes = trial->fault->writes;
}

void lt_trial_open(const lt_trial *trial, lt_range pages, bool allows_writes) {
  lt_checked_device *device = trial->launch->device;
  if (++device->open_ranges > MOST_OPEN_RANGES) {
    trial->verdict->close_first = device->memory->spare;
    device->open_ranges = 0;
  }
  trial->verdict->action = LT_VERDICT_OPEN;
  trial->verdict->pages = pages;
  trial->verdict->allows_writes = allows_writes;
}

lt_check_block *lt_launch_block_of(const lt_check_launch *launch, const lt_item *item) {
  const lt_plan *plan = launch->plan;
  if (item->flags & LT_ITEM_ATTACH) return NULL;
  if (item->flags & LT_ITEM_PRIVATE) {
    LT_FOR_EACH(const lt_private, storage, plan->privates)
      if (storage->item == item) return lt_check_block_at(launch->device, storage->block.address);
    return NULL;
  }
  const lt_entry *entry = item->touch == LT_NO_TOUCH ? NULL : plan->touches.at[item->touch].entry;
  return lt_check_block_at(launch->device, entry ? entry->begin + entry->offset : item->base);
}

lt_check_block *lt_launch_item_block(const lt_check_launch *launch, size_t index) {
  lt_check_block *block = lt_launch_block_of(launch, &launch->plan->items.at[index]);
  return block && !block->is_freed ? block : NULL;
}
