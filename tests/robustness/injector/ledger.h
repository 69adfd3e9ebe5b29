// The injector is preloaded, and fails calls that Lighter's own code makes to the C library. All
// processes of a run share a ledger, which says what is to fail and lists what Lighter holds.
#ifndef LIGHTER_TESTS_INJECTOR_LEDGER_H
#define LIGHTER_TESTS_INJECTOR_LEDGER_H

#include <dlfcn.h>
#include <stdbool.h>
#include <stdint.h>

#define EXPORT __attribute__((visibility("default")))
#define CALLER __builtin_return_address(0)

typedef struct {
  const char *name;
  void *address;
} real_function;

// The function that a wrapper stands in front of.
#define REAL(function)                                                                             \
  ({                                                                                               \
    static real_function real __attribute__((section("real_functions"))) = {#function, NULL};      \
    (__typeof__(function) *)address_of(&real);                                                     \
  })

void *address_of(const real_function *wanted);

// For the wrapper's own call. If it is to fail, this sets errno.
#define FAILS(error) ledger_fails(CALLER, __func__, error)

typedef enum { HELD_BLOCK = 1, HELD_DESCRIPTOR, HELD_LIBRARY } held_kind;

bool ledger_is_lighter(const void *caller);
bool ledger_fails(const void *caller, const char *function, int error);
void ledger_hold(const void *caller, held_kind kind, uintptr_t thing);
bool ledger_release(held_kind kind, uintptr_t thing);
void ledger_count_mapped(const void *caller, size_t added, size_t removed);
void ledger_forget_process(void);

#endif
