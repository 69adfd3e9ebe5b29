// The kinds of finding, by their public names.
#ifndef LIGHTER_TOOLS_CHECK_KINDS_H
#define LIGHTER_TOOLS_CHECK_KINDS_H

#include "check/record.h"

typedef struct {
  const char *name, *summary;
  bool is_error;
} lt_kind;

extern const lt_kind lt_kinds[LT_FINDING_KIND_COUNT];

// Null if there is none.
const lt_kind *lt_kind_named(const char *name);

// The kind that a wrong name in lower case was most likely meant to be.
const lt_kind *lt_kind_nearest(const char *name);

static inline const char *lt_kind_severity(const lt_kind *kind) {
  return kind->is_error ? "error" : "warning";
}

#endif
