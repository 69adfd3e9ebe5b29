// The debugging information of a program or library, indexed. It is read from the file alone, and
// never from a server. Under the module's lock.
#ifndef LIGHTER_FRONT_GCC_DEBUG_FILES_H
#define LIGHTER_FRONT_GCC_DEBUG_FILES_H

#include "base/vector.h"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <sys/stat.h>

// Addresses are in the file's own terms.
typedef struct {
  uintptr_t begin, end;
  Dwarf_Die entry;
} lt_debug_code;

typedef struct {
  uintptr_t address;
  size_t size; // 0 if it is unknown
  const char *name;
  Dwarf_Die entry; // zeroed if only the symbol table has it
} lt_debug_static;

typedef struct lt_debug_file {
  struct lt_debug_file *next;
  struct stat status;
  LT_VECTOR(lt_debug_code) functions;
  LT_VECTOR(lt_debug_static) statics;
} lt_debug_file;

// It lasts. Null if it cannot be read.
const lt_debug_file *lt_debug_file_open(const char *path);

// In the child of a fork, where another thread may have been reading one.
void lt_debug_files_forget(void);

bool lt_debug_function_at(const lt_debug_file *file, uintptr_t address, Dwarf_Die *function);

#define LT_FOR_EACH_CHILD(child, parent)                                                           \
  for (Dwarf_Die child, *child##_at = dwarf_child(parent, &child) ? NULL : &child; child##_at;     \
       child##_at = dwarf_siblingof(&child, &child) ? NULL : &child)

// The entry that an attribute refers to.
static inline bool lt_debug_follow(Dwarf_Die *entry, unsigned name, Dwarf_Die *target) {
  Dwarf_Attribute attribute;
  return dwarf_formref_die(dwarf_attr_integrate(entry, name, &attribute), target);
}

#endif
