// How much of the run the checker saw.
#ifndef LIGHTER_TOOLS_CHECK_COVERAGE_H
#define LIGHTER_TOOLS_CHECK_COVERAGE_H

#include "../source/locator.h"
#include "check/record.h"

// A target region that ran where the checker could not see it.
typedef struct {
  lt_unchecked_cause cause;
  const char *program, *file;
  lt_source_place place;
} lt_unchecked_region;

// Starts zeroed. It points into the journal and the locator.
typedef struct {
  bool kernel_ran, has_refused_child;
  size_t unfinished; // processes that opened a device and did not run their exit handlers
  LT_VECTOR(lt_unchecked_region) regions;
  lt_dictionary processes, known_regions;
} lt_coverage;

// Takes any record that is not about findings, and marks the journal if it makes no sense.
LT_MUST_USE lt_status lt_coverage_add(lt_coverage *coverage, const lt_record *record,
                                      lt_journal *journal);

// Gives the regions their places.
LT_MUST_USE lt_status lt_coverage_locate(lt_coverage *coverage, lt_sources *sources);

void lt_coverage_free(lt_coverage *coverage);

// One word for scripts, and a sentence for people.
const char *lt_unchecked_cause_name(lt_unchecked_cause cause);
lt_label lt_unchecked_describe(const lt_unchecked_region *region);

#endif
