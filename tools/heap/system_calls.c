// The C library's routines that pass the program's memory to Linux, where a closed page would give
// EFAULT and no fault. Their arguments are all words, so one type serves for each.
#include "preloaded.h"

#include <limits.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>
#include <sys/sysinfo.h>
#include <sys/times.h>
#include <sys/utsname.h>

typedef uintptr_t word;
typedef word routine(word, word, word, word, word, word);

// An argument is named by its place, counted from 1.
typedef struct {
  enum { POINTERS, BYTES, VECTORS, MESSAGE, REQUEST } shape;
  bool is_read;
  uint8_t buffer, size, count;
  // For other pointers, where known: how much is read there, or written. Exact bounds keep the
  // variables beside them watched.
  uint16_t reads[4], writes[4];
} layout;

static void lend_bytes(lt_loan **loan, const void *start, size_t size, bool is_read) {
  lt_loan_add(
      loan,
      (lt_buffer){{(uintptr_t)start, size}, is_read ? LT_BUFFER_READ : LT_BUFFER_WRITTEN, NULL},
      false);
}

static void lend_pointer(lt_loan **loan, word pointer) {
  lt_loan_add(loan, (lt_buffer){{pointer, 0}, LT_BUFFER_UNKNOWN, NULL}, false);
}

static void lend_argument(lt_loan **loan, const layout *how, size_t index, word pointer) {
  size_t read = index < LT_COUNT_OF(how->reads) ? how->reads[index] : 0;
  size_t written = index < LT_COUNT_OF(how->writes) ? how->writes[index] : 0;
  if (read) lt_loan_add(loan, (lt_buffer){{pointer, read}, LT_BUFFER_GAPPED, NULL}, false);
  else if (written) lend_bytes(loan, (const void *)pointer, written, false);
  else lend_pointer(loan, pointer);
}

static void lend_vectors(lt_loan **loan, const struct iovec *list, size_t count, bool is_read) {
  enum { MOST = 1024 }; // Linux refuses more
  if (!list || count > MOST) return;
  lend_pointer(loan, (word)list);
  for (size_t i = 0; i < count; i++) lend_bytes(loan, list[i].iov_base, list[i].iov_len, is_read);
}

static void lend(lt_loan **loan, layout how, const word *given, size_t pointers) {
  const void *buffer = how.buffer ? (const void *)given[how.buffer - 1] : NULL;
  size_t size = how.size ? given[how.size - 1] : 0;
  for (size_t i = 0; i < pointers; i++)
    if (i + 1 != how.buffer) lend_argument(loan, &how, i, given[i]);
  if (!buffer) return;
  if (how.shape == BYTES) {
    lend_bytes(loan, buffer, size * (how.count ? given[how.count - 1] : 1), how.is_read);
  } else if (how.shape == VECTORS) {
    lend_vectors(loan, buffer, (unsigned)size, how.is_read);
  } else if (how.shape == MESSAGE) {
    const struct msghdr *message = buffer;
    lend_vectors(loan, message->msg_iov, message->msg_iovlen, how.is_read);
    lend_pointer(loan, (word)message);
  } else {
    // A struct aiocb, whose third and fourth words give the buffer. It is used after the call.
    const word *request = buffer;
    lt_loan_add(loan,
                (lt_buffer){{request[2], request[3]},
                            how.is_read ? LT_BUFFER_READ : LT_BUFFER_WRITTEN,
                            NULL},
                true);
  }
}

static word pass_on(routine *next, layout how, size_t pointers, const word given[6]) {
  lt_loan *loan = NULL;
  // Nothing is closed before the checker has started, but a request outlasts its call.
  if (lighter_heap.lends || how.shape == REQUEST) lend(&loan, how, given, pointers);
  word result = next(given[0], given[1], given[2], given[3], given[4], given[5]);
  lt_loan_end(loan);
  return result;
}

// X(name, how many of the first arguments may be other pointers, layout)
#define TRANSFERS(X, reader, writer, pointers, ...)                                                \
  X(reader, pointers, .is_read = false, __VA_ARGS__)                                               \
  X(writer, pointers, .is_read = true, __VA_ARGS__)
#define PLAIN .shape = BYTES, .buffer = 2, .size = 3
#define ELEMENTS .shape = BYTES, .buffer = 1, .size = 2, .count = 3
#define LIST .shape = VECTORS, .buffer = 2, .size = 3
#define PATH .reads = {PATH_MAX}
#define TEMPLATE .writes = {PATH_MAX}
#define SECOND_PATH .reads[1] = PATH_MAX
#define STATUS .writes[1] = sizeof(struct stat)
#define ENDS (2 * sizeof(int))

// clang-format off
#define ROUTINES(X)                                                                                \
  TRANSFERS(X, read, write, 0, PLAIN)                                                              \
  TRANSFERS(X, pread, pwrite, 0, PLAIN)                                                            \
  TRANSFERS(X, pread64, pwrite64, 0, PLAIN)                                                        \
  TRANSFERS(X, recv, send, 0, PLAIN)                                                               \
  TRANSFERS(X, recvfrom, sendto, 6, PLAIN)                                                         \
  TRANSFERS(X, fread, fwrite, 0, ELEMENTS)                                                         \
  TRANSFERS(X, fread_unlocked, fwrite_unlocked, 0, ELEMENTS)                                       \
  TRANSFERS(X, readv, writev, 0, LIST)                                                             \
  TRANSFERS(X, preadv, pwritev, 0, LIST)                                                           \
  TRANSFERS(X, preadv64, pwritev64, 0, LIST)                                                       \
  TRANSFERS(X, preadv2, pwritev2, 0, LIST)                                                         \
  TRANSFERS(X, preadv64v2, pwritev64v2, 0, LIST)                                                   \
  TRANSFERS(X, process_vm_readv, process_vm_writev, 0, LIST)                                       \
  TRANSFERS(X, recvmsg, sendmsg, 0, .shape = MESSAGE, .buffer = 2)                                 \
  TRANSFERS(X, aio_read, aio_write, 0, .shape = REQUEST, .buffer = 1)                              \
  TRANSFERS(X, aio_read64, aio_write64, 0, .shape = REQUEST, .buffer = 1)                          \
  X(__read_chk, 0, PLAIN) X(__pread_chk, 0, PLAIN) X(__pread64_chk, 0, PLAIN)                      \
  X(__recv_chk, 0, PLAIN) X(__recvfrom_chk, 6, PLAIN)                                              \
  X(__fread_chk, 0, .shape = BYTES, .buffer = 1, .size = 3, .count = 4)                            \
  X(__fread_unlocked_chk, 0, .shape = BYTES, .buffer = 1, .size = 3, .count = 4)                   \
  X(vmsplice, 0, .is_read = true, LIST)                                                            \
  X(getrandom, 0, .shape = BYTES, .buffer = 1, .size = 2)                                          \
  X(getentropy, 0, .shape = BYTES, .buffer = 1, .size = 2)                                         \
  X(mlock, 0, .shape = BYTES, .buffer = 1, .size = 2)                                              \
  X(getcwd, 0, .shape = BYTES, .buffer = 1, .size = 2) X(readlink, 1, PLAIN, PATH)                 \
  X(open, 1, PATH) X(open64, 1, PATH) X(openat, 2, SECOND_PATH) X(openat64, 2, SECOND_PATH)        \
  X(creat, 1, PATH) X(fopen, 1, PATH) X(fopen64, 1, PATH) X(freopen, 1, PATH)                      \
  X(opendir, 1, PATH) X(mkdir, 1, PATH) X(chdir, 1, PATH) X(access, 1, PATH) X(unlink, 1, PATH)    \
  X(remove, 1, PATH) X(rename, 2, .reads = {PATH_MAX, PATH_MAX})                                   \
  X(stat, 2, PATH, STATUS) X(stat64, 2, PATH, STATUS) X(lstat, 2, PATH, STATUS)                    \
  X(lstat64, 2, PATH, STATUS) X(fstat, 2, STATUS) X(fstat64, 2, STATUS)                            \
  X(pipe, 1, .writes = {ENDS}) X(pipe2, 1, .writes = {ENDS}) X(socketpair, 4, .writes[3] = ENDS)   \
  X(nanosleep, 2, .reads = {sizeof(struct timespec)}, .writes[1] = sizeof(struct timespec))        \
  X(getrusage, 2, .writes[1] = sizeof(struct rusage)) X(times, 1, .writes = {sizeof(struct tms)})  \
  X(uname, 1, .writes = {sizeof(struct utsname)}) X(waitpid, 2, .writes[1] = sizeof(int))          \
  X(system, 1, PATH) X(popen, 1, PATH) X(rmdir, 1, PATH) X(chmod, 1, PATH) X(truncate, 1, PATH)    \
  X(link, 2, PATH, SECOND_PATH) X(symlink, 2, PATH, SECOND_PATH) X(mkdtemp, 1, TEMPLATE)           \
  X(mkstemp, 1, TEMPLATE) X(mkstemp64, 1, TEMPLATE) X(wait, 1, .writes = {sizeof(int)})            \
  X(statvfs, 2, PATH, .writes[1] = sizeof(struct statvfs)) X(select, 5, .shape = POINTERS)         \
  X(sysinfo, 1, .writes = {sizeof(struct sysinfo)}) X(epoll_wait, 2, .shape = POINTERS)            \
  X(fputs, 1, PATH) X(ioctl, 3, .shape = POINTERS) X(poll, 1, .shape = POINTERS)
// clang-format on

// Signal handlers call some of these, and must not be the first to look one up.
#define DEFINE(name, pointers, ...)                                                                \
  static routine *_Atomic next_##name;                                                             \
  EXPORT routine own_##name __asm__(#name);                                                        \
  word own_##name(word a, word b, word c, word d, word e, word f) {                                \
    if (!next_##name) next_##name = (routine *)lt_preloaded_next(#name, CALLER);                   \
    return pass_on(next_##name, (layout){__VA_ARGS__}, pointers, (word[]){a, b, c, d, e, f});      \
  }
ROUTINES(DEFINE)

// clang-format off
#define WORDS(X)                                                                                   \
  X(access) X(link) X(pipe) X(poll) X(recv) X(remove) X(rename) X(select) X(send) X(system)        \
  X(times) X(truncate) X(wait)
// clang-format on
#define OF_FIRST_VERSION(name) ONLY_AS_GLIBC(name, "2.2.5")
WORDS(OF_FIRST_VERSION)
ONLY_AS_GLIBC(stat, "2.33")

__attribute__((constructor)) static void find_those_for_handlers(void) {
  next_read = (routine *)lt_preloaded_next("read", NULL);
  next_write = (routine *)lt_preloaded_next("write", NULL);
  next_writev = (routine *)lt_preloaded_next("writev", NULL);
  next_open = (routine *)lt_preloaded_next("open", NULL);
  next_waitpid = (routine *)lt_preloaded_next("waitpid", NULL);
  next_process_vm_readv = (routine *)lt_preloaded_next("process_vm_readv", NULL);
}

EXPORT word own_syscall(word number, word a, word b, word c, word d, word e,
                        word f) __asm__("syscall");
word own_syscall(word number, word a, word b, word c, word d, word e, word f) {
  static word (*_Atomic next)(word, ...);
  const word given[] = {a, b, c, d, e, f};
  lt_loan *loan = NULL;
  long call = (int)number;
  bool is_plain =
      call == SYS_read || call == SYS_write || call == SYS_pread64 || call == SYS_pwrite64;
  bool is_list = call == SYS_readv || call == SYS_writev;
  layout how = {.shape = is_list ? VECTORS : BYTES,
                .is_read = call == SYS_write || call == SYS_pwrite64 || call == SYS_writev,
                .buffer = 2,
                .size = 3};
  if (!next) next = (word (*)(word, ...))lt_preloaded_next("syscall", NULL);
  // The checker's own lock is a futex.
  if (lighter_heap.lends && call != SYS_futex)
    lend(&loan, is_plain || is_list ? how : (layout){0}, given, is_plain || is_list ? 0 : 6);
  word result = next(number, a, b, c, d, e, f);
  lt_loan_end(loan);
  return result;
}
