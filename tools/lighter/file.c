#include "file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

static lt_status system_failure(void) { return lt_fail("%s", strerror(errno)); }

static lt_status check_kind(const struct stat *status) {
  if (S_ISDIR(status->st_mode)) return lt_fail("it is a folder, not a file");
  if (!S_ISREG(status->st_mode)) return lt_fail("it is a pipe or a device, not a regular file");
  if ((size_t)status->st_size > LT_FILE_MOST_BYTES)
    return lt_fail("it is larger than the limit of %zu GiB", LT_FILE_MOST_BYTES / LT_GIB);
  return LT_OK;
}

static lt_status map_open_file(int descriptor, lt_mapped_file *file) {
  struct stat status;
  if (fstat(descriptor, &status) != 0) return system_failure();
  LT_TRY(check_kind(&status));
  size_t size = (size_t)status.st_size;
  void *bytes = size ? mmap(NULL, size, PROT_READ, MAP_PRIVATE, descriptor, 0) : NULL;
  if (bytes == MAP_FAILED) return system_failure();
  *file = (lt_mapped_file){{bytes, size}, {status.st_dev, status.st_ino}};
  return LT_OK;
}

lt_status lt_file_map(const char *path, lt_mapped_file *file) {
  // Merely opening a device can set it going.
  struct stat before;
  if (stat(path, &before) != 0) return system_failure();
  LT_TRY(check_kind(&before));
  int descriptor = open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
  if (descriptor < 0) return system_failure();
  lt_status status = map_open_file(descriptor, file);
  close(descriptor);
  return status;
}

void lt_file_unmap(lt_mapped_file *file) {
  if (file->bytes.size) munmap((void *)file->bytes.at, file->bytes.size);
  file->bytes = (lt_bytes){0};
}

static lt_status fill(int descriptor, lt_bytes bytes) {
  while (bytes.size) {
    ssize_t written = write(descriptor, bytes.at, bytes.size);
    if (written < 0 && errno != EINTR) return system_failure();
    if (written > 0) bytes = lt_bytes_from(bytes, (size_t)written);
  }
  return LT_OK;
}

static lt_status may_replace(const char *path, lt_bytes bytes, const lt_product *kind) {
  struct stat status;
  if (lstat(path, &status) != 0) return errno == ENOENT ? LT_OK : system_failure();
  // Only a name is lost then, and no contents.
  if (kind->replaces_links &&
      (S_ISLNK(status.st_mode) || (S_ISREG(status.st_mode) && status.st_nlink > 1)))
    return LT_OK;
  lt_mapped_file old = {0};
  LT_TRY(lt_file_map(path, &old));
  bool may = !old.bytes.size || kind->is_earlier(old.bytes, bytes);
  lt_file_unmap(&old);
  return may ? LT_OK : lt_fail("it is not %s; remove it, or write somewhere else", kind->name);
}

lt_status lt_file_replace(const char *path, lt_bytes bytes, const lt_product *kind) {
  lt_replacement replacement;
  lt_status status = lt_replacement_start(&replacement, path);
  if (!status) {
    lt_status objection = may_replace(path, bytes, kind);
    fwrite(bytes.at, 1, bytes.size, replacement.stream);
    status = lt_replacement_finish(&replacement, objection);
  }
  return status ? lt_status_wrap(status, "cannot write '%s'", path) : LT_OK;
}

int lt_file_move_off_standard(int descriptor) {
  if (descriptor < 0 || descriptor > STDERR_FILENO) return descriptor;
  int moved = fcntl(descriptor, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
  close(descriptor);
  return moved;
}

lt_status lt_file_make_unnamed(const char *label, lt_bytes bytes, lt_unnamed_file *file) {
  // Not getpid, which differs where /proc belongs to another PID namespace.
  char process[16] = "";
  if (readlink("/proc/self", process, sizeof process - 1) < 0)
    return lt_fail("/proc is not mounted");
  int descriptor = lt_file_move_off_standard(memfd_create(label, MFD_CLOEXEC | MFD_ALLOW_SEALING));
  if (descriptor < 0) return system_failure();
  lt_status status = fill(descriptor, bytes);
  // Reading the mapping of a file that has shrunk would crash.
  if (!status && fcntl(descriptor, F_ADD_SEALS, F_SEAL_SHRINK) != 0) status = system_failure();
  if (status) {
    close(descriptor);
    return status;
  }
  file->descriptor = descriptor;
  snprintf(file->path, sizeof file->path, "/proc/%s/fd/%d", process, descriptor);
  return LT_OK;
}
