// Builds a relocatable ELF object for x86-64 whose code and data form one COMDAT group.
#ifndef LIGHTER_WRAP_OBJECT_FILE_H
#define LIGHTER_WRAP_OBJECT_FILE_H

#include "base/vector.h"
#include "image/elf.h"

enum { LT_OBJECT_MOST_SECTIONS = 8 };

typedef LT_VECTOR(unsigned char) lt_buffer;

typedef struct {
  const char *name;
  uint32_t type;
  uint64_t flags; // with SHF_GROUP for a member of the group
  uint64_t alignment;
} lt_section_kind;

// Running out of memory is reported once, by lt_object_finish.
typedef struct {
  const lt_section_kind *kinds;
  size_t section_count;
  lt_buffer contents[LT_OBJECT_MOST_SECTIONS], relocations[LT_OBJECT_MOST_SECTIONS];
  lt_buffer symbols, strings;
  bool lacks_memory;
} lt_object_file;

// Sections go by their index in the `kinds` that the object started with.
typedef struct {
  size_t section;
  uint64_t offset;
} lt_place;

// A symbol and an addend. Zeroed, it is the null pointer.
typedef struct {
  uint32_t symbol;
  uint64_t addend;
} lt_reference;

// The name is the parts in a row.
typedef struct {
  const char *parts[3];
  uint8_t binding, visibility;
} lt_import_name;

void lt_object_start(lt_object_file *object, const lt_section_kind *kinds, size_t count);

// Appends zeros if `bytes` is null. Returns where they start.
lt_place lt_object_append(lt_object_file *object, size_t section, const void *bytes, size_t size);

lt_reference lt_object_refer(lt_place place);
lt_reference lt_object_import(lt_object_file *object, lt_import_name name);
void lt_object_relocate(lt_object_file *object, lt_place place, uint32_t type, lt_reference target);

// Frees the object. The group is named by `key`, a hidden symbol that is defined at `place`.
LT_MUST_USE lt_status lt_object_finish(lt_object_file *object, const char *key, lt_place place,
                                       lt_buffer *file);

#endif
