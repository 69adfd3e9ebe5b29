// Turning findings into a short list of changes: what each would save, and whether that matters.
#ifndef LIGHTER_TOOLS_PROFILE_GROUPS_H
#define LIGHTER_TOOLS_PROFILE_GROUPS_H

#include "digest.h"

// For a digest that has been made. The link must last as long as that.
LT_MUST_USE lt_status lt_groups_make(lt_digest *digest, const lt_link *link);

// Null after the group's last finding.
static inline const lt_row *lt_groups_next(const lt_digest *digest, const lt_row *finding) {
  return finding->next_in_group ? &digest->findings.at[finding->next_in_group] : NULL;
}

#define LT_FOR_EACH_FINDING(finding, digest, group)                                                \
  for (const lt_row *finding = &(digest)->findings.at[(group)->first]; finding;                    \
       (finding) = lt_groups_next(digest, finding))

#endif
