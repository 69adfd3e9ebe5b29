// What the parts of the preloaded module share.
#ifndef LIGHTER_HEAP_PRELOADED_H
#define LIGHTER_HEAP_PRELOADED_H

#include "check/heap.h"

#include <stdatomic.h>

#define EXPORT __attribute__((visibility("default")))
// For a word that a library may have as the name of its own variable or function. Only references
// to that version of the C library then find this module's.
#define ONLY_AS_GLIBC(name, version) __asm__(".symver " #name ", " #name "@GLIBC_" version);
#define CALLER __builtin_return_address(0)

extern EXPORT lt_heap lighter_heap;

// The definition that this module hides from `caller`, who may see libraries that no other does.
// Stops the program if there is none.
void *lt_preloaded_next(const char *name, const void *caller);

#define NEXT(name)                                                                                 \
  static __typeof__(name) *_Atomic next;                                                           \
  if (!next) next = (__typeof__(name) *)lt_preloaded_next(#name, NULL)

struct sigaction *lt_preloaded_catch(int number, lt_signal_handler *handler);
uint64_t lt_threads_time(bool (*counts)(uintptr_t creator));

// A loan is memory whose pages the checker must leave open. These take no lock.
typedef struct lt_loan lt_loan;

// Until lt_loan_end, or with `is_lasting` until the memory is freed. Adds to `*loan`, which starts
// null, and tells the checker.
void lt_loan_add(lt_loan **loan, lt_buffer buffer, bool is_lasting);
void lt_loan_end(lt_loan *loan);
void lt_loans_forget(lt_range freed);
lt_range lt_loans_find(lt_range range);

#endif
