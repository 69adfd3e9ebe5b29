#include "allocation_name.h"

#include <ctype.h>
#include <stdio.h>

enum { LONGEST_NAME = 100 };

static bool is_in_name(char letter) {
  return isalnum((unsigned char)letter) || letter == '_' || letter == '.' || letter == '%';
}

// "NAME = CAST omp_target_alloc(", with no other allocation on the line.
static bool read_name(lt_bytes line, char name[LONGEST_NAME]) {
  static const char routine[] = "omp_target_alloc";
  const char *begin = (const char *)line.at, *end = begin + line.size;
  const char *call = line.size ? memmem(begin, line.size, routine, strlen(routine)) : NULL;
  if (!call || memmem(call + 1, (size_t)(end - call - 1), routine, strlen(routine))) return false;
  const char *last = call;
  while (last > begin && !strchr("=;,", last[-1])) last--;
  if (last == begin || *--last != '=') return false;
  while (last > begin && last[-1] == ' ') last--;
  const char *first = last;
  while (first > begin && is_in_name(first[-1])) first--;
  if (first == last || last - first >= LONGEST_NAME) return false;
  snprintf(name, LONGEST_NAME, "%.*s", (int)(last - first), first);
  return true;
}

static lt_place allocation_of(const lt_findings *findings, const lt_finding *finding) {
  if (strcmp(finding->kind->name, "leak") == 0) return finding->message.place;
  for (size_t i = 0; i < finding->note_count; i++) {
    const lt_remark *note = lt_findings_note(findings, finding, i);
    if (strstr(note->text, " was allocated here")) return note->place;
  }
  return (lt_place){0};
}

lt_status lt_findings_name_allocations(lt_findings *findings) {
  LT_FOR_EACH(lt_finding, finding, findings->list) {
    char name[LONGEST_NAME];
    lt_place place = *finding->variable ? (lt_place){0} : allocation_of(findings, finding);
    if (!place.line || !read_name(lt_sources_line(place), name)) continue;
    finding->variable = lt_table_keep(&findings->texts, name);
    if (!finding->variable) return lt_out_of_memory();
  }
  return LT_OK;
}
