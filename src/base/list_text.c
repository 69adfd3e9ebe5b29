#include "base/list_text.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static bool has(const lt_list_text *list, const char *name) {
  size_t length = strlen(name), gap = strlen(list->separator);
  for (const char *item = list->text;;) {
    const char *end = strstr(item, list->separator);
    if ((end ? (size_t)(end - item) : strlen(item)) == length && strncmp(item, name, length) == 0)
      return true;
    if (!end) return false;
    item = end + gap;
  }
}

void lt_list_add(lt_list_text *list, const char *format, ...) {
  char name[128];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(name, sizeof name, format, arguments);
  va_end(arguments);
  if (list->is_full || has(list, name)) return;
  size_t length = strlen(list->text), room = sizeof list->text - length;
  list->is_full = strlen(name) + 2 * strlen(list->separator) + sizeof "..." > room;
  snprintf(list->text + length, room, "%s%s", length ? list->separator : "",
           list->is_full ? "..." : name);
}
