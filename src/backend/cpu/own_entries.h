// A loaded image's own table of entries. Images from clang 14 export neither their constructors
// nor their static variables, of which two may even have one name, but this table lists them.
#ifndef LIGHTER_BACKEND_CPU_OWN_ENTRIES_H
#define LIGHTER_BACKEND_CPU_OWN_ENTRIES_H

#include "base/object.h"
#include "image/bytes.h"

typedef struct {
  lt_bytes all, unvisited;
} lt_cpu_own_entries;

// Empty unless the object has loaded that section.
lt_cpu_own_entries lt_cpu_own_entries_at(const lt_object *object, const Elf64_Shdr *section);

// Goes on from the last one that it found, as the host's table has the same order. Null if none
// has that name.
void *lt_cpu_own_entries_find(lt_cpu_own_entries *entries, const lt_object *object,
                              const char *name);

#endif
