#include "map/permanent.h"

#include "base/backoff.h"
#include "map/match.h"

#include <inttypes.h>

static lt_status bind_locked(lt_table *table, lt_binding binding, bool *added) {
  lt_grid range;
  lt_grid_of_range(&range, binding.host, binding.size);
  const lt_entry *other = lt_sparse_overlap(table, &range, false, NULL);
  uintptr_t offset = binding.device - binding.host;
  if (other) {
    bool is_repeat =
        other->kind == binding.kind && other->begin == binding.host &&
        (binding.kind != LT_ENTRY_ASSOCIATED ||
         (other->offset == offset && lt_entry_holds(other, binding.host, binding.size)));
    if (!is_repeat)
      return lt_fail("%zu bytes at %#" PRIxPTR " overlap the mapping of %zu bytes at %#" PRIxPTR,
                     binding.size, binding.host, (size_t)(other->end - other->begin), other->begin);
    *added = false;
    return LT_OK;
  }
  lt_entry *entry = lt_table_insert(table, binding.host, binding.host + binding.size, 0);
  if (!entry) return lt_out_of_memory();
  entry->kind = (uint8_t)binding.kind;
  entry->offset = offset;
  entry->is_shared = offset == 0 && !binding.is_apart;
  table->function_count += binding.kind == LT_ENTRY_FUNCTION;
  *added = true;
  return LT_OK;
}

lt_status lt_map_bind(lt_table *table, lt_binding binding, bool *added) {
  if (!binding.size || !lt_match_is_range(binding.host, binding.size))
    return lt_fail("%zu bytes at %#" PRIxPTR " are no host range", binding.size, binding.host);
  lt_write_lock(&table->lock);
  lt_status status = bind_locked(table, binding, added);
  lt_write_unlock(&table->lock);
  return status;
}

static lt_status unbind_locked(lt_table *table, lt_entry_kind kind, uintptr_t host) {
  lt_entry *entry = lt_table_seek(table, host);
  if (!entry || entry->begin != host || entry->kind != kind)
    return lt_fail("%#" PRIxPTR " is not associated with device memory", host);
  if (kind == LT_ENTRY_ASSOCIATED && entry->holds)
    return lt_fail("%#" PRIxPTR " is still held by an ompx_hold clause", host);
  lt_table_unlink(table, entry);
  table->function_count -= kind == LT_ENTRY_FUNCTION;
  if (lt_state_pins(atomic_fetch_or(&entry->state, LT_STATE_GONE)) == 0)
    lt_table_free_entry(table, entry);
  return LT_OK;
}

lt_status lt_map_unbind(lt_table *table, lt_entry_kind kind, uintptr_t host) {
  lt_write_lock(&table->lock);
  lt_status status = unbind_locked(table, kind, host);
  lt_write_unlock(&table->lock);
  return status;
}

lt_presence lt_map_presence(lt_table *table, uintptr_t host) {
  for (lt_backoff backoff = {0};; lt_backoff_wait(&backoff)) {
    lt_presence found = {0};
    lt_read_lock(&table->lock);
    const lt_entry *entry = lt_match_pointer(table, host);
    uint64_t state = entry ? lt_entry_state(entry) : 0;
    if (entry && !(state & LT_STATE_BUSY))
      found = (lt_presence){entry->begin,
                            entry->end,
                            entry->offset,
                            entry->is_shared,
                            entry->kind == LT_ENTRY_COUNTED &&
                                lt_state_references(state) + entry->holds == 1,
                            entry->holds > 0,
                            entry->kind == LT_ENTRY_ASSOCIATED};
    lt_read_unlock(&table->lock);
    if (!(state & LT_STATE_BUSY)) return found;
  }
}

bool lt_map_look_up(lt_table *table, uintptr_t host, uintptr_t *device) {
  lt_presence found = lt_map_presence(table, host);
  bool is_present = found.end && found.begin <= host;
  if (is_present) *device = host + found.offset;
  return is_present;
}

typedef struct {
  uintptr_t device, host;
} counterparts;

static void match_copy(const lt_entry *entry, void *argument) {
  counterparts *pair = argument;
  if (lt_entry_holds(entry, pair->device - entry->offset, 1))
    pair->host = pair->device - entry->offset;
}

uintptr_t lt_map_original_of(lt_table *table, uintptr_t device) {
  counterparts pair = {device, 0};
  lt_map_visit(table, match_copy, &pair);
  return pair.host;
}

static void add_size(const lt_entry *entry, void *total) {
  if (entry->block.owner) *(size_t *)total += entry->end - entry->begin;
}

size_t lt_map_total_bytes(lt_table *table) {
  size_t total = 0;
  lt_map_visit(table, add_size, &total);
  return total;
}

lt_coverage lt_map_coverage(lt_table *table, const lt_grid *grid) {
  if (!lt_match_is_range(grid->first, grid->span)) return LT_COVERS_NOTHING;
  lt_read_lock(&table->lock);
  const lt_entry *entry = lt_sparse_overlap(table, grid, false, NULL);
  lt_coverage coverage = LT_COVERS_NOTHING;
  if (entry && (entry->is_sparse ? lt_sparse_holder(table, grid) != NULL
                                 : lt_entry_holds(entry, grid->first, grid->span)))
    coverage = LT_COVERS_ALL;
  else if (entry)
    coverage = lt_sparse_overlap(table, grid, false, entry) ? LT_COVERS_PIECES : LT_COVERS_PART;
  lt_read_unlock(&table->lock);
  return coverage;
}

bool lt_map_is_pointed_at(lt_table *table, uintptr_t device) {
  bool is_found = false;
  const lt_btree_node *leaf;
  lt_read_lock(&table->lock);
  for (size_t i, pointer = 0;
       !is_found && (leaf = lt_btree_leaf_above(&table->attachments, pointer, &i));
       pointer = leaf->keys[leaf->count - 1])
    for (; i < leaf->count; i++) is_found |= (uintptr_t)leaf->values[i] == device;
  lt_read_unlock(&table->lock);
  return is_found;
}

void lt_map_visit(lt_table *table, void (*visit)(const lt_entry *, void *), void *argument) {
  lt_read_lock(&table->lock);
  for (lt_entry *entry = lt_table_seek(table, 0); entry; entry = lt_table_seek(table, entry->end))
    if (!(lt_entry_state(entry) & LT_STATE_BUSY)) visit(entry, argument);
  LT_FOR_EACH(const lt_part, part, table->parts)
    if (part->is_first && !(lt_entry_state(part->entry) & LT_STATE_BUSY))
      visit(part->entry, argument);
  lt_read_unlock(&table->lock);
}
