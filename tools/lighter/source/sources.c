#include "sources.h"

#include <limits.h>
#include <stdio.h>
#include <unistd.h>

enum { PATH_SIZE = 2 * PATH_MAX };

static bool starts_with(const char *text, const char *start) {
  return strncmp(text, start, strlen(start)) == 0;
}

// Takes out "." and "NAME/.." without looking at the file system.
static void simplify(char *path) {
  char *first = path + (*path == '/'), *end = first, *fixed = first;
  for (const char *next = first; *(next += strspn(next, "/"));) {
    size_t length = strcspn(next, "/");
    bool goes_up = length == 2 && starts_with(next, "..");
    if (goes_up && end > fixed) {
      while (end > fixed && *--end != '/') continue;
    } else if (goes_up ? first == path : length != 1 || *next != '.') {
      // NOLINTNEXTLINE(clang-analyzer-security.ArrayBound): `end` never passes `next`
      if (end > first) *end++ = '/';
      memmove(end, next, length);
      end += length;
      if (goes_up) fixed = end;
    }
    next += length;
  }
  *end = '\0';
}

static void copy_simplified(const char *path, char simple[PATH_SIZE]) {
  snprintf(simple, PATH_SIZE, "%s", path);
  simplify(simple);
}

bool lt_sources_is_system(const char *path) {
  static const char *const roots[] = {
      "/usr/include/", "/usr/local/include/", "/usr/lib/", "/usr/lib64/", "/lib/", "/lib64/"};
  static const char *const parts[] = {
      "/include/c++/",     "/lib/clang/",           "/lib64/clang/",
      "/lib/gcc/",         "/sysroot/usr/include/", "/sysdeps/x86_64/",
      "/sysdeps/aarch64/", "compiler-rt/lib/",      "flang-rt/lib/"};
  char simple[PATH_SIZE];
  copy_simplified(path, simple);
  for (size_t i = 0; i < LT_COUNT_OF(roots); i++)
    if (starts_with(simple, roots[i])) return true;
  for (size_t i = 0; i < LT_COUNT_OF(parts); i++)
    if (strstr(simple, parts[i])) return true;
  return false;
}

static lt_status learn_folder(lt_sources *sources) {
  char folder[PATH_MAX];
  if (sources->folder) return LT_OK;
  if (!getcwd(folder, sizeof folder) || strcmp(folder, "/") == 0) *folder = '\0';
  if (asprintf(&sources->folder, "%s/", folder) >= 0) return LT_OK;
  sources->folder = NULL;
  return lt_out_of_memory();
}

// Follows links to folders, as compilers record the shell's idea of the current one. A file that
// is itself a link keeps its name.
static void identify(const lt_sources *sources, const char *path, char identity[PATH_SIZE]) {
  char folder[PATH_SIZE], real[PATH_MAX];
  size_t length = lt_path_folder_length(path);
  snprintf(folder, sizeof folder, "%s%.*s", *path == '/' ? "" : sources->folder,
           (int)LT_MIN(length, PATH_MAX), path);
  if (snprintf(identity, PATH_SIZE, "%s/%s", realpath(folder, real) ? real : folder,
               path + length) > 0)
    simplify(identity);
}

// Null if it does not start with the current folder. All paths start with the root.
static const char *within_folder(const lt_sources *sources, const char *path) {
  bool is_within = sources->folder[1] && starts_with(path, sources->folder);
  return is_within ? path + strlen(sources->folder) : NULL;
}

static lt_status name_file(lt_sources *sources, lt_code_file *file, const char *path) {
  char simple[PATH_SIZE];
  const char *inside = within_folder(sources, file->absolute),
             *given = within_folder(sources, path);
  copy_simplified(inside ? inside : given ? given + strspn(given, "/") : path, simple);
  // Beyond a link to a folder, ".." leads elsewhere than it seems to.
  bool is_lost = access(simple, F_OK) != 0 && access(file->absolute, F_OK) == 0;
  const char *name = lt_dictionary_keep(&sources->texts, is_lost ? file->absolute : simple);
  if (!name) return lt_out_of_memory();
  if (!file->shown || (*file->shown == '/' && *name != '/')) file->shown = name;
  return LT_OK;
}

static lt_status add(lt_sources *sources, const char *path, lt_code_file **file) {
  char identity[PATH_SIZE];
  LT_TRY(learn_folder(sources));
  identify(sources, path, identity);
  const char *absolute = lt_dictionary_keep(&sources->texts, identity);
  lt_code_file *found =
      lt_dictionary_at(&sources->by_identity, identity, strlen(identity), sizeof *found);
  if (!absolute || !found || !LT_VECTOR_RESERVE(sources->files, 1)) return lt_out_of_memory();
  if (!found->absolute) LT_VECTOR_NEXT(sources->files) = found;
  found->absolute = absolute;
  LT_TRY(name_file(sources, found, path));
  *file = found;
  return LT_OK;
}

// The one file of the frames whose path ends as this relative one does, or null.
static lt_code_file *find_by_end(const lt_sources *sources, const char *path) {
  char simple[PATH_SIZE];
  copy_simplified(path, simple);
  const char *end = simple;
  while (starts_with(end, "../")) end += strlen("../");
  lt_code_file *found = NULL;
  LT_FOR_EACH(lt_code_file *, file, sources->files) {
    size_t length = strlen((*file)->absolute);
    if (!(*file)->is_in_frames || length <= strlen(end)) continue;
    const char *tail = (*file)->absolute + length - strlen(end);
    if (tail[-1] != '/' || strcmp(tail, end) != 0) continue;
    if (found) return NULL;
    found = *file;
  }
  return found;
}

static lt_status look_up(lt_sources *sources, const char *path, bool is_from_frame,
                         lt_code_file **file) {
  lt_code_file **known =
      (lt_code_file **)lt_dictionary_at(&sources->by_spelling, path, strlen(path), sizeof(void *));
  if (!known) return lt_out_of_memory();
  if (!*known && !is_from_frame && *path != '/' && access(path, F_OK) != 0)
    *known = find_by_end(sources, path);
  if (!*known) LT_TRY(add(sources, path, known));
  (*known)->is_in_frames |= is_from_frame;
  *file = *known;
  return LT_OK;
}

lt_status lt_sources_add_from_frame(lt_sources *sources, const char *path, lt_code_file **file) {
  return look_up(sources, path, true, file);
}

lt_status lt_sources_add_as_given(lt_sources *sources, const char *path, lt_code_file **file) {
  return look_up(sources, path, false, file);
}

lt_bytes lt_sources_line(lt_source_place place) {
  lt_code_file *file = place.file;
  if (!file || !place.line) return (lt_bytes){0};
  if (!file->was_read) lt_status_free(lt_file_map(file->absolute, &file->contents));
  file->was_read = true;
  lt_bytes text = file->contents.bytes;
  // A line ends where the next one starts.
  while (file->line_starts.count <= place.line) {
    size_t count = file->line_starts.count, last = count ? file->line_starts.at[count - 1] : 0;
    if (last == text.size || !LT_VECTOR_RESERVE(file->line_starts, 1)) return (lt_bytes){0};
    size_t next = text.size - lt_bytes_after(lt_bytes_from(text, last), "\n").size;
    LT_VECTOR_NEXT(file->line_starts) = count ? next : 0;
  }
  size_t start = file->line_starts.at[place.line - 1], end = file->line_starts.at[place.line];
  while (end > start && (text.at[end - 1] == '\n' || text.at[end - 1] == '\r')) end--;
  return lt_bytes_part(text, start, end - start);
}

void lt_sources_free(lt_sources *sources) {
  LT_FOR_EACH(lt_code_file *, file, sources->files) {
    lt_file_unmap(&(*file)->contents);
    LT_VECTOR_FREE((*file)->line_starts);
  }
  LT_VECTOR_FREE(sources->files);
  lt_dictionary_free(&sources->texts);
  lt_dictionary_free(&sources->by_identity);
  lt_dictionary_free(&sources->by_spelling);
  free(sources->folder);
}
