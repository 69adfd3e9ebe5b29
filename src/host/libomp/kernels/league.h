// The teams construct inside a kernel. libomp's own forks twice for every region and allows no
// more teams than cores. Here a league costs one fork, or none, and a team a few nanoseconds.
//
// The teams are cut into *parts* of neighbouring teams. The threads that run them, the league's
// *members*, each start with a block of parts and then help others. The number of teams, their
// threads, the parts and the order in which values are combined depend only on the launch and the
// device's settings. So timing may choose the number of members without changing a bit of a sum.
#ifndef LIGHTER_HOST_LIBOMP_KERNELS_LEAGUE_H
#define LIGHTER_HOST_LIBOMP_KERNELS_LEAGUE_H

#include "host/libomp/kernels/context.h"

typedef struct {
  uint64_t first, count;
} lt_cpu_span;

// One sharer's contiguous part of the iterations. The parts differ in length by at most 1.
static inline lt_cpu_span lt_cpu_block_of(uint64_t iterations, uint64_t sharers, uint64_t own) {
  // A wide division takes older processors as long as a short team does.
  uint64_t each = (iterations | sharers) >> 32 ? iterations / sharers
                                               : (uint32_t)iterations / (uint32_t)sharers;
  uint64_t longer = iterations - each * sharers;
  return (lt_cpu_span){own * each + LT_MIN(own, longer), each + (own < longer)};
}

// Runs the region with the pending clauses.
void lt_cpu_teams(const lt_cpu_region *region);

// For `dist_schedule` with that many chunks, as a team begins its loop. A league of the usual size
// grows towards a team for each chunk, as on a GPU, so that neighbouring chunks share a thread.
void lt_cpu_league_fit_chunks(uint64_t chunks);

// Adds the reduction variables that one list points at to those of another.
typedef void lt_cpu_combiner(void *into, void *from);

// The reduction at a team's end. The caller has a part. True for the one team whose values are then
// the whole league's, and which must combine them with the original; it holds the league's lock.
bool lt_cpu_league_reduce(void *values, lt_cpu_combiner *combine);

// For a team that combines its values with a variable that others share. The caller has a league.
void lt_cpu_league_lock(void);
void lt_cpu_league_unlock(void);

#endif
