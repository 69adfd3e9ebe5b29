#include "image/entries.h"

typedef struct {
  uint64_t host, name, size;
  uint32_t flags, data;
} old_entry;

bool lt_entries_take(lt_bytes *table, lt_offload_entry *entry) {
  old_entry old;
  if (!lt_bytes_read(*table, 0, &old, sizeof old)) return false;
  // An old entry starts with a host address, which is null only for `requires`.
  bool is_old = old.host || (uint16_t)old.name != LT_OFFLOAD_ENTRY_VERSION ||
                (old.size == 0 && old.flags == LT_OFFLOAD_REQUIRES);
  if (is_old)
    *entry = (lt_offload_entry){.version = LT_OFFLOAD_ENTRY_VERSION,
                                .producer = LT_OFFLOAD_PRODUCER_OPENMP,
                                .flags = old.flags,
                                .host = old.host,
                                .name = old.name,
                                .size = old.size,
                                .data = old.data};
  else if (!lt_bytes_read(*table, 0, entry, sizeof *entry)) return false;
  *table = lt_bytes_from(*table, is_old ? sizeof old : sizeof *entry);
  return true;
}

bool lt_entry_names_cell(const char *name) {
  static const char suffix[] = "_decl_tgt_ref_ptr";
  size_t length = strlen(name), suffix_length = sizeof suffix - 1;
  return length > suffix_length && strcmp(name + length - suffix_length, suffix) == 0;
}
