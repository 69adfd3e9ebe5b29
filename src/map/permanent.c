#include "map/permanent.h"

#include "base/backoff.h"
#include "map/match.h"

#include <inttypes.h>

static lt_status bind_locked(lt_table *table, lt_binding binding, bool *added) {
  const lt_entry *other = lt_match_overlap(table, binding.host, binding.size);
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
  entry->is_shared = offset == 0;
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

bool lt_map_look_up(lt_table *table, uintptr_t host, uintptr_t *device) {
  for (lt_backoff backoff = {0};; lt_backoff_wait(&backoff)) {
    lt_read_lock(&table->lock);
    const lt_entry *entry = lt_table_seek(table, host);
    bool is_present = entry && entry->begin <= host;
    bool is_busy = is_present && (lt_entry_state(entry) & LT_STATE_BUSY);
    if (is_present && !is_busy) *device = host + entry->offset;
    lt_read_unlock(&table->lock);
    if (!is_busy) return is_present;
  }
}

void lt_map_visit(lt_table *table, void (*visit)(const lt_entry *, void *), void *argument) {
  lt_read_lock(&table->lock);
  for (lt_entry *entry = lt_table_seek(table, 0); entry; entry = lt_table_seek(table, entry->end))
    if (!(lt_entry_state(entry) & LT_STATE_BUSY)) visit(entry, argument);
  lt_read_unlock(&table->lock);
}
