#include "backend/cpu/profilers.h"

#include "base/sanitizers.h"
#include "base/settings.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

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

bool lt_cpu_place_image_file(lt_image_file_place *place) {
  place->is_kept = lt_setting_value(LT_SETTING_KEEP_IMAGES) || is_sampled_by_perf();
  if (place->is_kept) return make_kept_folder(place->folder);
  const char *temporary = secure_getenv("TMPDIR");
  return lt_runs_under_valgrind() &&
         snprintf(place->folder, PATH_MAX, "%s", temporary ? temporary : P_tmpdir) < PATH_MAX;
}
