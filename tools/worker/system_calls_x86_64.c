#include "system_calls.h"

#include "base/mutex.h"
#include "base/pages.h"
#include "signals.h"

#include <errno.h>
#include <limits.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <ucontext.h>
#include <unistd.h>

enum { MOST_RANGES = 32, LARGEST_TRANSFER = 0x7ffff000 }; // Linux moves no more in one call

typedef enum { UNUSED, PATH, TO_KERNEL, FROM_KERNEL } direction;

typedef struct {
  direction way;
  unsigned argument;
  size_t size; // 0 if it is the next argument, and the result tells how much was filled
} pointer;

static const struct {
  unsigned number;
  pointer pointers[2];
} calls[] = {
    {SYS_read, {{FROM_KERNEL, 1, 0}}},
    {SYS_pread64, {{FROM_KERNEL, 1, 0}}},
    {SYS_recvfrom, {{FROM_KERNEL, 1, 0}}},
    {SYS_getrandom, {{FROM_KERNEL, 0, 0}}},
    {SYS_getcwd, {{FROM_KERNEL, 0, 0}}},
    {SYS_write, {{TO_KERNEL, 1, 0}}},
    {SYS_pwrite64, {{TO_KERNEL, 1, 0}}},
    {SYS_sendto, {{TO_KERNEL, 1, 0}}},
    {SYS_open, {{PATH, 0, 0}}},
    {SYS_creat, {{PATH, 0, 0}}},
    {SYS_openat, {{PATH, 1, 0}}},
    {SYS_access, {{PATH, 0, 0}}},
    {SYS_unlink, {{PATH, 0, 0}}},
    {SYS_unlinkat, {{PATH, 1, 0}}},
    {SYS_mkdir, {{PATH, 0, 0}}},
    {SYS_rmdir, {{PATH, 0, 0}}},
    {SYS_chdir, {{PATH, 0, 0}}},
    {SYS_chmod, {{PATH, 0, 0}}},
    {SYS_truncate, {{PATH, 0, 0}}},
    {SYS_rename, {{PATH, 0, 0}, {PATH, 1, 0}}},
    {SYS_link, {{PATH, 0, 0}, {PATH, 1, 0}}},
    {SYS_symlink, {{PATH, 0, 0}, {PATH, 1, 0}}},
    {SYS_readlink, {{PATH, 0, 0}, {FROM_KERNEL, 1, 0}}},
    {SYS_stat, {{PATH, 0, 0}, {FROM_KERNEL, 1, sizeof(struct stat)}}},
    {SYS_fstat, {{FROM_KERNEL, 1, sizeof(struct stat)}}},
    {SYS_newfstatat, {{PATH, 1, 0}, {FROM_KERNEL, 2, sizeof(struct stat)}}},
    {SYS_pipe2, {{FROM_KERNEL, 0, 2 * sizeof(int)}}},
    {SYS_clock_gettime, {{FROM_KERNEL, 1, sizeof(struct timespec)}}},
};

static lt_range guarded[MOST_RANGES];
static atomic_size_t guarded_count;

bool lt_system_calls_are_guarded(uintptr_t address) {
  for (size_t i = 0; i < guarded_count; i++)
    if (address - guarded[i].address < guarded[i].size) return true;
  return false;
}

typedef struct {
  char *original, *bytes;
  size_t size;
} bounce;

static bool make_copy(pointer given, long *arguments, bounce *copy) {
  char *original = (char *)arguments[given.argument];
  if (given.way == UNUSED || !lt_system_calls_are_guarded((uintptr_t)original)) return true;
  size_t size = given.way == PATH ? strlen(original) + 1 : given.size;
  if (!size) {
    size = LT_MIN((size_t)arguments[given.argument + 1], LARGEST_TRANSFER);
    arguments[given.argument + 1] = (long)size;
  }
  *copy = (bounce){original, lt_pages_map(size + 1), size};
  if (copy->bytes && given.way != FROM_KERNEL) memcpy(copy->bytes, original, size);
  arguments[given.argument] = (long)copy->bytes;
  return copy->bytes;
}

// The checker sees the copying as it does any other access of the kernel's.
static long call_on_copies(size_t index, long *given) {
  const pointer *pointers = calls[index].pointers;
  bounce copies[LT_COUNT_OF(calls->pointers)] = {0};
  long result = -ENOMEM;
  if (make_copy(pointers[0], given, &copies[0]) && make_copy(pointers[1], given, &copies[1])) {
    result =
        syscall(calls[index].number, given[0], given[1], given[2], given[3], given[4], given[5]);
    if (result < 0) result = -errno;
  }
  for (size_t i = 0; i < LT_COUNT_OF(copies); i++) {
    if (!copies[i].bytes) continue;
    if (pointers[i].way == FROM_KERNEL && result >= 0)
      memcpy(copies[i].original, copies[i].bytes,
             pointers[i].size ? pointers[i].size : LT_MIN((size_t)result, copies[i].size));
    lt_pages_unmap(copies[i].bytes, copies[i].size + 1);
  }
  return result;
}

static void on_trap(int number, siginfo_t *signal, void *context) {
  greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
  int saved_errno = errno;
  size_t index = 0;
  while (index < LT_COUNT_OF(calls) && calls[index].number != (unsigned)signal->si_syscall) index++;
  if (signal->si_code <= 0 || index == LT_COUNT_OF(calls)) lt_signals_act_by_default(number);
  else
    registers[REG_RAX] =
        call_on_copies(index, (long[]){registers[REG_RDI], registers[REG_RSI], registers[REG_RDX],
                                       registers[REG_R10], registers[REG_R8], registers[REG_R9]});
  errno = saved_errno;
}

// A filter compares 32 bits at a time. The range is made of whole 4 GiB, or lies within one.
static void install_filter(lt_range range) {
  enum { TEST_SIZE = 9 };
  struct sock_filter code[LT_COUNT_OF(calls) * LT_COUNT_OF(calls->pointers) * TEST_SIZE + 1];
  uintptr_t first = range.address, last = range.address + range.size - 1;
  unsigned short size = 0;
  for (size_t i = 0; i < LT_COUNT_OF(calls); i++)
    for (size_t k = 0; k < LT_COUNT_OF(calls->pointers) && calls[i].pointers[k].way; k++) {
      unsigned low =
          (unsigned)offsetof(struct seccomp_data, args) + 8 * calls[i].pointers[k].argument;
      const struct sock_filter test[TEST_SIZE] = {
          BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
          BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, calls[i].number, 0, 7),
          BPF_STMT(BPF_LD | BPF_W | BPF_ABS, low + 4),
          BPF_JUMP(BPF_JMP | BPF_JGE | BPF_K, (uint32_t)(first >> 32), 0, 5),
          BPF_JUMP(BPF_JMP | BPF_JGT | BPF_K, (uint32_t)(last >> 32), 4, 0),
          BPF_STMT(BPF_LD | BPF_W | BPF_ABS, low),
          BPF_JUMP(BPF_JMP | BPF_JGE | BPF_K, (uint32_t)first, 0, 2),
          BPF_JUMP(BPF_JMP | BPF_JGT | BPF_K, (uint32_t)last, 1, 0),
          BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_TRAP)};
      memcpy(code + size, test, sizeof test);
      size += TEST_SIZE;
    }
  code[size++] = (struct sock_filter)BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW);
  sigaction(SIGSYS, &(struct sigaction){.sa_sigaction = on_trap, .sa_flags = SA_SIGINFO}, NULL);
  prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
  syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER,
          SECCOMP_FILTER_FLAG_TSYNC | SECCOMP_FILTER_FLAG_SPEC_ALLOW,
          &(struct sock_fprog){size, code});
}

void lt_system_calls_guard(lt_range range) {
  static lt_mutex lock;
  lt_mutex_lock(&lock);
  if (!lt_system_calls_are_guarded(range.address) && guarded_count < MOST_RANGES) {
    guarded[guarded_count] = range;
    guarded_count++;
    install_filter(range);
  }
  lt_mutex_unlock(&lock);
}

// A filter cannot see the addresses in a list. C++'s streams write large blocks in this way.
static ssize_t transfer_parts(long whole, long single, int file, const struct iovec *parts,
                              int count) {
  bool has_guarded = false;
  for (int i = 0; guarded_count && count <= IOV_MAX && i < count; i++)
    has_guarded |= lt_system_calls_are_guarded((uintptr_t)parts[i].iov_base) ||
                   lt_system_calls_are_guarded((uintptr_t)&parts[i]);
  if (!has_guarded) return syscall(whole, file, parts, count);
  ssize_t total = 0;
  for (int i = 0; i < count; i++) {
    ssize_t size = syscall(single, file, parts[i].iov_base, parts[i].iov_len);
    if (size < 0) return total ? total : size;
    total += size;
    if ((size_t)size < parts[i].iov_len) break;
  }
  return total;
}

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
__attribute__((visibility("default"))) ssize_t writev(int file, const struct iovec *parts,
                                                      int count) {
  return transfer_parts(SYS_writev, SYS_write, file, parts, count);
}

__attribute__((visibility("default"))) ssize_t readv(int file, const struct iovec *parts,
                                                     int count) {
  return transfer_parts(SYS_readv, SYS_read, file, parts, count);
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
