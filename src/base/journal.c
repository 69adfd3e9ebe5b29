#include "base/journal.h"

#include "base/clock.h"

#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <sys/uio.h>
#include <unistd.h>

enum { PID_BITS = 22 };

static uint64_t name_process(void) {
  static _Atomic uint64_t known;
  uint64_t name = known, process = (uint64_t)getpid();
  if (name % (1U << PID_BITS) == process) return name;
  uint64_t fresh = lt_now_ns() << PID_BITS | process;
  return atomic_compare_exchange_strong(&known, &name, fresh) ? fresh : name;
}

// Opened anew each time, since programs close descriptors that they do not know.
bool lt_journal_append(const char *path, lt_journal_header header, const void *bytes) {
  int saved_errno = errno, file = open(path, O_WRONLY | O_APPEND | O_CLOEXEC);
  header.process = name_process();
  struct iovec parts[] = {{&header, sizeof header}, {(void *)bytes, header.size}};
  bool is_whole = file >= 0 && writev(file, parts, 2) == (ssize_t)(sizeof header + header.size);
  if (file >= 0) close(file);
  errno = saved_errno;
  return is_whole;
}
