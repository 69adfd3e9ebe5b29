// What every function of the stand-in for libhsa-runtime64 starts from.
#ifndef LIGHTER_TESTS_HSA_RUNTIME_H
#define LIGHTER_TESTS_HSA_RUNTIME_H

#include "core/calls.h"

#include <string.h>

// What the vendor declares is what this library exports.
#pragma GCC visibility push(default)
#include <hsa/hsa.h>
#include <hsa/hsa_ext_amd.h>
hsa_status_t hsa_init(void), hsa_shut_down(void);
#pragma GCC visibility pop

enum { TICKS_PER_SECOND = 1000000000 };
uint64_t ticks(void);

#define IGNORED __attribute__((unused))

bool is_initialized(void);

// `failure` is what the call returns when a test makes it fail.
#define ENTER(failure)                                                                             \
  CORE_CALL(failure);                                                                              \
  REQUIRE_THAT(is_initialized(), HSA_STATUS_ERROR_NOT_INITIALIZED)
// For a function that has no way to report a failure.
#define ENTER_WITHOUT_STATUS()                                                                     \
  __attribute__((cleanup(core_leave), unused)) const bool entered = core_enter(__func__);          \
  is_initialized()

// For a condition that words its own rejection.
#define REQUIRE_THAT(condition, status)                                                            \
  if (!(condition)) return (hsa_status_t)(status)
#define REQUIRE(condition, status, complaint)                                                      \
  if (!(condition)) return core_reject("%s", complaint), (hsa_status_t)HSA_STATUS_ERROR_##status

// Ends a query whose result goes to `value`.
#define ANSWER(type, ...)                                                                          \
  return memcpy(value, &(type){__VA_ARGS__}, sizeof(type)), HSA_STATUS_SUCCESS

// Handles are never used twice, so a stale one is always recognised.
typedef enum { SIGNAL, QUEUE, READER, CODE_OBJECT, EXECUTABLE, SYMBOL } handle_kind;
uint64_t open_handle(handle_kind kind, void *object);
void close_handle(handle_kind kind, uint64_t handle);
void *look_up(handle_kind kind, uint64_t handle); // null if it is not open

// Zeroed. The stand-in stops if the host has no memory.
void *allocate(size_t size);

// Whether `variable` is set to the new value of `*count`.
bool is_chosen(const char *variable, unsigned *count);

#endif
