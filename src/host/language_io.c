#include "host/language_io.h"

#include "host/hooks.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdio_ext.h>
#include <sys/auxv.h>
#include <unistd.h>

typedef void exit_handler(void *argument);

extern int __cxa_atexit(exit_handler *handler, void *argument, void *owner);

typedef struct {
  exit_handler *_Atomic handler;
  void *argument;
} closer;

static closer closers[256];
static atomic_bool has_fortran, do_kernels_print;

// Of std::ofstream and std::fstream.
static const char *const destructor_names[] = {"_ZNSt14basic_ofstreamIcSt11char_traitsIcEED1Ev",
                                               "_ZNSt13basic_fstreamIcSt11char_traitsIcEED1Ev"};
static exit_handler *_Atomic destructors[LT_COUNT_OF(destructor_names)];

// How far this thread has come in the calls with which flang's library sets up its units. They tell
// those calls from the ones of C code in the same object.
static LT_THREAD_LOCAL enum __attribute__((packed)) {
  NOWHERE,
  HAS_TAKEN_LOCK,
  HAS_ASKED_OF_OUTPUT,
  HAS_ASKED_OF_INPUT
} progress;

static void forget(void *entry) { ((closer *)entry)->handler = NULL; }

static void remember(exit_handler *handler, void *argument, void *owner) {
  for (closer *entry = closers; entry < closers + LT_COUNT_OF(closers); entry++) {
    exit_handler *none = NULL;
    if (!atomic_compare_exchange_strong(&entry->handler, &none, handler)) continue;
    entry->argument = argument;
    if (__cxa_atexit(forget, entry, owner) != 0) forget(entry);
    return;
  }
}

bool lt_language_io_take_closer(void (**close)(void *), void **argument) {
  for (closer *entry = closers; entry < closers + LT_COUNT_OF(closers); entry++) {
    *argument = entry->argument;
    *close = atomic_exchange(&entry->handler, NULL);
    if (*close) return true;
  }
  return false;
}

static bool has_units(const void *code) {
  lt_object object;
  if (!lt_object_containing((uintptr_t)code, &object)) return true;
  for (const closer *entry = closers; entry < closers + LT_COUNT_OF(closers); entry++)
    if (!entry->argument && entry->handler &&
        lt_object_holds(&object, (uintptr_t)entry->handler, 1, 0))
      return true;
  return false;
}

// The routines down to image_write stand in for the C library's.

static pthread_t host_pthread_self(void) {
  if (progress == NOWHERE) progress = HAS_TAKEN_LOCK;
  return pthread_self();
}

static int host_isatty(int file) {
  if (file == STDOUT_FILENO && progress != NOWHERE && !has_units(__builtin_return_address(0))) {
    progress = HAS_ASKED_OF_OUTPUT;
    return do_kernels_print || isatty(file);
  }
  progress = file == STDIN_FILENO && progress == HAS_ASKED_OF_OUTPUT ? HAS_ASKED_OF_INPUT : NOWHERE;
  return isatty(file);
}

static int host_atexit(exit_handler *handler, void *argument, void *owner) {
  bool closes = progress == HAS_ASKED_OF_INPUT;
  progress = NOWHERE;
  for (size_t i = 0; i < LT_COUNT_OF(destructors); i++) closes |= handler == destructors[i];
  int failed = __cxa_atexit(handler, argument, owner);
  if (closes && !failed) remember(handler, argument, owner);
  return failed;
}

// What kernels have printed may still be in C's buffer.
static ssize_t host_write(int file, const void *bytes, size_t size) {
  if (file == STDOUT_FILENO && do_kernels_print && __fpending(stdout)) fflush(stdout);
  return write(file, bytes, size);
}

static int image_isatty(int file) { return file != STDIN_FILENO || isatty(file); }

static ssize_t image_write(int file, const void *bytes, size_t size) {
  if (file != STDOUT_FILENO && file != STDERR_FILENO) return write(file, bytes, size);
  FILE *stream = file == STDOUT_FILENO ? stdout : stderr;
  return fwrite(bytes, 1, size, stream) == size && fflush(stream) == 0 ? (ssize_t)size : -1;
}

static bool holds_flangs_library(const lt_object *object) {
  static const char *const imports[] = {"isatty", "mkstemp", "ftruncate", "lseek64",
                                        "pthread_self"};
  for (size_t i = 0; i < LT_COUNT_OF(imports); i++)
    if (!lt_hooks_is_imported(object, imports[i])) return false;
  return true;
}

static bool destroys_files(const lt_object *object) {
  bool is_found = false;
  for (size_t i = 0; i < LT_COUNT_OF(destructors); i++) {
    if (!lt_hooks_is_imported(object, destructor_names[i])) continue;
    destructors[i] = (exit_handler *)dlsym(RTLD_DEFAULT, destructor_names[i]);
    is_found = true;
  }
  return is_found;
}

static void adopt(const lt_object *object) {
  const lt_hook hooks[] = {LT_HOOK(__cxa_atexit, host_atexit), LT_HOOK(isatty, host_isatty),
                           LT_HOOK(pthread_self, host_pthread_self), LT_HOOK(write, host_write)};
  bool is_fortran = holds_flangs_library(object);
  if (is_fortran) has_fortran = true;
  if (destroys_files(object) || is_fortran)
    lt_hooks_install(object, hooks, is_fortran ? LT_COUNT_OF(hooks) : 1);
}

bool lt_language_io_adopt(const void *address) {
  static atomic_bool has_seen_program;
  lt_object object, other;
  if (!lt_object_containing((uintptr_t)address, &object)) return has_fortran;
  adopt(&object);
  // The Fortran may be in the executable or in another library, with no device code beside it.
  if (!atomic_exchange(&has_seen_program, true) && *object.path &&
      lt_object_containing(getauxval(AT_PHDR), &other))
    adopt(&other);
  void *routine = dlsym(RTLD_DEFAULT, "_FortranAioEndIoStatement");
  if (!routine) dlerror();
  else if (lt_object_containing((uintptr_t)routine, &other)) adopt(&other);
  return has_fortran;
}

void lt_language_io_expect_kernels(void) { do_kernels_print = true; }

void lt_language_io_adopt_image(const lt_object *image) {
  const lt_hook hooks[] = {LT_HOOK(isatty, image_isatty), LT_HOOK(write, image_write)};
  if (holds_flangs_library(image)) lt_hooks_install(image, hooks, LT_COUNT_OF(hooks));
}
