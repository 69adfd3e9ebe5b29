// What the checker found, read from the journal and merged by site.
#ifndef LIGHTER_TOOLS_CHECK_FINDINGS_H
#define LIGHTER_TOOLS_CHECK_FINDINGS_H

#include "coverage.h"
#include "kinds.h"

typedef struct {
  const char *text;
  lt_source_place place;
  const char *given_file; // the record's own, which counts if no frame gives a place
} lt_remark;

// Texts are empty where nothing is known.
typedef struct {
  const lt_kind *kind;
  uint64_t process, count;
  bool has_frames;
  lt_remark message;
  const char *variable, *item, *suggestion, *symbol;
  const char *kernel; // for people; set by the merge
  size_t first_note, note_count;
} lt_finding;

// Starts zeroed. It points into the journal and the locator.
typedef struct {
  LT_VECTOR(lt_finding) list; // in the order of their first records
  LT_VECTOR(lt_remark) notes;
  lt_coverage coverage;
  lt_dictionary texts;
} lt_findings;

// Gives one finding for each subject in the journal. Skips damaged records, and marks the journal.
LT_MUST_USE lt_status lt_findings_read(lt_findings *findings, lt_journal *journal,
                                       lt_locator *locator);

// Leaves the first finding of each site, with the count of them all.
LT_MUST_USE lt_status lt_findings_merge(lt_findings *findings);

void lt_findings_free(lt_findings *findings);

static inline const lt_remark *lt_findings_note(const lt_findings *findings,
                                                const lt_finding *finding, size_t index) {
  return &findings->notes.at[finding->first_note + index];
}

#endif
