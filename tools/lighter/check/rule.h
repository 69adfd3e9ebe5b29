// One line of a suppressions file.
#ifndef LIGHTER_TOOLS_CHECK_RULE_H
#define LIGHTER_TOOLS_CHECK_RULE_H

#include "findings.h"

typedef struct {
  uint32_t kinds;              // a bit for each; none for a line that has no rule
  const char *file, *variable; // patterns
  uint64_t line;               // 0 for any
  const char *source;          // the text of the line; null for any
} lt_rule;

// Cuts up the text, into which the rule then points.
LT_MUST_USE lt_status lt_rule_parse(char *text, lt_rule *rule);

bool lt_rule_matches(const lt_rule *rule, const lt_finding *finding);

// The rule for a finding wherever its line moves within its file, from malloc.
char *lt_rule_spell(const lt_finding *finding);

#endif
