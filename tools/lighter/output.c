#include "output.h"

#include "file.h"
#include "image/elf.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

static lt_status cannot_write(const lt_output *output) {
  return lt_fail("cannot write '%s': %s", output->path, strerror(errno));
}

static bool are_same(const struct stat *one, const struct stat *other) {
  return one->st_dev == other->st_dev && one->st_ino == other->st_ino;
}

bool lt_output_is_same_file(const char *path, const char *other) {
  struct stat first, second;
  return path && other && stat(path, &first) == 0 && stat(other, &second) == 0 &&
         S_ISREG(first.st_mode) && are_same(&first, &second);
}

bool lt_output_is_stream(const char *path) {
  struct stat status;
  return strcmp(path, "-") == 0 || (stat(path, &status) == 0 && !S_ISREG(status.st_mode)) ||
         lt_output_is_same_file(path, "/dev/stdout") || lt_output_is_same_file(path, "/dev/stderr");
}

char *lt_output_tag_path(const char *path, const char *tag) {
  const char *name = path + lt_path_folder_length(path), *dot = strrchr(name, '.');
  const char *extension = dot && dot != name ? dot : name + strlen(name);
  char *tagged;
  return asprintf(&tagged, "%.*s%s%s", (int)(extension - path), path, tag, extension) < 0 ? NULL
                                                                                          : tagged;
}

// Opening such a file anew would write over the program's own output. -1 for any other file.
static int standard_descriptor_of(const char *path) {
  struct stat named, standard;
  if (strcmp(path, "-") == 0) return STDOUT_FILENO;
  if (stat(path, &named) != 0) return -1;
  for (int descriptor = STDOUT_FILENO; descriptor <= STDERR_FILENO; descriptor++)
    if (fstat(descriptor, &standard) == 0 && are_same(&named, &standard)) return descriptor;
  return -1;
}

// The option's value is easily forgotten, and the program is then next in line.
static bool is_program(const char *path) {
  lt_mapped_file file;
  lt_status status = lt_file_map(path, &file);
  lt_status_free(status);
  if (status) return false;
  bool is = lt_bytes_start_with(file.bytes, ELFMAG) || lt_bytes_start_with(file.bytes, "#!");
  lt_file_unmap(&file);
  return is;
}

static int open_empty(const char *path) {
  return lt_file_move_off_standard(
      open(path, O_WRONLY | O_CREAT | O_TRUNC | O_NOCTTY | O_CLOEXEC, 0666));
}

static lt_status adopt(lt_output *output, int descriptor) {
  if (descriptor < 0) return cannot_write(output);
  if ((output->stream = fdopen(descriptor, "w"))) return LT_OK;
  lt_status failure = cannot_write(output);
  close(descriptor);
  return failure;
}

lt_status lt_output_reserve(lt_output *output) {
  if (!output->path) return LT_OK;
  int standard = standard_descriptor_of(output->path);
  if (standard >= 0) return adopt(output, fcntl(standard, F_DUPFD_CLOEXEC, STDERR_FILENO + 1));
  if (is_program(output->path))
    return lt_fail("'%s' is a program; name another file for the report", output->path);
  struct stat status;
  int descriptor = open_empty(output->path);
  if (descriptor < 0 || fstat(descriptor, &status) != 0 || !S_ISREG(status.st_mode))
    return adopt(output, descriptor);
  // It is opened again later, because the program may remove it or write to it.
  close(descriptor);
  return LT_OK;
}

lt_status lt_output_start(lt_output *output) {
  return output->stream ? LT_OK : adopt(output, open_empty(output->path));
}

lt_status lt_output_finish(lt_output *output) {
  bool has_failed = ferror(output->stream);
  has_failed |= fclose(output->stream) != 0;
  output->stream = NULL;
  return has_failed ? cannot_write(output) : LT_OK;
}
