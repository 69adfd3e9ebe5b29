// The checker and the module that `lighter check` preloads, which sees the program's allocations,
// threads, signal handlers, system calls and MPI calls.
#ifndef LIGHTER_CHECK_HEAP_H
#define LIGHTER_CHECK_HEAP_H

#include "base/batch.h"

#include <signal.h>

#define LT_HEAP_SYMBOL "lighter_heap"

typedef struct {
  lt_range bytes;     // as many as were asked for
  size_t alignment;   // likewise; 1 from malloc
  bool has_own_pages; // nothing else lies on them
} lt_heap_block;

// Memory that the program hands to Linux or to MPI, which may reach it in ways that do not fault.
typedef struct {
  lt_range bytes;
  enum {
    LT_BUFFER_READ,    // all of it
    LT_BUFFER_WRITTEN, // perhaps
    LT_BUFFER_GAPPED,  // read, but not all of it
    LT_BUFFER_UNKNOWN, // either; it has no size, and may reach to the end of its allocation
  } use;
  const char *mpi_routine; // null for a system call
} lt_buffer;

typedef void lt_signal_handler(int number, siginfo_t *signal, void *context);

typedef struct {
  // The live allocation that holds the address; else zeros.
  lt_heap_block (*find)(uintptr_t address);
  // Has `ends` hear of the allocation that starts here. Without the checker's lock, that is.
  void (*follow)(uintptr_t start);
  // The first part of the range that Linux or MPI may be using; empty if there is none.
  lt_range (*find_loan)(lt_range range);
  // For SIGSEGV or SIGTRAP: the handler stays first, whatever the program installs. Returns where
  // the program's own action is kept. A null handler gives the signal back to that.
  struct sigaction *(*catch_signal)(int number, lt_signal_handler *handler);
  // A number that changes whenever another thread runs, of those that count by the code that made
  // them. Under the checker's lock.
  uint64_t (*others_time)(bool (*counts)(uintptr_t creator));
  bool knows_allocations; // not under another malloc than glibc's

  // For the checker to set. The first gets what is passed to free and is no allocation, and may
  // keep it. The last is called once the buffer counts as a loan, also from signal handlers.
  bool (*_Atomic takes_free)(uintptr_t address);
  void (*_Atomic ends)(lt_range allocation);
  void (*_Atomic lends)(const lt_buffer *buffer);
} lt_heap;

#endif
