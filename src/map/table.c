#include "map/table.h"

_Static_assert(sizeof(lt_entry) == LT_CACHE_LINE, "an entry fills one cache line");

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
