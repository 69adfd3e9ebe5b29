#include "kinds.h"

#include <string.h>

#define KIND(identifier, name, is_error, summary) {name, summary, is_error},
const lt_kind lt_kinds[LT_FINDING_KIND_COUNT] = {LT_FINDING_KINDS(KIND)};

const lt_kind *lt_kind_named(const char *name) {
  for (size_t i = 0; i < LT_FINDING_KIND_COUNT; i++)
    if (strcmp(name, lt_kinds[i].name) == 0) return &lt_kinds[i];
  return NULL;
}

// The fewest edits that turn `typed` into `name`. Adding a letter is cheap, so that the start of a
// long name is nearer to that than to a short one.
static size_t distance(const char *typed, const char *name) {
  enum { ADD = 1, CHANGE = 4, LONGEST = 64 };
  size_t row[LONGEST + 1], length = strnlen(name, LONGEST);
  for (size_t i = 0; i <= length; i++) row[i] = i * ADD;
  for (; *typed; typed++) {
    size_t diagonal = row[0];
    row[0] += CHANGE;
    for (size_t i = 1; i <= length; i++) {
      size_t changed = diagonal + (*typed == name[i - 1] ? 0 : CHANGE);
      diagonal = row[i];
      row[i] = LT_MIN(changed, LT_MIN(row[i] + CHANGE, row[i - 1] + ADD));
    }
  }
  return row[length];
}

const lt_kind *lt_kind_nearest(const char *name) {
  const lt_kind *nearest = lt_kinds;
  for (size_t i = 1; i < LT_FINDING_KIND_COUNT; i++)
    if (distance(name, lt_kinds[i].name) < distance(name, nearest->name)) nearest = &lt_kinds[i];
  return nearest;
}
