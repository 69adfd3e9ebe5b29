#include "base/usage.h"

#include "base/settings.h"

#include <errno.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

// Private to the command and the runtime, hence outside the LIGHTER_ names.
static const char variable[] = "_LIGHTER_RUN";

static int open_socket(void) {
  return socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
}

lt_status lt_usage_listen(int *listener) {
  struct sockaddr_un address = {.sun_family = AF_UNIX};
  socklen_t length = sizeof address - 1;
  int opened = open_socket();
  // Given the family alone, the kernel picks a free abstract name of hexadecimal digits.
  if (opened < 0 || bind(opened, (struct sockaddr *)&address, sizeof address.sun_family) != 0 ||
      getsockname(opened, (struct sockaddr *)&address, &length) != 0 ||
      setenv(variable, address.sun_path + 1, 1) != 0) {
    lt_status failure = lt_fail("cannot open a local socket: %s", strerror(errno));
    if (opened >= 0) close(opened);
    return failure;
  }
  *listener = opened;
  return LT_OK;
}

bool lt_usage_was_reported(int listener) {
  char report;
  return recv(listener, &report, 1, MSG_PEEK) > 0;
}

void lt_usage_report(void) {
  static atomic_bool has_reported;
  if (atomic_exchange(&has_reported, true)) return;
  struct sockaddr_un address = {.sun_family = AF_UNIX};
  const char *name = lt_environment(variable);
  size_t length = name ? strlen(name) : 0;
  if (length == 0 || length >= sizeof address.sun_path || getauxval(AT_SECURE)) return;
  memcpy(address.sun_path + 1, name, length);
  int saved_errno = errno, sender = open_socket();
  if (sender >= 0) {
    sendto(sender, "u", 1, MSG_NOSIGNAL, (struct sockaddr *)&address,
           (socklen_t)(sizeof address.sun_family + 1 + length));
    close(sender);
  }
  errno = saved_errno;
}
