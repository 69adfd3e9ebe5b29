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

typedef struct lt_shared_object {
  lt_elf elf;
  lt_dynamic_tag tags[DT_NUM];
  uint64_t gnu_hash, symbol_versions, needed_versions, relative_count;
  size_t first_tag, strings, relative_count_at; // offsets into the file
  size_t symbol_count;
  bool defines_versions;
  bool is_system_version[LT_VERSION_LIMIT];
} lt_shared_object;

// A place in the loaded object that receives the address of a symbol from outside it.
typedef struct {
  const char *name;
  uint64_t slot, addend;
  size_t symbol; // its index
  bool is_weak;
  bool is_system; // from the C, maths, C++ or compiler support library
  bool is_linked; // see lt_shared_object_mark_linked
} lt_import;

// One that receives an address inside it.
typedef struct {
  uint64_t slot, target, addend;
  size_t relocation; // its offset in the file
} lt_own_pointer;

// By the name of its file, without a folder.
bool lt_is_system_library(const char *file);

// By its prefix.
bool lt_is_openmp_routine(const char *name);

typedef void lt_import_visitor(const lt_import *import, void *argument);

LT_MUST_USE lt_status lt_shared_object_open(const lt_elf *elf, lt_shared_object *object);

void lt_shared_object_imports(const lt_shared_object *object, lt_import_visitor *visit,
                              void *argument);

void lt_shared_object_own_pointers(const lt_shared_object *object,
                                   void (*visit)(const lt_own_pointer *pointer, void *argument),
                                   void *argument);

// Any relocation that names a symbol.
typedef struct {
  const char *name;
  Elf64_Rela relocation;
  Elf64_Sym symbol;
  size_t symbol_at; // its offset in the file
  bool is_system;   // as in lt_import
} lt_symbol_use;

void lt_shared_object_uses(const lt_shared_object *object,
                           void (*visit)(const lt_symbol_use *use, void *argument), void *argument);

// Visits the name of each library that it lists.
void lt_shared_object_needs(const lt_shared_object *object,
                            void (*visit)(const char *name, void *argument), void *argument);

// The rest changes `copy`, a copy of the file.

// Makes its code use its own functions and variables even where the program has others of the same
// name. Linking with -Bsymbolic would have done that.
void lt_shared_object_prefer_own(const lt_shared_object *object, unsigned char *copy);

// Another image will provide the import, so the loader need not find it.
void lt_shared_object_mark_linked(const lt_shared_object *object, size_t symbol,
                                  unsigned char *copy);

// So that its imports can be bound after loading.
void lt_shared_object_keep_writable(const lt_shared_object *object, unsigned char *copy);

// Gives the pointer a value that does not depend on where the object is loaded.
void lt_shared_object_fix_pointer(const lt_shared_object *object, const lt_own_pointer *pointer,
                                  uint64_t value, unsigned char *copy);

// Strikes out the libraries that it lists, except the system's and those whose versions it names.
void lt_shared_object_drop_needs(const lt_shared_object *object, unsigned char *copy);

#endif
