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
  uint64_t process, id, count;
  lt_cause_record cause;
  int rank; // of the process, or -1
  bool has_frames;
  bool has_debug_info; // some of its frames' files have
  bool is_suppressed;
  lt_remark message;
  const char *variable, *item, *suggestion, *symbol;
  size_t first_note, note_count;

  // Set by the merge.
  const char *kernel;   // for people
  size_t leader;        // the position, from 1, of the finding that this one follows from; or 0
  LT_VECTOR(int) ranks; // ascending
  LT_VECTOR(const char *) more_variables;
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

// Leaves the first finding of each site, with the count and the ranks of them all, and its leader.
LT_MUST_USE lt_status lt_findings_merge(lt_findings *findings);

// Leaves one finding for each mistake, with the others as its notes. Removes the suppressed ones,
// and counts them.
LT_MUST_USE lt_status lt_findings_fold(lt_findings *findings, size_t *suppressed);

// "rank 2" or "ranks 0-3, 6"; empty outside an MPI job.
lt_label lt_finding_describe_ranks(const lt_finding *finding);

void lt_finding_free(lt_finding *finding);

void lt_findings_free(lt_findings *findings);

static inline const lt_remark *lt_findings_note(const lt_findings *findings,
                                                const lt_finding *finding, size_t index) {
  return &findings->notes.at[finding->first_note + index];
}

#endif
