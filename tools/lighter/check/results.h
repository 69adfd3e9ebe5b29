// The outcome of a check, and its three forms.
#ifndef LIGHTER_TOOLS_CHECK_RESULTS_H
#define LIGHTER_TOOLS_CHECK_RESULTS_H

#include "../launch.h"
#include "suppressions.h"

typedef struct {
  lt_findings findings; // without the suppressed ones
  lt_suppressions suppressions;
  size_t errors, warnings, suppressed;
  const char *symbolizer_trouble; // or null
  lt_ending ending;
} lt_results;

void lt_results_write_text(FILE *out, const lt_results *results, bool has_color);
void lt_results_write_json(FILE *out, const lt_results *results);
void lt_results_write_sarif(FILE *out, const lt_results *results);

#endif
