// Files of rules that silence known findings.
#ifndef LIGHTER_TOOLS_CHECK_SUPPRESSIONS_H
#define LIGHTER_TOOLS_CHECK_SUPPRESSIONS_H

#include "rule.h"

typedef struct {
  lt_rule rule;
  const char *path;
  size_t line;
  bool was_used;
} lt_suppression;

// Starts zeroed.
typedef struct {
  LT_VECTOR(lt_suppression) list;
  LT_VECTOR(char *) texts;
} lt_suppressions;

// Adds the rules of a file, which may be a pipe. The path must stay.
LT_MUST_USE lt_status lt_suppressions_read(lt_suppressions *suppressions, const char *path);

// Marks the findings that a rule matches.
void lt_suppressions_apply(lt_suppressions *suppressions, lt_findings *findings);

// Writes a file that silences all of them, after the merge and before the fold.
LT_MUST_USE lt_status lt_suppressions_write(FILE *out, const lt_findings *findings);

void lt_suppressions_free(lt_suppressions *suppressions);

#endif
