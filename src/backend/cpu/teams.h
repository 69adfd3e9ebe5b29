// The teams construct inside a kernel. libomp's own forks twice for every region and allows no
// more teams than cores. Here one team costs no fork, and many take turns on the cores.
#ifndef LIGHTER_BACKEND_CPU_TEAMS_H
#define LIGHTER_BACKEND_CPU_TEAMS_H

#include "backend/cpu/fork.h"

// Runs the region with the pending clauses.
void lt_cpu_teams(const lt_cpu_region *region);

// A team's part of a distribute loop, in iterations counted from 0.
typedef struct {
  uint64_t first, count; // of its first chunk; a count of 0 means that it has none
  uint64_t stride;       // to its next chunk
  bool has_last;
} lt_cpu_portion;

// `chunk` is 0 without a chunk size.
lt_cpu_portion lt_cpu_distribute(uint64_t iterations, uint64_t chunk, int team, int team_count);

// Teams combine a reduction one at a time. Both return false, and do nothing, if the reduction
// is not one between teams that run side by side.
bool lt_cpu_league_reduce_begin(void);
bool lt_cpu_league_reduce_end(void);

#endif
