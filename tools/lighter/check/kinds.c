#include "kinds.h"

#include "base/nearest.h"

#include <string.h>

#define KIND(identifier, name, is_error, summary) {name, summary, is_error},
const lt_kind lt_kinds[LT_FINDING_KIND_COUNT] = {LT_FINDING_KINDS(KIND)};

const lt_kind *lt_kind_named(const char *name) {
  for (size_t i = 0; i < LT_FINDING_KIND_COUNT; i++)
    if (strcmp(name, lt_kinds[i].name) == 0) return &lt_kinds[i];
  return NULL;
}

const lt_kind *lt_kind_nearest(const char *name) {
  lt_nearest search = {.typed = name, .length = strlen(name)};
  for (size_t i = 0; i < LT_FINDING_KIND_COUNT; i++) lt_nearest_offer(&search, lt_kinds[i].name);
  return lt_kind_named(search.best);
}
