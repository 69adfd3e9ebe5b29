#include "observe/info/lookups.h"

#include "observe/blocks.h"
#include "observe/info/entries.h"

typedef struct {
  const lt_item *item;
  lt_info_entry entry; // of no size if there is none
  uint32_t touch_flags;
  bool counts; // a count changes once for each construct, so for the first of an entry's items
} lookup;

struct lt_info_lookups {
  size_t count, said;
  lookup at[];
};

// The entry that an update will use. It keeps no touch for each item.
static const lt_entry *seek_updated(const lt_table *table, const lt_item *item) {
  uintptr_t host = item->flags & LT_ITEM_STRIDED ? item->base : item->begin;
  const lt_entry *entry = lt_table_seek(table, host);
  return entry && entry->begin <= host && !(lt_entry_state(entry) & LT_STATE_BUSY) ? entry : NULL;
}

static lookup look_up(const lt_activity *construct, const lt_item *item, bool *is_counted) {
  lookup found = {.item = item};
  if (construct->plan->kind == LT_CONSTRUCT_UPDATE) {
    const lt_entry *entry = seek_updated(construct->device->table, item);
    if (entry) found.entry = lt_info_entry_of(entry);
  } else if (item->touch != LT_NO_TOUCH) {
    const lt_touch *touch = &construct->plan->touches.at[item->touch];
    found.entry = lt_info_entry_of(touch->entry);
    found.touch_flags = touch->flags;
    found.counts = !(item->flags & LT_ITEM_ROLES) && !is_counted[item->touch];
    is_counted[item->touch] |= found.counts;
  }
  return found;
}

static void take_note(lt_activity *construct) {
  const lt_plan *plan = construct->plan;
  struct lt_info_lookups *notes = malloc(sizeof *notes + plan->items.count * sizeof(lookup));
  bool *is_counted = calloc(plan->touches.count + 1, sizeof *is_counted);
  lt_info_forget_matches(construct);
  construct->for_info = notes;
  if (notes) notes->count = notes->said = 0;
  lt_info_freeze(construct->device->table);
  LT_FOR_EACH(const lt_item, item, plan->items)
    if (notes && is_counted &&
        !(item->flags & (LT_ITEM_PRIVATE | LT_ITEM_LITERAL | LT_ITEM_ATTACH)))
      notes->at[notes->count++] = look_up(construct, item, is_counted);
  lt_info_thaw(construct->device->table);
  free(is_counted);
}

static bool is_wanted(void) {
  return lt_info_flags & (LT_INFO_LOOKUPS | LT_INFO_CHANGES | LT_INFO_ABSENCES);
}

void lt_info_note_matches(lt_activity *construct) {
  if (is_wanted() && construct->plan->kind != LT_CONSTRUCT_EXIT) take_note(construct);
}

void lt_info_forget_matches(lt_activity *activity) {
  free(activity->for_info);
  activity->for_info = NULL;
}

static const char suppressed[] = " (update suppressed)";

// `change` is what happened to the count that the item uses. Only a line on entry has the name.
static void say_exists(const lt_activity *construct, const lookup *found, const char *change,
                       bool is_entry) {
  const lt_item *item = found->item;
  const lt_info_entry *entry = &found->entry;
  bool is_hold = found->touch_flags & LT_ITEM_HOLD, is_strided = item->flags & LT_ITEM_STRIDED;
  uintptr_t host = is_strided ? entry->begin : item->begin;
  LT_INFO(LT_INFO_LOOKUPS, construct->device,
          "Mapping exists%s with HstPtrBegin=" LT_INFO_ADDRESS ", TgtPtrBegin=" LT_INFO_ADDRESS
          ", Size=%zu, DynRefCount=%s%s, HoldRefCount=%" PRIu64 "%s%s%s",
          is_entry && (item->flags & LT_ITEM_IMPLICIT) ? " (implicit)" : "", host,
          host + entry->offset, is_strided ? entry->size : item->size, lt_info_count(entry).text,
          is_hold ? "" : change, entry->holds, is_hold ? change : "", is_entry ? ", Name=" : "",
          is_entry ? lt_info_name(item->name).text : "");
}

static void say_created(const lt_activity *construct, const lookup *found) {
  const lt_info_entry *entry = &found->entry;
  const char *name = lt_blocks_name(construct->device->record, entry->block);
  LT_INFO(LT_INFO_CHANGES, construct->device,
          "Creating new map entry with HstPtrBase=" LT_INFO_ADDRESS ", HstPtrBegin=" LT_INFO_ADDRESS
          ", TgtAllocBegin=" LT_INFO_ADDRESS ", TgtPtrBegin=" LT_INFO_ADDRESS
          ", Size=%zu, DynRefCount=%s, HoldRefCount=%" PRIu64 ", Name=%s",
          entry->base, entry->begin, entry->block, entry->begin + entry->offset, entry->size,
          lt_info_count(entry).text, entry->holds, lt_info_name(name).text);
}

static bool has_copy(const lookup *found) { return found->entry.size && !found->entry.is_shared; }

static void say_entering(const lt_activity *construct, const lookup *found) {
  const lt_item *item = found->item;
  if (has_copy(found) && found->counts && (found->touch_flags & LT_TOUCH_CREATED))
    say_created(construct, found);
  else if (has_copy(found))
    say_exists(construct, found, found->counts ? " (incremented)" : suppressed, true);
  else if (item->size && construct->device->table->sharing != LT_SHARES_NOTHING)
    LT_INFO(LT_INFO_CHANGES, construct->device,
            "Return HstPtrBegin " LT_INFO_ADDRESS " Size=%zu for unified shared memory",
            item->begin, item->size);
  else if (!found->entry.size && item->flags && !(item->flags & LT_ITEM_IMPLICIT))
    LT_INFO(LT_INFO_ABSENCES, construct->device,
            "variable %s does not have a valid device counterpart", lt_info_name(item->name).text);
}

void lt_info_say_matches(lt_activity *activity, const lt_item *last) {
  struct lt_info_lookups *notes = activity->for_info;
  while (notes && notes->said < notes->count && (!last || notes->at[notes->said].item <= last)) {
    const lookup *found = &notes->at[notes->said++];
    if (lt_plan_is_entry(activity->plan)) say_entering(activity, found);
    else if (has_copy(found)) say_exists(activity, found, suppressed, false);
  }
}

void lt_info_say_parameters(const lt_activity *construct) {
  const struct lt_info_lookups *notes = construct->for_info;
  for (size_t i = 0; notes && i < notes->count; i++)
    if (has_copy(&notes->at[i]) && (notes->at[i].item->flags & LT_ITEM_PARAMETER))
      say_exists(construct, &notes->at[i], suppressed, false);
}

// The real counts fall afterwards, and the entry may be gone before it could be read again.
static const char *lower_count(lookup *found) {
  lt_info_entry *entry = &found->entry;
  bool is_hold = found->touch_flags & LT_ITEM_HOLD;
  bool resets = !is_hold && (found->touch_flags & LT_ITEM_DELETE);
  uint64_t *count = is_hold ? &entry->holds : &entry->references;
  *count = resets || !*count ? 0 : *count - 1;
  if (entry->is_infinite || entry->references || entry->holds)
    return resets ? " (reset)" : " (decremented)";
  return resets ? " (reset, delayed deletion)" : " (decremented, delayed deletion)";
}

void lt_info_say_leaving(lt_activity *construct) {
  if (!is_wanted()) return;
  take_note(construct);
  struct lt_info_lookups *notes = construct->for_info;
  if (!notes) return;
  notes->said = notes->count;
  for (size_t left = notes->count; left > 0; left--) {
    lookup *found = &notes->at[left - 1];
    const char *change = found->counts ? lower_count(found) : suppressed;
    if (has_copy(found)) say_exists(construct, found, change, false);
  }
}

void lt_info_say_removal(const lt_activity *construct, const lt_operation *release) {
  const struct lt_info_lookups *notes = construct->for_info;
  lt_operation known = *release;
  // It may have been mapped before anything watched.
  for (size_t i = 0; !known.size && notes && i < notes->count; i++) {
    const lt_info_entry *entry = &notes->at[i].entry;
    if (entry->block == release->block)
      known = (lt_operation){.host = entry->begin,
                             .device = entry->begin + entry->offset,
                             .size = entry->size,
                             .name = notes->at[i].item->name};
  }
  if (!release->is_private)
    LT_INFO(LT_INFO_CHANGES, construct->device,
            "Removing map entry with HstPtrBegin=" LT_INFO_ADDRESS ", TgtPtrBegin=" LT_INFO_ADDRESS
            ", Size=%zu, Name=%s",
            known.host, known.device, known.size, lt_info_name(known.name).text);
}
