#include "printing.h"

#include "base/flush.h"

#include <errno.h>
#include <stdio.h>
#include <stdio_ext.h>
#include <unistd.h>

extern FILE *_IO_list_all; // glibc's latest open stream

static lt_printing_sink *sink;
static bool (*_Atomic is_muted)(void);
static pid_t worker;
static FILE *originals[STDERR_FILENO + 1], *latest_own;

bool lt_printing_write(int file, const char *text, size_t size) {
  while (size) {
    ssize_t written = write(file, text, size);
    if (written < 0 && errno == EINTR) continue;
    if (written <= 0) return false;
    text += written;
    size -= (size_t)written;
  }
  return true;
}

static ssize_t pass_on(void *cookie, const char *text, size_t size) {
  int file = (int)(intptr_t)cookie;
  if (is_muted && is_muted()) return (ssize_t)size;
  bool is_taken = getpid() == worker && sink(file, text, size); // not in a kernel's child
  return is_taken || lt_printing_write(file, text, size) ? (ssize_t)size : 0;
}

static int give_way(void *cookie) {
  if ((intptr_t)cookie == STDOUT_FILENO) stdout = originals[STDOUT_FILENO];
  else stderr = originals[STDERR_FILENO];
  latest_own = NULL;
  return 0;
}

static FILE *stand_in_for(FILE *original, int file) {
  originals[file] = original;
  FILE *stream = fopencookie((void *)(intptr_t)file, "w",
                             (cookie_io_functions_t){.write = pass_on, .close = give_way});
  if (!stream) return original;
  // Such a stream has no descriptor for fileno, and no room for wide characters. With these, glibc
  // turns it into an ordinary one when it meets the first of those.
  stream->_fileno = file;
  stream->_wide_data = original->_wide_data;
  stream->_mode = 0;
  return stream;
}

void lt_printing_divert(lt_printing_sink *given) {
  sink = given;
  worker = getpid();
  lt_printing_divert_again();
  latest_own = _IO_list_all;
}

void lt_printing_mute(bool (*test)(void)) { is_muted = test; }

void lt_printing_divert_again(void) {
  if (originals[STDOUT_FILENO]) lt_printing_set_buffered(false); // the buffer goes to the new one
  stdout = stand_in_for(stdout, STDOUT_FILENO);
  stderr = stand_in_for(stderr, STDERR_FILENO);
  setvbuf(stderr, NULL, _IONBF, 0);
  lt_printing_set_buffered(true);
}

void lt_printing_set_buffered(bool is_buffered) {
  static char buffer[BUFSIZ];
  if (!is_buffered) setvbuf(stdout, NULL, _IONBF, 0);
  else setvbuf(stdout, buffer, isatty(STDOUT_FILENO) ? _IOLBF : _IOFBF, sizeof buffer);
}

void lt_printing_flush(void) {
  if (__fpending(stdout)) fflush(stdout);
  FILE *original = originals[STDOUT_FILENO];
  if (_IO_list_all != latest_own || (original && __fpending(original))) lt_flush_streams();
}
