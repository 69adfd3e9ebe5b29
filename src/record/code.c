// The images and libraries that a launch needs once its program has gone.
#include "backend/remote/libraries.h"
#include "base/object.h"
#include "image/shared_object.h"
#include "record/state.h"
#include "record/stream.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

static lt_status map_file(const char *path, lt_bytes *bytes) {
  struct stat file;
  int descriptor = open(path, O_RDONLY | O_CLOEXEC);
  void *start = descriptor >= 0 && fstat(descriptor, &file) == 0
                    ? mmap(NULL, (size_t)file.st_size, PROT_READ, MAP_PRIVATE, descriptor, 0)
                    : MAP_FAILED;
  lt_status status =
      start == MAP_FAILED ? lt_fail("cannot read %s: %s", path, strerror(errno)) : LT_OK;
  if (descriptor >= 0) close(descriptor);
  if (start != MAP_FAILED) *bytes = (lt_bytes){start, (size_t)file.st_size};
  return status;
}

typedef struct {
  lt_tracked_image *image;
  LT_VECTOR(char *) seen;
  bool is_short_of_memory;
} listing;

static bool is_on_any_machine(const char *path) {
  const char *file = basename(path);
  // Those of GCC's Fortran are missing where it is not installed, and differ between its versions.
  if (strncmp(file, "libgfortran", strlen("libgfortran")) == 0 || strstr(file, "libquadmath"))
    return false;
  return lt_is_system_library(file) || strncmp(file, "libomptarget", strlen("libomptarget")) == 0 ||
         strncmp(file, "lighter-", strlen("lighter-")) == 0;
}

static void list_library(const char *path, void *argument) {
  listing *list = argument;
  LT_FOR_EACH(char *, seen, list->seen)
    if (strcmp(*seen, path) == 0) return;
  lt_tracked_library library = {LT_VECTOR_RESERVE(list->seen, 1) ? strdup(path) : NULL,
                                !is_on_any_machine(path)};
  list->is_short_of_memory |= !library.path;
  if (!library.path) return;
  LT_VECTOR_NEXT(list->seen) = library.path;
  lt_bytes bytes = {0};
  lt_elf elf;
  // Saving the file meets the same failure, and reports it.
  lt_status_free(library.is_copied ? map_file(path, &bytes) : LT_OK);
  lt_status damage = bytes.at ? lt_elf_open(bytes.at, bytes.size, &elf) : LT_OK;
  if (bytes.at && !damage) lt_remote_libraries_of(&elf, list_library, list);
  lt_status_free(damage);
  if (bytes.at) munmap((void *)bytes.at, bytes.size);
  library.path = LT_VECTOR_RESERVE(list->image->libraries, 1) ? strdup(path) : NULL;
  list->is_short_of_memory |= !library.path;
  if (library.path) LT_VECTOR_NEXT(list->image->libraries) = library;
}

lt_status lt_code_find_libraries(lt_tracked_image *image) {
  listing list = {.image = image};
  lt_remote_libraries_drop_unused(&image->file.elf);
  lt_remote_libraries_of(&image->file.elf, list_library, &list);
  LT_FOR_EACH(char *, seen, list.seen) free(*seen);
  LT_VECTOR_FREE(list.seen);
  return list.is_short_of_memory ? lt_out_of_memory() : LT_OK;
}

lt_status lt_code_start_file(const char *folder, char path[PATH_MAX], int *descriptor) {
  for (unsigned number = 0;; number++) {
    LT_TRY(lt_folder_path(path, folder, LT_FOLDER_PARTIAL "%u", number));
    int created = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (created >= 0) return *descriptor = created, LT_OK;
    if (errno == EEXIST) continue;
    *path = '\0';
    return lt_fail("cannot write in '%s': %s", folder, strerror(errno));
  }
}

lt_status lt_code_save(const char *folder, lt_bytes bytes, lt_recorded_code *code) {
  char path[PATH_MAX], partial[PATH_MAX];
  int descriptor = -1;
  *code = (lt_recorded_code){bytes.size, XXH3_64bits(bytes.at, bytes.size)};
  LT_TRY(lt_folder_path(path, folder, LT_FOLDER_CODE_FORMAT, code->checksum));
  if (access(path, F_OK) == 0) return LT_OK;
  LT_TRY(lt_code_start_file(folder, partial, &descriptor));
  lt_status status = lt_stream_write(descriptor, 0, bytes.at, bytes.size);
  bool is_closed = close(descriptor) == 0;
  if (!status && (!is_closed || rename(partial, path) != 0))
    status = lt_fail("%s", strerror(errno));
  if (!status) return LT_OK;
  unlink(partial);
  return lt_status_wrap(status, "cannot write '%s'", path);
}

lt_status lt_code_save_file(const char *folder, const char *path, lt_recorded_code *code) {
  lt_bytes bytes = {0};
  LT_TRY(map_file(path, &bytes));
  lt_status status = lt_code_save(folder, bytes, code);
  munmap((void *)bytes.at, bytes.size);
  return status;
}
