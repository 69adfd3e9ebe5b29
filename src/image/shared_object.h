// The parts of a CPU's shared object that the dynamic loader follows. The loader trusts them,
// so a damaged one would crash it; opening checks them first.
#ifndef LIGHTER_IMAGE_SHARED_OBJECT_H
#define LIGHTER_IMAGE_SHARED_OBJECT_H

#include "image/elf.h"

typedef struct {
  uint64_t value;
  size_t file_offset; // of the value; 0 if the tag is absent
} lt_dynamic_tag;

enum { LT_VERSION_LIMIT = 1024 };

typedef struct {
  lt_elf elf;
  lt_dynamic_tag tags[DT_NUM];
  uint64_t gnu_hash, symbol_versions, needed_versions, relative_count;
  size_t first_tag, strings; // offsets into the file
  size_t symbol_count;
  bool defines_versions;
  bool is_system_version[LT_VERSION_LIMIT];
} lt_shared_object;

// A place in the loaded object that receives the address of a symbol from outside it.
typedef struct {
  const char *name;
  uint64_t slot;
  bool is_weak;
  bool is_system; // from the C, maths, C++ or compiler support library
} lt_import;

// By the name of its file, without a folder.
bool lt_is_system_library(const char *file);

typedef void lt_import_visitor(const lt_import *import, void *argument);

LT_MUST_USE lt_status lt_shared_object_open(const lt_elf *elf, lt_shared_object *object);

// In `copy`, a copy of the file, makes its code use its own functions and variables even where
// the program has others of the same name. Linking with -Bsymbolic would have done that.
void lt_shared_object_prefer_own(const lt_shared_object *object, unsigned char *copy);

void lt_shared_object_imports(const lt_shared_object *object, lt_import_visitor *visit,
                              void *argument);

// Visits the name of each library that it lists.
void lt_shared_object_needs(const lt_shared_object *object,
                            void (*visit)(const char *name, void *argument), void *argument);

#endif
