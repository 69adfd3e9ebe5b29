// Loading a shared object from memory, in a way that gdb can follow. It gets a file on disk only
// for a tool that needs one.
#ifndef LIGHTER_BACKEND_CPU_MEMORY_FILE_H
#define LIGHTER_BACKEND_CPU_MEMORY_FILE_H

#include "base/status.h"

#include <sys/types.h>

typedef struct {
  void *handle;   // from dlopen
  int descriptor; // kept for a debugger that attaches later; -1 if descriptors are scarce
  ino_t inode;
} lt_memory_file;

// Each call makes a new instance with its own globals.
LT_MUST_USE lt_status lt_memory_file_load(const void *bytes, size_t size, lt_memory_file *file);

void lt_memory_file_unload(const lt_memory_file *file);

#endif
