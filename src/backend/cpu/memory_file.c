#include "backend/cpu/memory_file.h"

#include "base/log.h"
#include "base/object.h"
#include "base/rlimit.h"
#include "base/sanitizers.h"
#include "base/settings.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

enum { PATH_SIZE = 192, EXECUTABLE_FLAG = 0x10 }; // MFD_EXEC, from Linux 6.3 on

static int create_file(void) {
  int descriptor = memfd_create(LT_IMAGE_FILE_NAME, MFD_CLOEXEC | EXECUTABLE_FLAG);
  return descriptor < 0 && errno == EINVAL ? memfd_create(LT_IMAGE_FILE_NAME, MFD_CLOEXEC)
                                           : descriptor;
}

static bool write_all(int descriptor, const char *bytes, size_t size) {
  while (size) {
    ssize_t written = write(descriptor, bytes, size);
    if (written < 0 && errno == EINTR) continue;
    if (written <= 0) return false;
    bytes += written;
    size -= (size_t)written;
  }
  return true;
}

// gdb opens the path in its own process, so it cannot say "self". And dlopen returns an earlier
// object of the same name, so a descriptor number that comes round again must be spelt anew:
// "./" and "/" between the last two parts spell a serial number in binary.
static lt_status spell_path(int descriptor, char path[PATH_SIZE]) {
  static _Atomic uint64_t loads;
  // Not getpid, which differs where /proc belongs to another PID namespace.
  char process[24] = "";
  if (readlink("/proc/self", process, sizeof process - 1) < 0)
    return lt_fail("cannot read /proc, through which the CPU device loads its images: %s",
                   errno == ENOENT ? "it is not mounted" : strerror(errno));
  char serial[2 * 64 + 1] = "", *next = serial;
  for (uint64_t bits = loads++; bits; bits /= 2) next = stpcpy(next, bits % 2 ? "./" : "/");
  snprintf(path, PATH_SIZE, "/proc/%ld/fd/%s%d", strtol(process, NULL, 10), serial, descriptor);
  return LT_OK;
}

static bool is_scarce(int descriptor) { return (size_t)descriptor >= lt_rlimit(RLIMIT_NOFILE) / 4; }

static lt_status open_library(const char *path, lt_memory_file *file) {
  // NOLINTBEGIN(clang-analyzer-optin.taint.GenericTaint): this process has just written the file
  file->handle = dlopen(path, RTLD_NOW | RTLD_LOCAL);
  // An image may refer to functions that nothing defines, as long as it never calls them.
  if (!file->handle) file->handle = dlopen(path, RTLD_LAZY | RTLD_LOCAL);
  // NOLINTEND(clang-analyzer-optin.taint.GenericTaint)
  if (file->handle) return LT_OK;
  const char *reason = dlerror();
  size_t skipped = strncmp(reason, path, strlen(path)) == 0 ? strlen(path) + 2 : 0;
  return lt_fail("%s", reason + skipped);
}

static lt_status load_descriptor(lt_memory_file *file, const void *bytes, size_t size) {
  char path[PATH_SIZE];
  struct stat status;
  if (!write_all(file->descriptor, bytes, size) || fstat(file->descriptor, &status) != 0)
    return lt_fail("cannot copy it to a memory file: %s", strerror(errno));
  file->inode = status.st_ino;
  LT_TRY(spell_path(file->descriptor, path));
  return open_library(path, file);
}

// Some tools read a kernel's names and lines from the file that it was loaded from, and so cannot
// use a memory file: perf, after the process has ended, and Valgrind, as the file is mapped.
typedef struct {
  char folder[PATH_MAX]; // which exists
  bool is_kept;          // else the file is removed once it is loaded
} file_place;

// The rest of the first line of that file of a process that has the text; null if none does.
static char *find_in(long process, const char *file, const char *text, char line[PATH_MAX]) {
  snprintf(line, PATH_MAX, "/proc/%ld/%s", process, file);
  FILE *stream = fopen(line, "re");
  char *found = NULL;
  while (stream && !found && fgets(line, PATH_MAX, stream)) found = strstr(line, text);
  if (stream) fclose(stream);
  return found ? found + strlen(text) : NULL;
}

// Every command of perf sets the variable, but only those that take samples map a buffer for them.
static bool is_sampled_by_perf(void) {
  char line[PATH_MAX];
  if (!secure_getenv("PERF_BUILDID_DIR")) return false;
  for (long process = getppid(); process > 0;) {
    if (find_in(process, "maps", "[perf_event]", line)) return true;
    const char *parent = find_in(process, "status", "PPid:", line);
    process = parent ? strtol(parent, NULL, 10) : 0;
  }
  return false;
}

// In perf's own cache of the files that it has seen.
static bool make_kept_folder(char folder[PATH_MAX]) {
  const char *cache = secure_getenv("PERF_BUILDID_DIR"), *home = secure_getenv("HOME");
  if (!cache && !home) return false;
  int length = snprintf(folder, PATH_MAX, "%s%s", cache ? cache : home, cache ? "" : "/.debug");
  if (length >= PATH_MAX - (int)sizeof "/lighter") return false;
  mkdir(folder, 0755);
  memcpy(folder + length, "/lighter", sizeof "/lighter");
  mkdir(folder, 0700);
  return true;
}

// False if no such tool is watching.
static bool place_for_profiler(file_place *place) {
  place->is_kept = lt_setting_value(LT_SETTING_KEEP_IMAGES) || is_sampled_by_perf();
  if (place->is_kept) return make_kept_folder(place->folder);
  const char *temporary = secure_getenv("TMPDIR");
  return lt_runs_under_valgrind() &&
         snprintf(place->folder, PATH_MAX, "%s", temporary ? temporary : P_tmpdir) < PATH_MAX;
}

static lt_status load_from_folder(const file_place *place, const void *bytes, size_t size,
                                  lt_memory_file *file) {
  char path[PATH_MAX + 32];
  snprintf(path, sizeof path, "%s/" LT_IMAGE_FILE_NAME "-XXXXXX.so", place->folder);
  int descriptor = mkostemps(path, strlen(".so"), O_CLOEXEC);
  if (descriptor < 0) return lt_fail("%s", strerror(errno));
  lt_status status = write_all(descriptor, bytes, size) ? LT_OK : lt_fail("%s", strerror(errno));
  close(descriptor);
  *file = (lt_memory_file){.descriptor = -1};
  if (!status) status = open_library(path, file);
  if (status || !place->is_kept) unlink(path);
  return status;
}

static LT_NOINLINE bool load_for_profiler(const void *bytes, size_t size, lt_memory_file *file) {
  file_place place;
  if (!place_for_profiler(&place)) return false;
  lt_status status = load_from_folder(&place, bytes, size, file);
  if (status)
    lt_log_warning(
        NULL, (void *)load_for_profiler,
        lt_status_wrap(status,
                       "kernels will have no names, since their image cannot be loaded from %s",
                       place.folder));
  return !status;
}

lt_status lt_memory_file_load(const void *bytes, size_t size, lt_memory_file *file) {
  if (size > lt_rlimit(RLIMIT_FSIZE))
    return lt_fail(
        "it needs a memory file of %zu bytes, and 'ulimit -f' limits the file size to %zu", size,
        lt_rlimit(RLIMIT_FSIZE));
  if (load_for_profiler(bytes, size, file)) return LT_OK;
  lt_memory_file loaded = {.descriptor = create_file()};
  if (loaded.descriptor < 0) return lt_fail("cannot make a memory file: %s", strerror(errno));
  lt_status status = load_descriptor(&loaded, bytes, size);
  if (status || is_scarce(loaded.descriptor)) {
    close(loaded.descriptor);
    loaded.descriptor = -1;
  }
  if (!status) *file = loaded;
  return status;
}

void lt_memory_file_unload(const lt_memory_file *file) {
  dlclose(file->handle);
  // The program may have closed the descriptor, and opened something else under its number.
  struct stat status;
  if (file->descriptor >= 0 && fstat(file->descriptor, &status) == 0 &&
      status.st_ino == file->inode && status.st_nlink == 0)
    close(file->descriptor);
}
