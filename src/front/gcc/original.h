// A loaded program or library, and a private mapping of its file.
#ifndef LIGHTER_FRONT_GCC_ORIGINAL_H
#define LIGHTER_FRONT_GCC_ORIGINAL_H

#include "base/object.h"
#include "image/elf.h"

typedef struct {
  lt_object object;
  void *handle; // keeps it loaded
  lt_elf elf;   // writable; it has no bytes until the file is opened
  bool needs_twin, has_twin;
} lt_gcc_original;

// Fails unless the file is still the one that was loaded. Does nothing a second time.
LT_MUST_USE lt_status lt_gcc_original_open(lt_gcc_original *original);
void lt_gcc_original_close(const lt_gcc_original *original);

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
