// Compiler attributes and small integer helpers.
#ifndef LIGHTER_BASE_COMPILER_H
#define LIGHTER_BASE_COMPILER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define LT_LIKELY(condition) __builtin_expect(!!(condition), 1)
#define LT_UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define LT_UNUSED __attribute__((unused))
#define LT_COLD __attribute__((cold, noinline))
#define LT_INLINE static inline __attribute__((always_inline))
#define LT_NOINLINE __attribute__((noinline))
#define LT_MUST_USE __attribute__((warn_unused_result))
#define LT_PRINTF(format_at, arguments_at) __attribute__((format(printf, format_at, arguments_at)))

// A late dlopen takes this kind of storage from a small reserve, so keep such variables tiny.
#define LT_THREAD_LOCAL _Thread_local __attribute__((tls_model("initial-exec")))

#define LT_COUNT_OF(array) (sizeof(array) / sizeof *(array))
#define LT_MIN(a, b) ((a) < (b) ? (a) : (b))
#define LT_MAX(a, b) ((a) > (b) ? (a) : (b))

#define LT_KIB ((size_t)1 << 10)
#define LT_MIB ((size_t)1 << 20)
#define LT_GIB ((size_t)1 << 30)
#define LT_CACHE_LINE 64

// The largest power of two that divides `value` and does not exceed `cap`, itself a power of two.
static inline size_t lt_alignment_of(uintptr_t value, size_t cap) {
  value |= cap;
  return value & -value;
}

// `alignment` is a power of two; the caller rules out overflow.
static inline size_t lt_round_up(size_t size, size_t alignment) {
  return (size + alignment - 1) & ~(alignment - 1);
}

// Whether `size` bytes at `offset` lie within `limit` bytes, without overflow.
static inline bool lt_fits(uint64_t offset, uint64_t size, uint64_t limit) {
  return offset <= limit && size <= limit - offset;
}

#endif
