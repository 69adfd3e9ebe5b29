#include "recording.h"

#include "record/stream.h"
#include "source/kernel_name.h"
#include "terminal.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

long lt_recording_number_in(const char *name, const char *prefix) {
  enum { MOST_DIGITS = 9 };
  if (strncmp(name, prefix, strlen(prefix)) != 0) return -1;
  const char *digits = name + strlen(prefix);
  size_t count = strspn(digits, "0123456789");
  bool is_plain = count && count <= MOST_DIGITS && !digits[count] && (*digits != '0' || count == 1);
  return is_plain ? strtol(digits, NULL, 10) : -1;
}

static int by_value(const void *left, const void *right) {
  return (int)(*(const long *)left - *(const long *)right);
}

lt_status lt_recording_list(const char *folder, const char *prefix, lt_recording_numbers *numbers) {
  DIR *entries = opendir(folder);
  if (!entries) return lt_fail("cannot read '%s': %s", folder, strerror(errno));
  bool has_room = true;
  for (const struct dirent *entry; has_room && (entry = readdir(entries));) {
    long number = lt_recording_number_in(entry->d_name, prefix);
    has_room = LT_VECTOR_RESERVE(*numbers, 1);
    if (has_room && number >= 0) LT_VECTOR_NEXT(*numbers) = number;
  }
  closedir(entries);
  if (numbers->count) qsort(numbers->at, numbers->count, sizeof *numbers->at, by_value);
  return has_room ? LT_OK : lt_out_of_memory();
}

lt_status lt_recording_refuse(const char *path, lt_status cause) {
  return lt_status_wrap(cause, "cannot use '%s'", path);
}

static lt_status read_table(lt_launch_file *file) {
  struct stat facts;
  lt_recording_header header;
  unsigned char start[sizeof header];
  if (file->descriptor < 0 || fstat(file->descriptor, &facts) != 0)
    return lt_fail("%s", strerror(errno));
  if (!S_ISREG(facts.st_mode)) return lt_fail("it is not a regular file");
  size_t size = LT_MIN((size_t)facts.st_size, sizeof start);
  LT_TRY(lt_stream_read(file->descriptor, 0, start, size));
  LT_TRY(lt_recording_read_header((lt_bytes){start, size}, (uint64_t)facts.st_size, &header));
  if (!(file->table = malloc(header.table.size))) return lt_out_of_memory();
  LT_TRY(lt_stream_read(file->descriptor, header.table.offset, file->table, header.table.size));
  if (XXH3_64bits(file->table, header.table.size) != header.table.checksum)
    return lt_fail("it is altered: the checksum of its table does not match");
  return lt_recording_read_table((lt_bytes){file->table, header.table.size}, &header, &file->is);
}

lt_status lt_launch_file_open(const char *path, lt_launch_file *file) {
  *file = (lt_launch_file){.descriptor = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC)};
  lt_status status = read_table(file);
  snprintf(file->path, sizeof file->path, "%s", path);
  if (!status) return LT_OK;
  lt_launch_file_close(file);
  return lt_recording_refuse(path, status);
}

void lt_launch_file_close(lt_launch_file *file) {
  if (file->descriptor >= 0) close(file->descriptor);
  free(file->table);
  file->descriptor = -1;
  file->table = NULL;
}

lt_label lt_recording_name_kernel(const char *symbol, const char *position) {
  lt_label label;
  char *described = lt_kernel_describe(symbol);
  char *line = described && *position ? strstr(described, ", line ") : NULL;
  if (line) *line = '\0';
  snprintf(label.text, sizeof label.text, *position ? "%.200s (%.100s)" : "%.300s%.1s",
           described ? described : symbol, basename(position));
  free(described);
  return label;
}

void lt_recording_list_kernel(FILE *out, const char *symbol, const char *position) {
  fputs("  ", out);
  lt_terminal_print(out, symbol);
  if (*position) fputs("  ", out);
  lt_terminal_print(out, position);
  fputc('\n', out);
}
