// One process's profile, summed by source line and ranked: what every report is made from.
#ifndef LIGHTER_TOOLS_PROFILE_DIGEST_H
#define LIGHTER_TOOLS_PROFILE_DIGEST_H

#include "origin.h"

enum { LT_SEVERAL_DEVICES = -1 };

// A kernel, a variable or a finding at one line. Its origin is that of its first subject.
typedef struct {
  lt_origin origin;
  size_t number;   // in the order of their first appearance
  uint64_t weight; // the time that it is ranked by
  uint64_t size;   // only for a variable: the most that was allocated or copied at once
  lt_profile_tally work[LT_WORK_COUNT];
  lt_profile_tally waste[LT_WASTE_COUNT]; // only for a finding, and all of one kind
  lt_profile_tally overlap;               // the part of that which is another finding's too
  size_t next_in_group;                   // an index into the findings; 0 for none
} lt_row;

// The heaviest first.
typedef LT_VECTOR(lt_row) lt_rows_by_weight;

// Between a host and a GPU.
typedef struct {
  double latency_us, gigabytes_per_second;
} lt_link;

typedef struct {
  uint64_t ns, estimated_ns; // as measured, and on a GPU
} lt_saving;

// The findings of one variable that one change mends.
typedef struct {
  size_t first, last; // indices into the findings, which are linked from the heaviest on
  size_t lead;        // the one whose fix serves for all
  lt_saving saving;   // of which no other group counts any
  bool matters;
} lt_group;

// The whole command's.
typedef struct {
  uint64_t ns;
  int outcome; // as from waitpid
} lt_run;

typedef struct {
  const lt_profile *profile;
  const char *program;
  lt_run run;
  lt_profile_tally totals[LT_WORK_COUNT];
  uint64_t peak_bytes; // on the device that had the most
  bool lacks_lines;
  LT_VECTOR(lt_origin) origins; // by subject
  LT_VECTOR(int) devices;       // that it used
  lt_rows_by_weight kernels, variables, findings;
  lt_dictionary row_numbers;

  // From groups.h.
  LT_VECTOR(lt_group) groups; // those that matter first
  lt_saving saving;           // of them all
  const lt_link *link;        // null if there are no estimates, as the run was on a GPU
} lt_digest;

// The digest starts zeroed, but for its profile and its run.
LT_MUST_USE lt_status lt_digest_make(lt_digest *digest, lt_origins *origins);

// The number of the finding that has this waste of this subject; SIZE_MAX if there is none.
size_t lt_digest_finding_of(const lt_digest *digest, uint32_t subject, lt_waste waste);

void lt_digest_free(lt_digest *digest);

lt_profile_tally lt_tally_sum(const lt_profile_tally *tallies, size_t count);

static inline lt_profile_tally lt_work_transfers(const lt_profile_tally work[LT_WORK_COUNT]) {
  return lt_tally_sum(work + LT_WORK_COPY_IN, LT_WORK_ON_DEVICE - LT_WORK_COPY_IN + 1);
}

static inline lt_profile_tally lt_row_waste(const lt_row *finding) {
  return lt_tally_sum(finding->waste, LT_WASTE_COUNT);
}

// -1 outside a job.
static inline int lt_digest_rank(const lt_digest *digest) {
  return digest->profile->process ? LT_MAX(digest->profile->rank, -1) : -1;
}

#endif
