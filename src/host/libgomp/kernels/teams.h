// Teams and parallel regions in a twin's kernels.
//
// A kernel with `teams` is a loop around GOMP_teams4. At the first call, each member of the league
// enters the kernel afresh, as a GPU's blocks do, runs its share of the teams, and then what is
// left of the others'. The members are the threads of one parallel region of libgomp's, so a kernel
// uses the same threads as the host's own regions. That region is hidden from the kernel's queries.
#ifndef LIGHTER_HOST_LIBGOMP_KERNELS_TEAMS_H
#define LIGHTER_HOST_LIBGOMP_KERNELS_TEAMS_H

#include "backend/cpu/device.h"
#include "host/libgomp/libgomp.h"

// What a thread of a kernel knows. Only a twin's code asks, so it need not be cleared.
typedef struct {
  lt_cpu_device *device;
  lt_cpu_kernel *kernel;
  void *arguments;
  int thread_limit;
  int team, team_count;
  struct lt_gomp_league *league; // null with a single team
  int member, victim;            // this one, and the one whose teams it is taking
  bool has_teams;                // it has called GOMP_teams4
  int hidden_levels;             // the regions of libgomp's that are none of the kernel's
  bool is_league_active;         // the outermost of them has several threads
  bool has_spare_region;         // the innermost has one, and may serve as the kernel's next
} lt_gomp_context;

extern LT_THREAD_LOCAL lt_gomp_context lt_gomp_here;

// Set for good once a twin can leave something behind in a region, such as a task.
extern atomic_bool lt_gomp_needs_fresh_regions;

// In place of GOMP_teams4.
bool lt_gomp_teams(unsigned least, unsigned most, unsigned thread_limit, bool is_first);

// What all of libgomp's routines that start a parallel region have in common.
typedef uintptr_t lt_gomp_fork(lt_gomp_region *body, void *data, unsigned threads, uintptr_t a,
                               uintptr_t b, uintptr_t c, uintptr_t d, uintptr_t e);

// Calls that one, within the team's limit, and passes the context on to its threads.
uintptr_t lt_gomp_parallel(lt_gomp_fork *fork, bool has_reductions, lt_gomp_region *body,
                           void *data, unsigned threads, const uintptr_t rest[5]);

#endif
