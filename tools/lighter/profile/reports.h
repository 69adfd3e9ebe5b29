// The forms that a profile is shown in.
#ifndef LIGHTER_TOOLS_PROFILE_REPORTS_H
#define LIGHTER_TOOLS_PROFILE_REPORTS_H

#include "../json_writer.h"
#include "digest.h"

// A screen for each process, or for the busiest of many. `top` is the most rows of a table, or 0 to
// leave that open.
void lt_profile_write_text(FILE *out, const lt_digest *digests, size_t count, size_t top);

LT_MUST_USE lt_status lt_profile_write_json(FILE *out, const lt_digest *digest);
LT_MUST_USE lt_status lt_profile_write_page(FILE *out, const lt_digest *digest);

// Those of the JSON report, which the page holds too.
void lt_profile_put_members(lt_json_writer *json, const lt_digest *digest);

#endif
