// The calls that return a block of the heap.
#undef _FORTIFY_SOURCE
#include "ledger.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
static void *hold(const void *caller, void *block) {
  if (block) ledger_hold(caller, HELD_BLOCK, (uintptr_t)block);
  return block;
}

#define ALLOCATOR(type, name, parameters, ...)                                                     \
  EXPORT type *name parameters {                                                                   \
    return FAILS(ENOMEM) ? NULL : hold(CALLER, REAL(name)(__VA_ARGS__));                           \
  }

ALLOCATOR(void, malloc, (size_t size), size)
ALLOCATOR(void, calloc, (size_t count, size_t each), count, each)
ALLOCATOR(void, aligned_alloc, (size_t alignment, size_t size), alignment, size)
ALLOCATOR(char, strdup, (const char *text), text)
ALLOCATOR(char, strndup, (const char *text, size_t most), text, most)
ALLOCATOR(FILE, fopen, (const char *path, const char *mode), path, mode)
ALLOCATOR(FILE, fdopen, (int file, const char *mode), file, mode)
ALLOCATOR(FILE, open_memstream, (char **text, size_t *size), text, size)

EXPORT void free(void *block) {
  if (block) ledger_release(HELD_BLOCK, (uintptr_t)block);
  REAL(free)(block);
}

static void *resize(const void *caller, void *block, size_t size) {
  uintptr_t address = (uintptr_t)block;
  bool was_held = block && ledger_release(HELD_BLOCK, address);
  void *resized = REAL(realloc)(block, size);
  if (!resized && size && was_held) ledger_hold(caller, HELD_BLOCK, address);
  return hold(caller, resized);
}

EXPORT void *realloc(void *block, size_t size) {
  return FAILS(ENOMEM) ? NULL : resize(CALLER, block, size);
}

EXPORT void *reallocarray(void *block, size_t count, size_t each) {
  size_t size;
  if (__builtin_mul_overflow(count, each, &size)) size = SIZE_MAX;
  return FAILS(ENOMEM) ? NULL : resize(CALLER, block, size);
}

EXPORT int posix_memalign(void **block, size_t alignment, size_t size) {
  int error = FAILS(ENOMEM) ? ENOMEM : REAL(posix_memalign)(block, alignment, size);
  if (!error) hold(CALLER, *block);
  return error;
}

EXPORT char *realpath(const char *path, char *room) {
  char *found = FAILS(ENOMEM) ? NULL : REAL(realpath)(path, room);
  return room ? found : hold(CALLER, found);
}

// The manual leaves the pointer undefined after a failure, so it is spoilt.
static int print(const void *caller, char **text, const char *format, va_list arguments) {
  *text = (char *)1;
  if (ledger_fails(caller, "asprintf", ENOMEM)) return -1;
  int length = REAL(vasprintf)(text, format, arguments);
  if (length >= 0) hold(caller, *text);
  return length;
}

EXPORT int vasprintf(char **text, const char *format, va_list arguments) {
  return print(CALLER, text, format, arguments);
}

EXPORT int asprintf(char **text, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  int length = print(CALLER, text, format, arguments);
  va_end(arguments);
  return length;
}

// What the two become under _FORTIFY_SOURCE.
int __vasprintf_chk(char **text, int level, const char *format, va_list arguments);
int __asprintf_chk(char **text, int level, const char *format, ...);

EXPORT int __vasprintf_chk(char **text, int level, const char *format, va_list arguments) {
  (void)level;
  return print(CALLER, text, format, arguments);
}

EXPORT int __asprintf_chk(char **text, int level, const char *format, ...) {
  va_list arguments;
  (void)level;
  va_start(arguments, format);
  int length = print(CALLER, text, format, arguments);
  va_end(arguments);
  return length;
}

// A stream is closed even when its last write fails.
EXPORT int fclose(FILE *stream) {
  ledger_release(HELD_BLOCK, (uintptr_t)stream);
  int result = REAL(fclose)(stream);
  return FAILS(ENOMEM) ? EOF : result;
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
