// The teams construct inside a kernel. libomp's own forks twice for every region and allows no
// more teams than cores. Here one team costs no fork, and many take turns on the cores.
#ifndef LIGHTER_BACKEND_CPU_TEAMS_H
#define LIGHTER_BACKEND_CPU_TEAMS_H

#include "backend/cpu/fork.h"

// Runs the region with the pending clauses.
void lt_cpu_teams(const lt_cpu_region *region);

// Teams combine a reduction one at a time. Both return false, and leave the rest to libomp, if
// the reduction is not one between teams that run side by side.
bool lt_cpu_league_reduce_begin(void);
bool lt_cpu_league_reduce_end(void);

// flang combines the teams' values inside the parallel region, by a call that looks like the
// region's own reduction. So in its kernels a thread that libomp lets combine also keeps the other
// teams out, until lt_cpu_league_reduce_end.
void lt_cpu_league_reduce_in_team(void);

#endif
