#include "allocation_line.h"

#include <ctype.h>
#include <stdio.h>

static bool is_in_name(char letter) {
  return isalnum((unsigned char)letter) || letter == '_' || letter == '.' || letter == '%';
}

bool lt_allocation_read_name(lt_bytes line, char name[LT_LONGEST_ALLOCATION_NAME]) {
  const char *begin = (const char *)line.at, *end = begin + line.size, *routine = "acc_malloc";
  if (line.size && !memmem(begin, line.size, routine, strlen(routine)))
    routine = "omp_target_alloc";
  const char *call = line.size ? memmem(begin, line.size, routine, strlen(routine)) : NULL;
  if (!call || memmem(call + 1, (size_t)(end - call - 1), routine, strlen(routine))) return false;
  const char *last = call;
  while (last > begin && !strchr("=;,", last[-1])) last--;
  if (last == begin || *--last != '=') return false;
  while (last > begin && last[-1] == ' ') last--;
  const char *first = last;
  while (first > begin && is_in_name(first[-1])) first--;
  if (first == last || last - first >= LT_LONGEST_ALLOCATION_NAME) return false;
  snprintf(name, LT_LONGEST_ALLOCATION_NAME, "%.*s", (int)(last - first), first);
  return true;
}
