// Entries as they lie in a file.
#ifndef LIGHTER_BINARY_ENTRY_TABLE_H
#define LIGHTER_BINARY_ENTRY_TABLE_H

#include "binary/names.h"
#include "binary/space.h"

typedef struct {
  lt_names names;
  uint64_t requirements;
} lt_entry_table;

// These add to `table`, which the caller settles and frees. `space` is relocated.
LT_MUST_USE lt_status lt_entry_table_read_one(const lt_space *space, uint64_t address,
                                              lt_entry_table *table);
LT_MUST_USE lt_status lt_entry_table_read(const lt_space *space, uint64_t begin, uint64_t end,
                                          lt_entry_table *table);

// From the sections in which the compiler leaves them for the linker.
LT_MUST_USE lt_status lt_entry_table_read_sections(const lt_space *space, lt_entry_table *table);

#endif
