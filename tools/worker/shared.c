#include "shared.h"

#include "backend/remote/spawn.h"
#include "last_words.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

lt_shared_header *lt_shared;

static void leave_last_words(const char *text) {
  snprintf(lt_shared->last_words, sizeof lt_shared->last_words, "%s", text);
}

void lt_shared_map_header(void) {
  struct stat file;
  void *header = MAP_FAILED;
  if (fstat(LT_SHARED_DESCRIPTOR, &file) == 0 && (size_t)file.st_size >= sizeof *lt_shared) {
    header =
        mmap(NULL, sizeof *lt_shared, PROT_READ | PROT_WRITE, MAP_SHARED, LT_SHARED_DESCRIPTOR, 0);
    if (header == MAP_FAILED && errno == ENOMEM) _exit(LT_WORKER_LACKS_MEMORY);
  }
  lt_shared = header;
  if (header != MAP_FAILED &&
      strncmp(lt_shared->version, LIGHTER_VERSION, sizeof lt_shared->version) == 0) {
    madvise(header, sizeof *lt_shared, MADV_DONTDUMP);
    lt_last_words_sayer = leave_last_words;
    return;
  }
  fputs("lighter-worker: not started by the runtime of Lighter " LIGHTER_VERSION "\n", stderr);
  _exit(EXIT_FAILURE);
}
