// The calls that ask the kernel or the dynamic loader for something.
#undef _FORTIFY_SOURCE
#include "ledger.h"

#include <dirent.h>
#include <errno.h>
#include <execinfo.h>
#include <fcntl.h>
#include <locale.h>
#include <poll.h>
#include <pthread.h>
#include <search.h>
#include <signal.h>
#include <spawn.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysinfo.h>
#include <sys/uio.h>
#include <unistd.h>

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
int __cxa_atexit(void (*handler)(void *), void *argument, void *owner);
int __cxa_at_quick_exit(void (*handler)(void *), void *owner);

#define WRAP(type, name, failure, error, parameters, ...)                                          \
  EXPORT type name parameters { return FAILS(error) ? (failure) : REAL(name)(__VA_ARGS__); }
#define SETS_ERRNO(type, name, ...) WRAP(type, name, -1, ENOMEM, __VA_ARGS__)
// These leave errno alone, so a message that quotes it is wrong.
#define RETURNS_ERROR(name, error, ...) WRAP(int, name, error, 0, __VA_ARGS__)

// clang-format off
SETS_ERRNO(int, mprotect, (void *at, size_t size, int access), at, size, access)
SETS_ERRNO(int, madvise, (void *at, size_t size, int advice), at, size, advice)
SETS_ERRNO(int, ftruncate, (int file, off_t size), file, size)
SETS_ERRNO(int, stat, (const char *path, struct stat *facts), path, facts)
SETS_ERRNO(int, lstat, (const char *path, struct stat *facts), path, facts)
SETS_ERRNO(int, fchmod, (int file, mode_t mode), file, mode)
SETS_ERRNO(ssize_t, pread, (int file, void *bytes, size_t size, off_t at), file, bytes, size, at)
SETS_ERRNO(ssize_t, read, (int file, void *bytes, size_t size), file, bytes, size)
SETS_ERRNO(ssize_t, writev, (int file, const struct iovec *parts, int count), file, parts, count)
SETS_ERRNO(ssize_t, readlink, (const char *path, char *room, size_t size), path, room, size)
SETS_ERRNO(ssize_t, sendto, (int file, const void *bytes, size_t size, int flags,
           __CONST_SOCKADDR_ARG to, socklen_t length), file, bytes, size, flags, to, length)
SETS_ERRNO(ssize_t, process_vm_readv, (pid_t process, const struct iovec *own, size_t owns,
           const struct iovec *other, size_t others, size_t flags),
           process, own, owns, other, others, flags)
SETS_ERRNO(ssize_t, process_vm_writev, (pid_t process, const struct iovec *own, size_t owns,
           const struct iovec *other, size_t others, size_t flags),
           process, own, owns, other, others, flags)
SETS_ERRNO(int, poll, (struct pollfd *files, nfds_t count, int patience), files, count, patience)
SETS_ERRNO(pid_t, fork, (void))
SETS_ERRNO(int, execv, (const char *path, char *const *command), path, command)
SETS_ERRNO(int, setenv, (const char *name, const char *value, int replaces), name, value, replaces)
SETS_ERRNO(int, chdir, (const char *path), path)
SETS_ERRNO(int, dup3, (int from, int to, int flags), from, to, flags)
SETS_ERRNO(int, fstatat, (int folder, const char *path, struct stat *facts, int flags),
           folder, path, facts, flags)
SETS_ERRNO(int, gethostname, (char *room, size_t size), room, size)
SETS_ERRNO(int, sysinfo, (struct sysinfo *facts), facts)
SETS_ERRNO(int, sigaltstack, (const stack_t *stack, stack_t *before), stack, before)
SETS_ERRNO(int, setrlimit, (__rlimit_resource_t kind, const struct rlimit *limit), kind, limit)
SETS_ERRNO(int, sched_getaffinity, (pid_t thread, size_t size, cpu_set_t *set), thread, size, set)
SETS_ERRNO(int, sched_setaffinity, (pid_t thread, size_t size, const cpu_set_t *set),
           thread, size, set)
SETS_ERRNO(int, on_exit, (void (*handler)(int, void *), void *argument), handler, argument)
SETS_ERRNO(int, __cxa_atexit, (void (*handler)(void *), void *argument, void *owner),
           handler, argument, owner)
SETS_ERRNO(int, __cxa_at_quick_exit, (void (*handler)(void *), void *owner), handler, owner)
WRAP(char *, getcwd, NULL, ENOMEM, (char *room, size_t size), room, size)
WRAP(FILE *, fopencookie, NULL, ENOMEM, (void *cookie, const char *mode,
     cookie_io_functions_t routines), cookie, mode, routines)
WRAP(DIR *, opendir, NULL, ENOMEM, (const char *path), path)
WRAP(locale_t, newlocale, NULL, ENOMEM, (int parts, const char *name, locale_t base),
     parts, name, base)
WRAP(void *, tsearch, NULL, ENOMEM, (const void *key, void **root, __compar_fn_t compare),
     key, root, compare)
RETURNS_ERROR(pthread_key_create, EAGAIN, (pthread_key_t *key, void (*end)(void *)), key, end)
RETURNS_ERROR(pthread_setspecific, ENOMEM, (pthread_key_t key, const void *value), key, value)
RETURNS_ERROR(pthread_getattr_np, ENOMEM, (pthread_t thread, pthread_attr_t *attributes),
              thread, attributes)
RETURNS_ERROR(pthread_setattr_default_np, ENOMEM, (const pthread_attr_t *attributes), attributes)
RETURNS_ERROR(pthread_attr_setaffinity_np, ENOMEM, (pthread_attr_t *attributes, size_t size,
              const cpu_set_t *set), attributes, size, set)
RETURNS_ERROR(posix_spawn_file_actions_adddup2, ENOMEM, (posix_spawn_file_actions_t *actions,
              int from, int to), actions, from, to)
RETURNS_ERROR(posix_spawn, EAGAIN, (pid_t *child, const char *path,
              const posix_spawn_file_actions_t *actions, const posix_spawnattr_t *attributes,
              char *const *command, char *const *environment),
              child, path, actions, attributes, command, environment)
// clang-format on

// The worker has a pthread_create of its own, which passes on libomp's and MPI's calls too.
EXPORT int pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*run)(void *),
                          void *argument) {
  void *frames[3] = {0}, *caller = CALLER;
  Dl_info outer;
  if (ledger_is_lighter(caller) && dladdr(caller, &outer) && outer.dli_sname &&
      strcmp(outer.dli_sname, __func__) == 0 && backtrace(frames, 3))
    caller = frames[2];
  if (ledger_fails(caller, __func__, 0)) return EAGAIN;
  return REAL(pthread_create)(thread, attributes, run, argument);
}

// The message about a failure has to get out.
EXPORT ssize_t write(int file, const void *bytes, size_t size) {
  return file != STDERR_FILENO && FAILS(ENOMEM) ? -1 : REAL(write)(file, bytes, size);
}

// Reading more arguments than were passed is harmless on x86-64.
#define TAKE_WORDS(words, count, last)                                                             \
  long words[count];                                                                               \
  va_list arguments;                                                                               \
  va_start(arguments, last);                                                                       \
  for (int i = 0; i < (count); i++) words[i] = va_arg(arguments, long);                            \
  va_end(arguments)

// A futex has no failure that callers do not meet all the time.
EXPORT long syscall(long number, ...) {
  TAKE_WORDS(words, 6, number);
  if (number != SYS_futex && number != SYS_exit_group && FAILS(ENOSYS)) return -1;
  return REAL(syscall)(number, words[0], words[1], words[2], words[3], words[4], words[5]);
}

EXPORT int prctl(int option, ...) {
  TAKE_WORDS(words, 4, option);
  return FAILS(ENOMEM) ? -1 : REAL(prctl)(option, words[0], words[1], words[2], words[3]);
}

static int hold(const void *caller, int file) {
  if (file >= 0) ledger_hold(caller, HELD_DESCRIPTOR, (uintptr_t)file);
  return file;
}

EXPORT int open(const char *path, int flags, ...) {
  TAKE_WORDS(mode, 1, flags);
  return FAILS(EMFILE) ? -1 : hold(CALLER, REAL(open)(path, flags, *mode));
}

EXPORT int fcntl(int file, int command, ...) {
  TAKE_WORDS(argument, 1, command);
  if (command != F_DUPFD && command != F_DUPFD_CLOEXEC)
    return REAL(fcntl)(file, command, *argument);
  return FAILS(EMFILE) ? -1 : hold(CALLER, REAL(fcntl)(file, command, *argument));
}

EXPORT int memfd_create(const char *name, unsigned flags) {
  return FAILS(EMFILE) ? -1 : hold(CALLER, REAL(memfd_create)(name, flags));
}

EXPORT int socket(int family, int type, int protocol) {
  return FAILS(EMFILE) ? -1 : hold(CALLER, REAL(socket)(family, type, protocol));
}

EXPORT int pipe2(int ends[2], int flags) {
  if (FAILS(EMFILE) || REAL(pipe2)(ends, flags) != 0) return -1;
  hold(CALLER, ends[0]);
  hold(CALLER, ends[1]);
  return 0;
}

EXPORT int close(int file) {
  ledger_release(HELD_DESCRIPTOR, (unsigned)file);
  return REAL(close)(file);
}

EXPORT void *mmap(void *at, size_t size, int access, int flags, int file, off_t offset) {
  void *pages = FAILS(ENOMEM) ? MAP_FAILED : REAL(mmap)(at, size, access, flags, file, offset);
  if (pages != MAP_FAILED && !(flags & MAP_FIXED)) ledger_count_mapped(CALLER, size, 0);
  return pages;
}

EXPORT void *mremap(void *at, size_t before, size_t after, int flags, ...) {
  TAKE_WORDS(to, 1, flags);
  void *pages = FAILS(ENOMEM) ? MAP_FAILED : REAL(mremap)(at, before, after, flags, *to);
  if (pages != MAP_FAILED) ledger_count_mapped(CALLER, after, before);
  return pages;
}

EXPORT int munmap(void *at, size_t size) {
  ledger_count_mapped(CALLER, 0, size);
  return REAL(munmap)(at, size);
}

// It fails for real, so that dlerror has something to say.
EXPORT void *dlopen(const char *path, int flags) {
  void *library = REAL(dlopen)(FAILS(ENOMEM) ? "/injected failure" : path, flags);
  if (library && !(flags & RTLD_NOLOAD)) ledger_hold(CALLER, HELD_LIBRARY, (uintptr_t)library);
  return library;
}

EXPORT int dlclose(void *library) {
  ledger_release(HELD_LIBRARY, (uintptr_t)library);
  return REAL(dlclose)(library);
}

// A worker that gives up may be replaced. One that serves to the end is killed, and stays listed.
EXPORT void _exit(int status) {
  ledger_forget_process();
  REAL(_exit)(status);
  abort();
}

// A worker sheds what the program had preloaded, but has to keep this.
EXPORT int unsetenv(const char *name) {
  Dl_info self;
  if (strcmp(name, "LD_PRELOAD") == 0 && ledger_is_lighter(CALLER) && dladdr((void *)hold, &self))
    return REAL(setenv)(name, self.dli_fname, 1);
  return REAL(unsetenv)(name);
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
