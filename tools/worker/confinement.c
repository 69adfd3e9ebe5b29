#include "confinement.h"

#include "base/mutex.h"
#include "base/thread.h"
#include "base/vector.h"
#include "printing.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

extern FILE *_IO_list_all; // glibc's open streams
void _IO_list_lock(void);
void _IO_list_unlock(void);

// Linux has had all that is needed since the last of these, in 5.7.
enum { KEEPS_SPECULATION = 1 << 2, WANTS_LISTENER = 1 << 3, TELLS_NO_THREAD = 1 << 4 };
enum { ANSWER_CARRIES_OUT = 1 };

#define CARRY_OUT INT64_MIN // as an answer, beside results and negative error numbers

typedef enum {
  PRETEND,
  REFUSE,
  UNKNOWN,
  OPEN,
  CREATE,
  OPEN_AT,
  READ,
  WRITE,
  WRITE_PARTS,
  REDIRECT,
  SEND
} treatment;

#define EACH(how, name) {SYS_##name, how}
static const struct {
  int number;
  treatment how;
} calls[] = {
// clang-format off
#ifdef SYS_open // newer processors have only the calls that take a folder
    EACH(OPEN, open), EACH(CREATE, creat), EACH(REDIRECT, dup2), EACH(PRETEND, alarm),
    EACH(PRETEND, unlink), EACH(PRETEND, rename), EACH(PRETEND, mkdir), EACH(PRETEND, rmdir),
    EACH(PRETEND, link), EACH(PRETEND, symlink), EACH(PRETEND, mknod), EACH(PRETEND, chmod),
    EACH(PRETEND, chown), EACH(PRETEND, lchown),
#endif
    EACH(OPEN_AT, openat), EACH(UNKNOWN, openat2), EACH(REDIRECT, dup3), EACH(READ, read),
    EACH(WRITE, write), EACH(WRITE, pwrite64), EACH(WRITE_PARTS, writev), EACH(WRITE_PARTS, pwritev),
    EACH(PRETEND, unlinkat), EACH(PRETEND, renameat), EACH(PRETEND, renameat2),
    EACH(PRETEND, mkdirat), EACH(PRETEND, linkat), EACH(PRETEND, symlinkat), EACH(PRETEND, mknodat),
    EACH(PRETEND, fchmod), EACH(PRETEND, fchmodat), EACH(PRETEND, fchown), EACH(PRETEND, fchownat),
    EACH(PRETEND, utimensat), EACH(PRETEND, truncate), EACH(PRETEND, flock), EACH(PRETEND, chdir),
    EACH(PRETEND, kill), EACH(PRETEND, setitimer), EACH(PRETEND, timer_settime),
    EACH(PRETEND, bind), EACH(REFUSE, connect), EACH(SEND, sendto),
    // clang-format on
};

typedef struct {
  int file;
  bool appends, is_settled;
  struct stat facts; // once it is settled, as the constructors left it
  char *path;
} private_copy;

static lt_mutex copies_lock;
static LT_VECTOR(private_copy) copies;
static atomic_bool is_in_use, has_settled_copies, has_reopened;

static bool is_same_file(const struct stat *one, const struct stat *other) {
  return one->st_dev == other->st_dev && one->st_ino == other->st_ino;
}

static bool is_own_thread(pid_t caller) { return tgkill(getpid(), caller, 0) == 0; }

// False unless at least the first byte is there.
static bool fetch(pid_t caller, uint64_t address, void *room, size_t size) {
  return process_vm_readv(caller, &(struct iovec){room, size}, 1,
                          &(struct iovec){(void *)address, size}, 1, 0) > 0;
}

static bool copy_contents(int folder, const char *path, int to) {
  char piece[16 * LT_KIB];
  ssize_t size = 0;
  int from = openat(folder, path, O_RDONLY | O_CLOEXEC);
  if (from < 0) return false;
  while ((size = read(from, piece, sizeof piece)) > 0 && lt_printing_write(to, piece, (size_t)size))
    continue;
  close(from);
  return size == 0 && lseek(to, 0, SEEK_SET) == 0;
}

static int64_t open_copy(pid_t caller, int folder, uint64_t name, uint64_t flags) {
  char path[PATH_MAX + 1] = "";
  struct stat real;
  if ((flags & O_ACCMODE) == O_RDONLY && !(flags & (O_CREAT | O_TRUNC))) return CARRY_OUT;
  if (!fetch(caller, name, path, PATH_MAX)) return -errno;
  // Another process cannot be handed a descriptor.
  if (!is_own_thread(caller)) return strcmp(path, "/dev/null") == 0 ? CARRY_OUT : -EROFS;
  bool exists = fstatat(folder, path, &real, 0) == 0;
  if (!exists && !(flags & O_CREAT)) return -errno;
  if (exists && (S_ISCHR(real.st_mode) || S_ISDIR(real.st_mode))) return CARRY_OUT;
  bool has_contents = exists && S_ISREG(real.st_mode) && !(flags & (O_TRUNC | O_EXCL)) &&
                      (flags & O_ACCMODE) != O_WRONLY;
  private_copy copy = {memfd_create("lighter-private", MFD_CLOEXEC),
                       .appends = flags & O_APPEND && (folder == AT_FDCWD || *path == '/')};
  if (copy.file < 0) return -errno;
  lt_mutex_lock(&copies_lock);
  bool is_made = (!has_contents || copy_contents(folder, path, copy.file)) &&
                 fstat(copy.file, &copy.facts) == 0 && LT_VECTOR_RESERVE(copies, 1) &&
                 (copy.path = strdup(path));
  int64_t answer = is_made ? copy.file : -errno;
  if (is_made) LT_VECTOR_NEXT(copies) = copy;
  else close(copy.file);
  lt_mutex_unlock(&copies_lock);
  return answer;
}

static bool examine(pid_t caller, uint64_t file, struct stat *facts) {
  char path[64];
  snprintf(path, sizeof path, "/proc/%d/fd/%d", (int)caller, (int)file);
  return is_own_thread(caller) ? fstat((int)file, facts) == 0 : stat(path, facts) == 0;
}

static bool is_standard(const struct stat *facts, int file) {
  struct stat standard;
  return fstat(file, &standard) == 0 && is_same_file(facts, &standard);
}

static bool is_input(pid_t caller, uint64_t file) {
  struct stat facts;
  return examine(caller, file, &facts) && is_standard(&facts, STDIN_FILENO);
}

static bool holds_caller(void) {
  int saved_errno = errno;
  bool is_held = is_in_use && write(-1, "", 0) == 0;
  errno = saved_errno;
  return is_held;
}

static bool drops_writes(pid_t caller, uint64_t file) {
  struct stat facts;
  if (!examine(caller, file, &facts)) return (int)file == -1; // see holds_caller
  bool drops = is_standard(&facts, STDOUT_FILENO) || is_standard(&facts, STDERR_FILENO) ||
               (S_ISREG(facts.st_mode) && facts.st_nlink);
  lt_mutex_lock(&copies_lock);
  LT_FOR_EACH(const private_copy, copy, copies)
    drops |= copy->is_settled && is_same_file(&facts, &copy->facts);
  lt_mutex_unlock(&copies_lock);
  return drops;
}

static int64_t size_of_parts(pid_t caller, uint64_t parts, uint64_t count) {
  int64_t size = 0;
  for (struct iovec part; count--; parts += sizeof part) {
    if (!fetch(caller, parts, &part, sizeof part)) return -EFAULT;
    size += (int64_t)part.iov_len;
  }
  return size;
}

static int64_t answer(pid_t caller, const struct seccomp_data *call) {
  const __u64 *given = call->args;
  size_t index = 0;
  while (calls[index].number != call->nr) index++;
  switch (calls[index].how) {
  case PRETEND: return 0;
  case REFUSE: return -ECONNREFUSED;
  case UNKNOWN: return -ENOSYS;
  case OPEN: return open_copy(caller, AT_FDCWD, given[0], given[1]);
  case CREATE: return open_copy(caller, AT_FDCWD, given[0], O_WRONLY | O_CREAT | O_TRUNC);
  case OPEN_AT: return open_copy(caller, (int)given[0], given[1], given[2]);
  case READ: return is_input(caller, given[0]) ? 0 : CARRY_OUT;
  case WRITE: return drops_writes(caller, given[0]) ? (int64_t)given[2] : CARRY_OUT;
  case WRITE_PARTS:
    return drops_writes(caller, given[0]) ? size_of_parts(caller, given[1], given[2]) : CARRY_OUT;
  case REDIRECT:
    if ((unsigned)given[1] > STDERR_FILENO || !is_own_thread(caller)) return CARRY_OUT;
    has_reopened = true;
    return (int)given[1];
  case SEND: return given[4] ? (int64_t)given[2] : CARRY_OUT;
  }
  return CARRY_OUT;
}

static struct {
  sem_t has_filter, start, done;
  int listener, error;
  bool has_supervisor, has_thread;
  void (*load)(void *);
  void *argument;
} loader;

static void await(sem_t *semaphore) {
  while (sem_wait(semaphore) != 0) continue;
}

static void *supervise(void *unused) {
  await(&loader.has_filter);
  while (loader.listener >= 0) {
    struct seccomp_notif heard = {0};
    if (ioctl(loader.listener, SECCOMP_IOCTL_NOTIF_RECV, &heard) != 0) {
      if (errno == EINTR || errno == ENOENT) continue;
      break; // the program has closed the descriptor, and the calls fail from now on
    }
    int64_t result = answer((pid_t)heard.pid, &heard.data);
    struct seccomp_notif_resp said = {.id = heard.id};
    if (result == CARRY_OUT) said.flags = ANSWER_CARRIES_OUT;
    else if (result < 0) said.error = (int32_t)result;
    else said.val = result;
    ioctl(loader.listener, SECCOMP_IOCTL_NOTIF_SEND, &said);
  }
  return unused;
}

static int install_filter(void) {
  enum { COUNT = LT_COUNT_OF(calls) };
  struct sock_filter code[COUNT + 3] = {
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
      [COUNT + 1] = BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_USER_NOTIF)};
  for (unsigned i = 0; i < COUNT; i++)
    code[1 + i] = (struct sock_filter)BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, (unsigned)calls[i].number,
                                               (uint8_t)(COUNT - i), 0);
  if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0) return -1;
  return (int)syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER,
                      KEEPS_SPECULATION | WANTS_LISTENER | TELLS_NO_THREAD,
                      &(struct sock_fprog){LT_COUNT_OF(code), code});
}

// What the constructors have left in a buffer must not come out with a kernel's text.
static void flush_copies(void) {
  if (has_reopened) fflush(stdout), fflush(stderr);
  _IO_list_lock();
  for (FILE *stream = _IO_list_all; stream; stream = stream->_chain) {
    bool is_of_copy = false;
    lt_mutex_lock(&copies_lock);
    LT_FOR_EACH(const private_copy, copy, copies)
      is_of_copy |= !copy->is_settled && copy->file == stream->_fileno;
    lt_mutex_unlock(&copies_lock);
    if (is_of_copy && ftrylockfile(stream) == 0) {
      fflush_unlocked(stream);
      funlockfile(stream);
    }
  }
  _IO_list_unlock();
}

// It never ends, since libomp may take it for its first thread.
static void *serve(void *unused) {
  loader.listener = install_filter();
  loader.error = loader.listener < 0 ? errno : 0;
  is_in_use = !loader.error;
  sem_post(&loader.has_filter);
  for (;;) {
    await(&loader.start);
    if (!loader.error) loader.load(loader.argument);
    flush_copies();
    sem_post(&loader.done);
  }
  return unused;
}

static lt_status start_threads(void) {
  pthread_t thread;
  int error = 0;
  if (!loader.has_supervisor) {
    sem_init(&loader.has_filter, 0, 0);
    sem_init(&loader.start, 0, 0);
    sem_init(&loader.done, 0, 0);
    error = lt_thread_start(&thread, NULL, supervise, NULL);
    loader.has_supervisor = !error;
  }
  if (!error) error = pthread_create(&thread, NULL, serve, NULL);
  loader.has_thread = !error;
  return error ? lt_fail("its worker cannot start a thread: %s", strerror(error)) : LT_OK;
}

// True if the copy is still in use. Kernels may well add to a file that is only appended to.
static bool settle(private_copy *copy) {
  struct stat now;
  if (fstat(copy->file, &now) != 0 || !is_same_file(&now, &copy->facts)) return false;
  int real = copy->appends ? open(copy->path, O_WRONLY | O_APPEND | O_NONBLOCK | O_CLOEXEC) : -1;
  bool is_replaced = real >= 0 && dup3(real, copy->file, O_CLOEXEC) >= 0;
  if (real >= 0) close(real);
  copy->facts = now;
  copy->is_settled = true;
  return !is_replaced;
}

static void settle_copies(void) {
  size_t kept = 0;
  lt_mutex_lock(&copies_lock);
  LT_FOR_EACH(private_copy, copy, copies)
    if (copy->is_settled || settle(copy)) copies.at[kept++] = *copy;
    else free(copy->path);
  copies.count = kept;
  has_settled_copies = kept;
  lt_mutex_unlock(&copies_lock);
}

lt_status lt_confinement_run(void (*load)(void *), void *argument) {
  static lt_mutex lock;
  static struct sigaction actions[NSIG];
  lt_mutex_lock(&lock);
  lt_status status = loader.has_thread ? LT_OK : start_threads();
  if (!status) {
    for (int number = 1; number < NSIG; number++) sigaction(number, NULL, &actions[number]);
    lt_printing_mute(holds_caller);
    lt_printing_set_buffered(false);
    loader.load = load;
    loader.argument = argument;
    sem_post(&loader.start);
    await(&loader.done);
    settle_copies();
    if (atomic_exchange(&has_reopened, false)) lt_printing_divert_again();
    else lt_printing_set_buffered(true);
    // A library's handler would save its state a second time.
    for (int number = 1; number < NSIG; number++) sigaction(number, &actions[number], NULL);
  }
  if (!status && loader.error)
    status = lt_fail("its kernels call a library whose constructors would run again in the worker, "
                     "and might change files, since seccomp cannot confine them (%s); that takes "
                     "Linux 5.7, so use plain 'lighter run'",
                     strerror(loader.error));
  lt_mutex_unlock(&lock);
  return status;
}

lt_status lt_confinement_check_copies(void) {
  if (LT_LIKELY(!has_settled_copies)) return LT_OK;
  lt_status status = LT_OK;
  lt_mutex_lock(&copies_lock);
  LT_FOR_EACH(const private_copy, copy, copies) {
    struct stat now;
    if (!status && copy->is_settled && fstat(copy->file, &now) == 0 &&
        is_same_file(&now, &copy->facts) && now.st_size != copy->facts.st_size)
      status = lt_fail("a kernel wrote to '%.600s' through a library that has it open on the host, "
                       "which a worker process cannot share; write it from the host, or have the "
                       "library open it for appending",
                       copy->path);
  }
  lt_mutex_unlock(&copies_lock);
  return status;
}
