#include "map/table.h"

_Static_assert(sizeof(lt_entry) == LT_CACHE_LINE, "an entry fills one cache line");

void lt_table_clear(lt_table *table, void (*release)(lt_block, void *), void *argument) {
  lt_write_lock(&table->lock);
  for (lt_entry *entry = lt_table_seek(table, 0); entry; entry = lt_table_seek(table, entry->end))
    if (entry->block.owner) release(entry->block, argument);
  LT_FOR_EACH(const lt_part, part, table->parts)
    if (part->is_first && part->entry->block.owner) release(part->entry->block, argument);
  LT_VECTOR_FREE(table->parts);
  lt_btree_clear(&table->entries);
  lt_btree_clear(&table->attachments);
  lt_btree_clear(&table->attachment_counts);
  lt_slab_clear(&table->entry_slab);
  table->function_count = 0;
  lt_write_unlock(&table->lock);
}

void lt_table_drop_busy(lt_table *table) {
  for (lt_entry *entry = lt_table_seek(table, 0); entry; entry = lt_table_seek(table, entry->end))
    if (lt_entry_state(entry) & LT_STATE_BUSY) lt_table_unlink(table, entry);
  for (size_t i = table->parts.count; i-- > 0;)
    if (i < table->parts.count && (lt_entry_state(table->parts.at[i].entry) & LT_STATE_BUSY))
      lt_table_unlink(table, table->parts.at[i].entry);
}

void lt_table_unlink_sparse(lt_table *table, const lt_entry *entry) {
  for (size_t i = table->parts.count; i-- > 0;) {
    lt_part *part = &table->parts.at[i];
    if (part->entry != entry) continue;
    // The pointers in its gaps are other entries'.
    lt_grid_cursor piece = {.address = part->grid.first};
    for (bool has_more = lt_entry_state(entry) & LT_STATE_ATTACHED; has_more;
         has_more = lt_grid_advance(&part->grid, 0, &piece))
      lt_table_forget_attachments(table, piece.address, piece.address + part->grid.width - 1);
    *part = table->parts.at[--table->parts.count];
  }
}
