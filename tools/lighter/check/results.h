// The outcome of a check, and its three forms.
#ifndef LIGHTER_TOOLS_CHECK_RESULTS_H
#define LIGHTER_TOOLS_CHECK_RESULTS_H

#include "../json_writer.h"
#include "../launch.h"
#include "suppressions.h"

typedef struct {
  lt_findings findings; // without the suppressed ones
  lt_suppressions suppressions;
  size_t errors, warnings, suppressed;
  const char *symbolizer_trouble; // or null
  lt_ending ending;
  bool is_strict, has_lost_records;
} lt_results;

typedef enum { LT_CHECKED_ALL, LT_CHECKED_PART, LT_CHECKED_NOTHING } lt_checked;

#define LT_NOTHING_WAS_CHECKED "no kernel ran on a checked device, so nothing was checked"
#define LT_RECORDS_WERE_LOST "some of the program's records were lost"

// Of the target regions that ran.
lt_checked lt_results_checked(const lt_results *results);

// Whether the region makes the check a partial one.
bool lt_results_counts_region(const lt_results *results, const lt_unchecked_region *region);

// Whether the program, and each process of it that used a device, came to a normal end.
bool lt_results_has_finished(const lt_results *results);

// Whether the checker ended the program, lest it wait for ever for a forked child.
bool lt_results_was_ended_for_child(const lt_results *results);

// What happened if it has not finished.
lt_label lt_results_describe_ending(const lt_results *results);

// Lists that JSON and SARIF share. Null when out of memory.
json_t *lt_results_variables_of(const lt_finding *finding);
json_t *lt_results_ranks_of(const lt_finding *finding);

void lt_results_write_text(FILE *out, const lt_results *results, bool has_color);
LT_MUST_USE lt_status lt_results_write_json(FILE *out, const lt_results *results);
LT_MUST_USE lt_status lt_results_write_sarif(FILE *out, const lt_results *results);

#endif
