#include "record/folder.h"

#include <fnmatch.h>
#include <stdarg.h>
#include <stdio.h>

lt_status lt_folder_path(char path[PATH_MAX], const char *folder, const char *format, ...) {
  char name[NAME_MAX + 1];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(name, sizeof name, format, arguments);
  va_end(arguments);
  if (snprintf(path, PATH_MAX, "%s/%s", folder, name) < PATH_MAX) return LT_OK;
  return lt_fail("the path '%.80s...' is too long", folder);
}

bool lt_folder_is_match(const char *pattern, const char *symbol, const char *position) {
  char open[PATH_MAX];
  if (!pattern) return true;
  snprintf(open, sizeof open, "*%s*", pattern);
  if (fnmatch(open, symbol, 0) == 0) return true;
  snprintf(open, sizeof open, "*%s", pattern);
  return fnmatch(open, position, 0) == 0;
}
