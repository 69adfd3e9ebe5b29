#include "binary/entry_table.h"

static lt_status add_entry(const lt_space *space, const lt_offload_entry *entry,
                           lt_entry_table *table) {
  if (entry->producer != LT_OFFLOAD_PRODUCER_OPENMP) return LT_OK;
  if (entry->flags & LT_OFFLOAD_REQUIRES) {
    table->requirements |= entry->data;
    return LT_OK;
  }
  lt_bytes text = lt_space_from(space, entry->name);
  const unsigned char *end = text.size ? memchr(text.at, '\0', text.size) : NULL;
  if (!end) return lt_fail("the name of one of its entries lies outside the file");
  text.size = (size_t)(end - text.at);
  lt_name name = {.size = entry->size,
                  .flags = entry->flags,
                  .evidence = LT_NAME_IS_ENTRY,
                  .address = entry->host};
  return lt_names_add(&table->names, text, name, space->budget);
}

static lt_status take_entry(const lt_space *space, uint64_t *address, uint64_t room,
                            lt_entry_table *table) {
  unsigned char relocated[sizeof(lt_offload_entry)];
  size_t size = LT_MIN(room, sizeof relocated);
  lt_bytes rest = {relocated, size};
  lt_offload_entry entry;
  if (!lt_space_read(space, *address, relocated, size) || !lt_entries_take(&rest, &entry))
    return lt_fail("its table of entries ends within an entry");
  *address += size - rest.size;
  return add_entry(space, &entry, table);
}

lt_status lt_entry_table_read_one(const lt_space *space, uint64_t address, lt_entry_table *table) {
  return take_entry(space, &address, lt_space_from(space, address).size, table);
}

lt_status lt_entry_table_read(const lt_space *space, uint64_t begin, uint64_t end,
                              lt_entry_table *table) {
  if (end < begin || end - begin > lt_space_from(space, begin).size)
    return lt_fail("its table of entries lies outside the file");
  LT_TRY(lt_budget_spend(space->budget, end - begin));
  for (uint64_t at = begin; at < end;) LT_TRY(take_entry(space, &at, end - at, table));
  return LT_OK;
}

lt_status lt_entry_table_read_sections(const lt_space *space, lt_entry_table *table) {
  LT_ELF_FOR_EACH(Elf64_Shdr, section, lt_elf_sections(&space->elf)) {
    const char *name = lt_elf_section_name(&space->elf, &section);
    if (strcmp(name, "omp_offloading_entries") != 0 && strcmp(name, "llvm_offload_entries") != 0)
      continue;
    uint64_t begin = lt_space_section_address(space, &section);
    LT_TRY(lt_entry_table_read(space, begin, begin + section.sh_size, table));
  }
  return LT_OK;
}
