#include "record/stream.h"

#include "base/rlimit.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define PROGRESS_STEP (64 * LT_MIB)

lt_status lt_stream_read(int descriptor, uint64_t offset, void *bytes, size_t size) {
  for (size_t done = 0; done < size;) {
    ssize_t count = pread(descriptor, (char *)bytes + done, size - done, (off_t)(offset + done));
    if (count < 0 && errno == EINTR) continue;
    if (count <= 0) return lt_fail("%s", count ? strerror(errno) : "it is truncated");
    done += (size_t)count;
  }
  return LT_OK;
}

lt_status lt_stream_write(int descriptor, uint64_t offset, const void *bytes, size_t size) {
  // The signal for that would end the program.
  if (!lt_fits(offset, size, lt_rlimit(RLIMIT_FSIZE)))
    return lt_fail("'ulimit -f' limits the file size to %zu bytes", lt_rlimit(RLIMIT_FSIZE));
  for (size_t done = 0; done < size;) {
    ssize_t count =
        pwrite(descriptor, (const char *)bytes + done, size - done, (off_t)(offset + done));
    if (count < 0 && errno == EINTR) continue;
    if (count <= 0) return lt_fail("%s", strerror(errno));
    done += (size_t)count;
  }
  return LT_OK;
}

void lt_progress_add(lt_progress *progress, uint64_t bytes) {
  progress->done += bytes;
  if (progress->done - progress->shown < PROGRESS_STEP || !isatty(STDERR_FILENO)) return;
  char whole[32] = "";
  if (progress->total) snprintf(whole, sizeof whole, " of %" PRIu64, progress->total / LT_MIB);
  fprintf(stderr, "\rlighter: %s: %" PRIu64 "%s MiB\033[K", progress->verb, progress->done / LT_MIB,
          whole);
  progress->shown = progress->done;
}

void lt_progress_end(lt_progress *progress) {
  if (progress->shown) fputs("\r\033[K", stderr);
  progress->done = progress->shown = 0;
}
