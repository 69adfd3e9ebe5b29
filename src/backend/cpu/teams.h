// The teams construct inside a kernel. libomp's own forks twice for every region and allows no
// more teams than cores. Here one team costs no fork, and many take turns on the cores.
#ifndef LIGHTER_BACKEND_CPU_TEAMS_H
#define LIGHTER_BACKEND_CPU_TEAMS_H

#include "backend/cpu/fork.h"

// Runs the region with the pending clauses.
void lt_cpu_teams(const lt_cpu_region *region);

// Teams combine a reduction one at a time. Both return false, and do nothing, if the reduction
// is not one between teams that run side by side.
bool lt_cpu_league_reduce_begin(void);
bool lt_cpu_league_reduce_end(void);

#endif
