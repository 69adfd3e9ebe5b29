#include "base/replacement.h"

#include "base/clock.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static lt_status system_failure(void) { return lt_fail("%s", strerror(errno)); }

static void clean_up(lt_replacement *replacement, bool has_failed) {
  // A limit on the size of files is an error to report, and not the end of the process.
  sigset_t too_large;
  sigemptyset(&too_large);
  sigaddset(&too_large, SIGXFSZ);
  if (has_failed) sigtimedwait(&too_large, NULL, &(struct timespec){0});
  free(replacement->path);
  free(replacement->temporary);
  pthread_sigmask(SIG_SETMASK, &replacement->mask, NULL);
}

// Not mkstemp, since the mode that it leaves out can only be learnt by changing the umask.
static lt_status create(lt_replacement *replacement, const char *path) {
  enum { LONGEST_NAME = 48 };
  size_t folder = lt_path_folder_length(path);
  if (!(replacement->path = strdup(path)) ||
      !(replacement->temporary = malloc(folder + LONGEST_NAME)))
    return lt_out_of_memory();
  snprintf(replacement->temporary, folder + LONGEST_NAME, "%.*s.lighter-%d-%" PRIx64, (int)folder,
           path, gettid(), lt_now_ns());
  if (!(replacement->stream = fopen(replacement->temporary, "wxe"))) return system_failure();
  // Some file systems have no modes, so this may fail.
  struct stat old;
  if (lstat(path, &old) == 0 && S_ISREG(old.st_mode))
    fchmod(fileno(replacement->stream), old.st_mode & ACCESSPERMS);
  return LT_OK;
}

lt_status lt_replacement_start(lt_replacement *replacement, const char *path) {
  sigset_t all;
  sigfillset(&all);
  *replacement = (lt_replacement){0};
  pthread_sigmask(SIG_BLOCK, &all, &replacement->mask);
  lt_status status = create(replacement, path);
  if (status) clean_up(replacement, false);
  return status;
}

lt_status lt_replacement_finish(lt_replacement *replacement, lt_status objection) {
  bool is_cut = ferror(replacement->stream);
  is_cut |= fclose(replacement->stream) != 0;
  lt_status status = is_cut ? system_failure() : objection;
  if (is_cut) lt_status_free(objection);
  if (!status && rename(replacement->temporary, replacement->path) != 0) status = system_failure();
  if (status) unlink(replacement->temporary);
  clean_up(replacement, is_cut);
  return status;
}

void lt_replacement_cancel(lt_replacement *replacement) {
  fclose(replacement->stream);
  unlink(replacement->temporary);
  clean_up(replacement, false);
}
