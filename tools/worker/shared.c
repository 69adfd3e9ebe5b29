#include "shared.h"

#include "abi/dispatch.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

lt_shared_header *lt_shared;

void lt_shared_map_header(void) {
  struct stat file;
  void *header = MAP_FAILED;
  if (fstat(LT_SHARED_DESCRIPTOR, &file) == 0 && (size_t)file.st_size >= sizeof *lt_shared)
    header =
        mmap(NULL, sizeof *lt_shared, PROT_READ | PROT_WRITE, MAP_SHARED, LT_SHARED_DESCRIPTOR, 0);
  lt_shared = header;
  if (header != MAP_FAILED &&
      strncmp(lt_shared->version, LIGHTER_VERSION, sizeof lt_shared->version) == 0) {
    madvise(header, sizeof *lt_shared, MADV_DONTDUMP);
    return;
  }
  fputs("lighter-worker: not started by the runtime of Lighter " LIGHTER_VERSION "\n", stderr);
  _exit(EXIT_FAILURE);
}

void lt_shared_give_up(const char *reason) {
  snprintf(lt_shared->last_words, sizeof lt_shared->last_words, "its worker %s: %s", reason,
           strerror(errno));
  _exit(EXIT_FAILURE);
}

// For the device runtime's routines. The host prints it, with the construct's line.
void lt_abi_stop(const char *site, lt_status failure) {
  (void)site;
  snprintf(lt_shared->last_words, sizeof lt_shared->last_words, "%.255s", lt_status_text(failure));
  if (ftrylockfile(stdout) == 0) fflush(stdout);
  _exit(EXIT_FAILURE);
}
