#include "host/libomp/team.h"

#include "base/sanitizers.h"
#include "base/stack.h"
#include "host/root_thread.h"

#include <limits.h>
#include <unistd.h>

typedef struct {
  const lt_host_team *team;
  bool has_own_icvs;
  char begun, ended; // addresses for ThreadSanitizer
} forking;

typedef struct {
  const forking *fork;
  int32_t global_thread, team_thread;
} member;

bool lt_host_should_fork_apart(void) {
  if (!omp_get_level()) return omp_get_num_threads() > 1 || omp_get_num_teams() > 1;
  return omp_get_active_level() > 0 && !omp_get_proc_bind();
}

bool lt_host_is_team_worker(void) {
  for (int level = omp_get_level(); level > 0; level--)
    if (omp_get_ancestor_thread_num(level) != 0) return true;
  return false;
}

bool lt_host_thread_may_end(void) {
  static LT_THREAD_LOCAL enum { UNKNOWN, LASTS, MAY_END } life;
  if (LT_UNLIKELY(!life)) life = gettid() == getpid() || lt_host_is_team_worker() ? LASTS : MAY_END;
  return life == MAY_END;
}

static void run_body(void *argument) {
  const member *self = argument;
  const lt_host_team *team = self->fork->team;
  team->body(team->argument, self->global_thread, self->team_thread, self->fork->has_own_icvs);
}

static void enter(const int32_t *global_thread, const int32_t *team_thread, forking *fork) {
  lt_race_acquire(&fork->begun);
  if (*team_thread != 0) lt_own_threads_join();
  lt_stack_run(fork->team->stack_room, run_body, &(member){fork, *global_thread, *team_thread});
  lt_race_release(&fork->ended);
}

static void fork_here(void *argument) {
  forking *fork = argument;
  const lt_host_team *team = fork->team;
  int32_t thread = __kmpc_global_thread_num(team->ident);
  int most_levels = omp_get_max_active_levels();
  bool is_too_deep = omp_get_active_level() >= most_levels;
  fork->has_own_icvs = !is_too_deep && !team->is_apart;
  if (is_too_deep) omp_set_max_active_levels(INT_MAX);
  __kmpc_push_num_threads(team->ident, thread, team->width);
  if (team->binding) __kmpc_push_proc_bind(team->ident, thread, team->binding);
  __kmpc_fork_call(team->ident, 1, (lt_microtask *)(void *)enter, fork);
  if (is_too_deep) omp_set_max_active_levels(most_levels);
}

static LT_THREAD_LOCAL unsigned fork_count;

unsigned lt_host_fork_count(void) { return fork_count; }

void lt_host_fork(const lt_host_team *team) {
  fork_count++;
  forking fork = {.team = team};
  lt_race_release(&fork.begun);
  if (!team->is_apart || !lt_root_thread_run(fork_here, &fork)) fork_here(&fork);
  lt_race_acquire(&fork.ended);
}
