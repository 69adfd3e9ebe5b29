#include "backend/cpu/own_entries.h"

#include "image/entries.h"

lt_cpu_own_entries lt_cpu_own_entries_at(const lt_object *object, const Elf64_Shdr *section) {
  uintptr_t address = object->bias + section->sh_addr;
  if (!lt_object_holds(object, address, section->sh_size, PF_R)) return (lt_cpu_own_entries){0};
  lt_bytes table = {(const unsigned char *)address, section->sh_size};
  return (lt_cpu_own_entries){table, table};
}

static void *take_named(lt_bytes *table, const lt_object *object, const char *name) {
  size_t size = strlen(name) + 1;
  for (lt_offload_entry entry; lt_entries_take(table, &entry);)
    if (lt_object_holds(object, entry.name, size, PF_R) &&
        memcmp((const void *)entry.name, name, size) == 0)
      return (void *)entry.host;
  return NULL;
}

void *lt_cpu_own_entries_find(lt_cpu_own_entries *entries, const lt_object *object,
                              const char *name) {
  // Cells are never listed.
  if (!entries->all.size || lt_entry_names_cell(name)) return NULL;
  lt_bytes rest = entries->unvisited;
  void *found = take_named(&rest, object, name);
  if (!found) {
    rest = entries->all;
    found = take_named(&rest, object, name);
  }
  if (found) entries->unvisited = rest;
  return found;
}
