// How many threads run a league's teams. A kernel cannot tell, so this may follow timing.
//
// Kernels that run at the same time share the cores instead of each taking all of them. And a loop
// that forking has lately made slower runs on the launching thread alone: it may be shorter than a
// fork, or other processes may keep the threads from their cores. OMP_DYNAMIC=false turns both off.
#ifndef LIGHTER_BACKEND_CPU_WIDTH_H
#define LIGHTER_BACKEND_CPU_WIDTH_H

#include "backend/cpu/device.h"

// Enough to even out unequal teams, and few enough not to contend.
enum { LT_CPU_PARTS_PER_THREAD = 16 };

typedef struct {
  int threads; // that the kernel has to itself just now
  int members;
  int pieces;      // for each, so that they can even out unequal work or speed; 0 if unknown
  bool is_counted; // among the kernels that share the cores
  bool is_short;   // it runs alone because of its history
  uint64_t start;
} lt_cpu_share;

// A launch. One with no trip count has no history.
typedef struct {
  lt_cpu_kernel *kernel;
  uint64_t trip_count;
} lt_cpu_loop_launch;

// The device has `threads`, and the league can use `wanted` of them. `now` is in cycles.
lt_cpu_share lt_cpu_share_take(lt_cpu_loop_launch launch, int threads, int wanted, uint64_t now);

// `work` is what several members took together.
void lt_cpu_share_return(lt_cpu_loop_launch launch, lt_cpu_share share, uint64_t work,
                         uint64_t now);

// In the child of a fork, where the other kernels are gone.
void lt_cpu_shares_forget(void);

#endif
