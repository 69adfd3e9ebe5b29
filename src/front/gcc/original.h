// A loaded program or library, and a private mapping of its file.
#ifndef LIGHTER_FRONT_GCC_ORIGINAL_H
#define LIGHTER_FRONT_GCC_ORIGINAL_H

#include "base/object.h"
#include "image/outline.h"
#include "runtime/library.h"

// What device code does in one file, with addresses as they are in the file; see reach.h.
typedef struct {
  lt_outline outline;
  lt_naming *namings; // parallel to its variables; null until the rest is filled
  bool is_reached;
  bool is_lost;        // some code could not be followed
  bool names_unknown;  // a variable that has no symbol
  bool calls_pointers; // in any file, and they may lead to this one

  lt_btree relocations; // by their places
  lt_range text, stubs, slots;
  uint64_t got;
  bool has_plain_pointers; // with no relocation of their own
} lt_gcc_reach;

typedef struct {
  lt_object object;
  void *handle; // keeps it loaded
  lt_elf elf;   // writable; it has no bytes until the file is opened
  bool needs_twin, has_twin;
  lt_gcc_reach reach;
} lt_gcc_original;

typedef LT_VECTOR(lt_gcc_original) lt_gcc_originals;

// The one that is held and has the host's address, or null.
lt_gcc_original *lt_gcc_originals_find(const lt_gcc_originals *originals, uintptr_t host);

// Fails unless the file is still the one that was loaded. Does nothing a second time.
LT_MUST_USE lt_status lt_gcc_original_open(lt_gcc_original *original);
void lt_gcc_original_close(lt_gcc_original *original);

// For a message.
const char *lt_gcc_original_name(const lt_gcc_original *original);

// GCC lists each `declare target` variable there, if it was configured for offloading.
typedef struct {
  uintptr_t host;
  uint64_t size : 63, is_link : 1;
} lt_gcc_variable;

typedef struct {
  const lt_gcc_variable *at; // in the original's memory
  size_t count;
  bool exists; // else it may have variables all the same
} lt_gcc_table;

// The file is open.
lt_gcc_table lt_gcc_original_table(const lt_gcc_original *original);

#endif
