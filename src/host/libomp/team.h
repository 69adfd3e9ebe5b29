// Teams of libomp's threads. Those spin for a while after each region of the host's, so threads of
// Lighter's own would have to fight them for the cores. They also follow OMP_PLACES.
#ifndef LIGHTER_HOST_LIBOMP_TEAM_H
#define LIGHTER_HOST_LIBOMP_TEAM_H

#include "host/libomp/libomp.h"

enum { LT_BIND_SPREAD = 4 };

typedef struct {
  const lt_ident *ident;
  int width;         // above 1; libomp may give fewer
  int binding;       // a proc_bind policy, or 0 for that of OMP_PROC_BIND
  bool is_apart;     // a root thread leads it while the caller waits
  size_t stack_room; // for each thread, or 0 for what it has
  // `has_own_icvs` is false where the thread's ICVs are not those of the caller.
  void (*body)(void *argument, int32_t global_thread, int32_t team_thread, bool has_own_icvs);
  void *argument;
} lt_host_team;

// Whether the caller is in a team of the host's, and a new one is better led by a root thread:
// libomp builds a nested team anew each time. Bound threads nest, to stay in their own places.
bool lt_host_should_fork_apart(void);

bool lt_host_is_team_worker(void);

// Whether the caller is an initial thread other than main, whose pool libomp frees at its end. A
// thread that frees another's task keeps it in a list, and reads that at its next such free. So no
// thread that lives on may free the small tasks of one that may end.
bool lt_host_thread_may_end(void);

// How often the calling thread has forked.
unsigned lt_host_fork_count(void);

// Runs the body on each thread, whatever the limit on active levels, and waits for all.
void lt_host_fork(const lt_host_team *team);

#endif
