#include "output.h"

#include "backend/cluster/messaging.h"
#include "base/pages.h"
#include "ending.h"

#include <stdio.h>
#include <stdio_ext.h>

#define BUFFER_SIZE (16 * LT_MIB)

void lt_output_hold(void) {
  char *buffer = lt_pages_map(BUFFER_SIZE);
  if (buffer) setvbuf(stdout, buffer, _IOFBF, BUFFER_SIZE);
}

void lt_output_send(uint32_t channel) {
  static lt_reply piece; // under stdout's lock
  if (!__fpending(stdout)) return;
  flockfile(stdout);
  piece.kind = LT_REPLY_OUTPUT;
  for (size_t at = 0, size = __fpending(stdout); at < size; at += sizeof piece.bytes) {
    size_t part = LT_MIN(size - at, sizeof piece.bytes);
    memcpy(piece.bytes, stdout->_IO_write_base + at, part);
    lt_ending_check(lt_mpi_deliver((lt_route){0, lt_reply_tag(channel)}, &piece,
                                   sizeof piece.kind + part, &(lt_patience){0}));
  }
  __fpurge(stdout);
  funlockfile(stdout);
}
