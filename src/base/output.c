#include "base/output.h"

#include "base/parse.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

// The ends of a file. Both count, since a log may well start with a report.
typedef struct {
  char head[512], tail[256];
  off_t size;
} excerpt;

// Every release's reports must stay known.
static bool is_report(const excerpt *file) {
  static const struct {
    const char *start, *in_head, *in_tail, *end;
  } forms[] = {
      {"{\n  \"version\": ", ",\n  \"findings\": [", "\n  \"exit_status\": ", "\n}\n"},
      {"{\n  \"$schema\": ", "{\"driver\": {\"name\": \"Lighter\"", "", "\n  }]\n}\n"},
      {"{\"version\": ", ", \"program\": ", "", "]}\n"},
      {"{\"version\": ", ", \"program\": ", "\"gpu_link\": ", "}}\n"},
      {"{\"traceEvents\": [", "", "{\"producer\": \"Lighter ", "}}\n"},
      {"<!DOCTYPE html>", "<title>lighter profile</title>", "", "</script>\n"},
      {"# Suppressions for lighter check, ", "", "", "\n# End of the baseline.\n"},
  };
  size_t length = strlen(file->tail);
  for (size_t i = 0; i < LT_COUNT_OF(forms); i++)
    if (strstr(file->head, forms[i].start) == file->head && strstr(file->head, forms[i].in_head) &&
        strstr(file->tail, forms[i].in_tail) && length >= strlen(forms[i].end) &&
        strcmp(file->tail + length - strlen(forms[i].end), forms[i].end) == 0)
      return true;
  return false;
}

static lt_status system_failure(void) { return lt_fail("%s", strerror(errno)); }

static lt_status naming(const char *path, lt_status status) {
  return status ? lt_status_wrap(status, "cannot write '%.400s'", path) : LT_OK;
}

// The size is the open file's, since another run may replace the report at any moment.
static bool read_ends(int descriptor, excerpt *file) {
  struct stat status;
  if (fstat(descriptor, &status) != 0) return false;
  file->size = status.st_size;
  off_t tail = LT_MAX(file->size - (off_t)sizeof file->tail + 1, 0);
  return pread(descriptor, file->head, sizeof file->head - 1, 0) >= 0 &&
         pread(descriptor, file->tail, sizeof file->tail - 1, tail) >= 0;
}

// Opened for writing too, so that a file which the user has protected is refused.
static lt_status read_excerpt(const char *path, excerpt *file) {
  int descriptor = open(path, O_RDWR | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
  if (descriptor < 0) return system_failure();
  lt_status status = read_ends(descriptor, file) ? LT_OK : system_failure();
  close(descriptor);
  return status;
}

static lt_status may_replace(const char *path) {
  struct stat status;
  excerpt file = {"", "", 0};
  if (stat(path, &status) != 0) return errno == ENOENT ? LT_OK : system_failure();
  if (S_ISDIR(status.st_mode)) return lt_fail("%s", strerror(EISDIR));
  if (!S_ISREG(status.st_mode)) return lt_fail("it is not a regular file");
  LT_TRY(read_excerpt(path, &file));
  if (!file.size) return LT_OK;
  // The option's value is easily forgotten, and the program is then next in line.
  if (strncmp(file.head, ELFMAG, SELFMAG) == 0 || strncmp(file.head, "#!", 2) == 0)
    return lt_fail("it is a program; name another file for the report");
  return is_report(&file) ? LT_OK
                          : lt_fail("it is not an earlier report of Lighter's; name another file, "
                                    "or remove this one");
}

// The name that a write would reach, even through a link to nothing.
static lt_status follow_links(const char *path, char target[PATH_MAX]) {
  enum { MOST_LINKS = 40 };
  char link[PATH_MAX];
  if (snprintf(target, PATH_MAX, "%s", path) >= PATH_MAX)
    return lt_fail("%s", strerror(ENAMETOOLONG));
  for (int links = 0; links < MOST_LINKS; links++) {
    ssize_t length = readlink(target, link, sizeof link);
    if (length < 0) return errno == EINVAL || errno == ENOENT ? LT_OK : system_failure();
    size_t kept = *link == '/' ? 0 : lt_path_folder_length(target);
    if (kept + (size_t)length >= PATH_MAX) return lt_fail("%s", strerror(ENAMETOOLONG));
    memcpy(target + kept, link, (size_t)length);
    target[kept + (size_t)length] = '\0';
  }
  return lt_fail("%s", strerror(ELOOP));
}

static lt_status start_file(const char *path, lt_replacement *replacement) {
  char target[PATH_MAX];
  LT_TRY(may_replace(path));
  LT_TRY(follow_links(path, target));
  return lt_replacement_start(replacement, target);
}

static bool are_same(const struct stat *one, const struct stat *other) {
  return one->st_dev == other->st_dev && one->st_ino == other->st_ino;
}

// Returns the file's name within the folder, or null.
static const char *find_folder(const char *path, char target[PATH_MAX], struct stat *folder) {
  lt_status status = follow_links(path, target);
  lt_status_free(status);
  if (status) return NULL;
  char *slash = strrchr(target, '/');
  if (slash) *slash = '\0';
  if (stat(!slash ? "." : *target ? target : "/", folder) != 0) return NULL;
  return slash ? slash + 1 : target;
}

bool lt_output_is_same_file(const char *path, const char *other) {
  char targets[2][PATH_MAX];
  struct stat first, second;
  if (!path || !other || lt_output_is_stream(path) || lt_output_is_stream(other)) return false;
  const char *name = find_folder(path, targets[0], &first);
  const char *other_name = find_folder(other, targets[1], &second);
  return name && other_name && strcmp(name, other_name) == 0 && are_same(&first, &second);
}

// Replacing such a file would take it from whoever else writes to it. -1 for any other.
static int descriptor_of(const char *path) {
  static const char *const folders[] = {"/dev/fd/", "/proc/self/fd/"};
  if (strcmp(path, "-") == 0 || strcmp(path, "/dev/stdout") == 0) return STDOUT_FILENO;
  if (strcmp(path, "/dev/stderr") == 0) return STDERR_FILENO;
  for (size_t i = 0; i < LT_COUNT_OF(folders); i++) {
    uint64_t number;
    if (strstr(path, folders[i]) == path && lt_parse_count(path + strlen(folders[i]), &number) &&
        number <= INT_MAX)
      return (int)number;
  }
  struct stat named, standard;
  if (stat(path, &named) != 0 || !S_ISREG(named.st_mode)) return -1;
  for (int descriptor = STDOUT_FILENO; descriptor <= STDERR_FILENO; descriptor++)
    if (fstat(descriptor, &standard) == 0 && are_same(&named, &standard)) return descriptor;
  return -1;
}

// A disk is no stream.
bool lt_output_is_stream(const char *path) {
  struct stat status;
  return descriptor_of(path) >= 0 ||
         (stat(path, &status) == 0 && (S_ISFIFO(status.st_mode) || S_ISCHR(status.st_mode)));
}

// Under a number of its own, which is not that of a closed standard descriptor.
static lt_status open_stream(lt_output *output) {
  int given = descriptor_of(output->path);
  int opened = given >= 0 ? given : open(output->path, O_WRONLY | O_NOCTTY | O_CLOEXEC);
  int own = opened < 0 ? -1 : fcntl(opened, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
  if (own >= 0) output->stream = fdopen(own, "w");
  lt_status status = output->stream    ? LT_OK
                     : errno == EINVAL ? lt_fail("it is not open for writing")
                                       : system_failure();
  if (opened != given && opened >= 0) close(opened);
  if (status && own >= 0) close(own);
  return status;
}

lt_status lt_output_vet(const char *path) {
  lt_replacement trial;
  if (lt_output_is_stream(path)) return LT_OK;
  LT_TRY(naming(path, start_file(path, &trial)));
  lt_replacement_cancel(&trial);
  return LT_OK;
}

lt_status lt_output_reserve(lt_output *output) {
  if (!output->path) return LT_OK;
  return lt_output_is_stream(output->path) ? naming(output->path, open_stream(output))
                                           : lt_output_vet(output->path);
}

// A file is vetted again, because the program may have written to it.
lt_status lt_output_start(lt_output *output) {
  if (output->stream) return LT_OK;
  if (lt_output_is_stream(output->path)) return naming(output->path, open_stream(output));
  LT_TRY(naming(output->path, start_file(output->path, &output->replacement)));
  output->stream = output->replacement.stream;
  return LT_OK;
}

static lt_status close_stream(FILE *stream, lt_status failure) {
  bool is_cut = ferror(stream);
  is_cut |= fclose(stream) != 0;
  return is_cut && !failure ? system_failure() : failure;
}

lt_status lt_output_finish(lt_output *output, lt_status failure) {
  lt_status status = output->replacement.stream
                         ? lt_replacement_finish(&output->replacement, failure)
                         : close_stream(output->stream, failure);
  *output = (lt_output){.path = output->path};
  return naming(output->path, status);
}

char *lt_output_tag_path(const char *path, const char *tag) {
  const char *name = path + lt_path_folder_length(path), *dot = strrchr(name, '.');
  const char *extension = dot && dot != name ? dot : name + strlen(name);
  size_t size = strlen(path) + strlen(tag) + 1;
  char *tagged = malloc(size);
  if (tagged) snprintf(tagged, size, "%.*s%s%s", (int)(extension - path), path, tag, extension);
  return tagged;
}
