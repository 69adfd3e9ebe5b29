#include "front/llvm/output.h"

#include "backend/cpu/loader.h"
#include "base/flush.h"
#include "base/hooks.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdio_ext.h>
#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>

extern int __cxa_atexit(lt_closer *handler, void *argument, void *owner);

static atomic_bool has_fortran, do_kernels_print;

// Of std::ofstream and std::fstream.
static const char *const destructor_names[] = {"_ZNSt14basic_ofstreamIcSt11char_traitsIcEED1Ev",
                                               "_ZNSt13basic_fstreamIcSt11char_traitsIcEED1Ev"};
static lt_closer *_Atomic destructors[LT_COUNT_OF(destructor_names)];

// How far this thread has come in the calls with which flang's library sets up its units. They tell
// those calls from the ones of C code in the same object.
static LT_THREAD_LOCAL enum __attribute__((packed)) {
  NOWHERE,
  HAS_TAKEN_LOCK,
  HAS_ASKED_OF_OUTPUT,
  HAS_ASKED_OF_INPUT
} progress;

// The routines down to image_write stand in for the C library's.

static pthread_t host_pthread_self(void) {
  if (progress == NOWHERE) progress = HAS_TAKEN_LOCK;
  return pthread_self();
}

static int host_isatty(int file) {
  if (file == STDOUT_FILENO && progress != NOWHERE &&
      !lt_flush_has_closer_beside(__builtin_return_address(0))) {
    progress = HAS_ASKED_OF_OUTPUT;
    return do_kernels_print || isatty(file);
  }
  progress = file == STDIN_FILENO && progress == HAS_ASKED_OF_OUTPUT ? HAS_ASKED_OF_INPUT : NOWHERE;
  return isatty(file);
}

static int host_atexit(lt_closer *handler, void *argument, void *owner) {
  bool closes = progress == HAS_ASKED_OF_INPUT;
  progress = NOWHERE;
  for (size_t i = 0; i < LT_COUNT_OF(destructors); i++) closes |= handler == destructors[i];
  int failed = __cxa_atexit(handler, argument, owner);
  if (closes && !failed) lt_flush_add_closer(handler, argument, owner);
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
    destructors[i] = (lt_closer *)dlsym(RTLD_DEFAULT, destructor_names[i]);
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

// Returns whether the process has been seen to hold flang's library.
static bool adopt_host_code(const void *address) {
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

// Its Fortran then prints through C's streams, and keeps nothing back.
static void adopt_image(const lt_object *image) {
  const lt_hook hooks[] = {LT_HOOK(isatty, image_isatty), LT_HOOK(write, image_write)};
  if (holds_flangs_library(image)) lt_hooks_install(image, hooks, LT_COUNT_OF(hooks));
}

// A worker has this file too, and registers nothing.
__attribute__((constructor)) static void watch_images(void) { lt_cpu_after_load = adopt_image; }

#define WHOLE(name) {"\0" name, sizeof(name) + 1}
#define PART(name) {name, sizeof(name) - 1}

// flang's library brings fprintf and its like into an image for its own messages.
static bool may_print(const lt_image *image) {
  static const struct {
    const char *text;
    size_t size;
  } signs[] = {PART("_FortranAioBeginExternal"),
               PART("_ZSt4cout"),
               WHOLE("printf"),
               WHOLE("__printf_chk"),
               WHOLE("vprintf"),
               WHOLE("puts"),
               WHOLE("putchar"),
               WHOLE("stdout")};
  // Bitcode has its names as plain text too, but with nothing between them.
  for (size_t i = 0; image->format == LT_IMAGE_BITCODE && i < LT_COUNT_OF(signs); i++)
    if (lt_bytes_after(image->bytes, signs[i].text + !*signs[i].text).size) return true;
  if (image->format != LT_IMAGE_ELF) return false;
  lt_bytes names = lt_elf_bytes_of(&image->elf, ".dynstr");
  if (!names.size) names = lt_elf_bytes_of(&image->elf, ".strtab");
  for (size_t i = 0; names.size && i < LT_COUNT_OF(signs); i++)
    if (memmem(names.at, names.size, signs[i].text, signs[i].size)) return true;
  return false;
}

void lt_llvm_prepare_output(const lt_library *library) {
  if (!adopt_host_code(library->descriptor)) return;
  // The host's Fortran must then keep no text back. It cannot be told that once it has done I/O.
  LT_FOR_EACH(const lt_image, image, library->images)
    if (may_print(image)) do_kernels_print = true;
}
