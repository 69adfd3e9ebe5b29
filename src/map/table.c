#include "map/table.h"

#include <string.h>

_Static_assert(sizeof(lt_entry) == LT_CACHE_LINE, "an entry fills one cache line");

lt_entry *lt_table_insert(lt_table *table, uintptr_t begin, uintptr_t end, uint64_t state) {
  lt_entry *entry = lt_slab_take(&table->entry_slab, sizeof *entry);
  if (!entry) return NULL;
  memset(entry, 0, sizeof *entry);
  entry->begin = entry->base = begin;
  entry->end = end;
  atomic_init(&entry->state, state);
  if (lt_btree_put(&table->entries, end, entry)) return entry;
  lt_table_free_entry(table, entry);
  return NULL;
}

void lt_table_unlink(lt_table *table, lt_entry *entry) {
  lt_btree_remove(&table->entries, entry->end);
  if (lt_entry_state(entry) & LT_STATE_ATTACHED)
    lt_btree_remove_range(&table->attachments, entry->begin, entry->end - 1);
}

void lt_table_free_entry(lt_table *table, lt_entry *entry) {
  lt_slab_give(&table->entry_slab, entry, sizeof *entry);
}

void lt_table_clear(lt_table *table, void (*release)(lt_block, void *), void *argument) {
  lt_write_lock(&table->lock);
  for (lt_entry *entry = lt_table_seek(table, 0); entry; entry = lt_table_seek(table, entry->end))
    if (entry->block.owner) release(entry->block, argument);
  lt_btree_clear(&table->entries);
  lt_btree_clear(&table->attachments);
  lt_slab_clear(&table->entry_slab);
  table->function_count = 0;
  lt_write_unlock(&table->lock);
}

void lt_table_drop_busy(lt_table *table) {
  for (lt_entry *entry = lt_table_seek(table, 0); entry; entry = lt_table_seek(table, entry->end))
    if (lt_entry_state(entry) & LT_STATE_BUSY) lt_table_unlink(table, entry);
}
