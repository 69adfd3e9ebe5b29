#include "host/libomp/kernels/context.h"

#include "host/libomp/team.h"

LT_THREAD_LOCAL lt_cpu_context lt_cpu_here;
LT_THREAD_LOCAL lt_cpu_clauses lt_cpu_pending;

void lt_cpu_look_for_host_team(void) {
  if (lt_cpu_here.launch && !lt_cpu_here.forks_apart)
    lt_cpu_here.forks_apart = lt_host_should_fork_apart();
}

// Each call to libomp costs a twentieth of a short launch, so this asks only what can matter.
static void read_icvs(lt_task_icvs *icvs) {
  if (lt_cpu_here.needs & LT_CPU_NEEDS_ALL_ICVS) lt_icvs_read(icvs);
  else lt_icvs_read_team_size(icvs);
}

static void materialize_initial(int32_t thread) {
  lt_cpu_initial *initial = lt_cpu_here.team.initial;
  lt_task_icvs wanted = lt_cpu_self.device->icvs.task;
  wanted.threads = lt_cpu_here.team.threads;
  lt_cpu_look_for_host_team();
  initial->outer_icvs = wanted;
  read_icvs(&initial->outer_icvs);
  // A region of one thread gives the kernel a team, a task and worksharing of its own.
  initial->has_region = omp_get_level() || lt_cpu_here.forks_apart ||
                        (lt_cpu_here.needs & LT_CPU_NEEDS_OWN_TASK) ||
                        (lt_libomp_has((void *)omp_in_explicit_task) && omp_in_explicit_task());
  lt_task_icvs current = initial->outer_icvs;
  if (initial->has_region) {
    __kmpc_serialized_parallel(&lt_no_ident, thread);
    current.threads = omp_get_max_threads(); // a list in OMP_NUM_THREADS has one for each level
  }
  lt_cpu_here.hidden_levels = omp_get_level();
  lt_cpu_here.hidden_active_levels = omp_get_active_level();
  lt_icvs_change(&current, &wanted);
  lt_cpu_here.team.is_virtual = false;
}

void lt_cpu_materialize_now(void) {
  int32_t thread = lt_cpu_here.global_thread;
  if (lt_cpu_here.team.is_virtual) materialize_initial(thread);
  for (; lt_cpu_here.team.region.virtual_levels; lt_cpu_here.team.region.virtual_levels--)
    __kmpc_serialized_parallel(&lt_no_ident, thread);
}

// The end of a region restores some ICVs only.
void lt_cpu_team_end_in_libomp(void) {
  const lt_cpu_initial *initial = lt_cpu_here.team.initial;
  if (initial->has_region) __kmpc_end_serialized_parallel(&lt_no_ident, lt_cpu_here.global_thread);
  lt_task_icvs current = initial->outer_icvs;
  read_icvs(&current);
  lt_icvs_change(&current, &initial->outer_icvs);
}

void *lt_cpu_provide_team_memory(void) {
  size_t size = lt_round_up(lt_cpu_here.team_memory_size, LT_CACHE_LINE);
  lt_cpu_here.team_memory = size ? aligned_alloc(LT_CACHE_LINE, size) : NULL;
  return lt_cpu_here.team_memory;
}
