#include "observe/info/entries.h"

#include "observe/blocks.h"
#include "observe/observer.h"

typedef LT_VECTOR(lt_info_entry) entry_list;

lt_info_entry lt_info_entry_of(const lt_entry *entry) {
  return (lt_info_entry){.base = entry->base,
                         .begin = entry->begin,
                         .offset = entry->offset,
                         .block = entry->block.address,
                         .size = entry->end - entry->begin,
                         .references = lt_state_references(lt_entry_state(entry)),
                         .holds = entry->holds,
                         .is_infinite = entry->kind != LT_ENTRY_COUNTED,
                         .is_shared = entry->is_shared};
}

lt_label lt_info_count(const lt_info_entry *entry) {
  lt_label count = {"INF"};
  if (!entry->is_infinite) snprintf(count.text, sizeof count.text, "%" PRIu64, entry->references);
  return count;
}

// A busy entry is not yet present, or no longer.
static void list_entries(lt_table *table, entry_list *entries) {
  lt_info_freeze(table);
  for (const lt_entry *entry = lt_table_seek(table, 0); entry && LT_VECTOR_RESERVE(*entries, 1);
       entry = lt_table_seek(table, entry->end))
    if (!(lt_entry_state(entry) & LT_STATE_BUSY))
      LT_VECTOR_NEXT(*entries) = lt_info_entry_of(entry);
  lt_info_thaw(table);
}

static void say_row(lt_info_voice voice, const lt_watched_device *device,
                    const lt_info_entry *entry) {
  const char *name = lt_blocks_name(device->record, entry->block);
  lt_label symbol = entry->is_infinite ? device->name_global(entry->begin) : (lt_label){""};
  lt_info_say(voice, LT_INFO_ADDRESS " " LT_INFO_ADDRESS " %-8zu %-11s %-12" PRIu64 " %s at %s",
              entry->begin, entry->begin + entry->offset, entry->size, lt_info_count(entry).text,
              entry->holds, *symbol.text ? symbol.text : lt_info_name(name).text,
              lt_info_place(lt_source_declaration(name)).text);
}

void lt_info_dump(lt_info_voice voice, const lt_watched_device *device, const char *place) {
  entry_list entries = {0};
  if (device) list_entries(device->table, &entries);
  if (entries.count) {
    lt_info_say(voice, "OpenMP Host-Device pointer mappings after block at %s:", place);
    lt_info_say(voice, "%-18s %-18s Size (B) DynRefCount HoldRefCount Declaration", "Host Ptr",
                "Target Ptr");
    LT_FOR_EACH(const lt_info_entry, entry, entries) say_row(voice, device, entry);
  } else {
    lt_info_say(voice, "OpenMP Host-Device pointer mappings table empty");
  }
  LT_VECTOR_FREE(entries);
}

void lt_info_dump_on_request(int number, const lt_watched_device *device) {
  lt_info_dump(lt_info_voice_of(number), device, LT_INFO_NO_PLACE);
}
