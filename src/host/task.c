#include "host/task.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
  lt_omp_task task;
  void (*run)(void *argument);
} deferred_task;

static int32_t run_task(int32_t thread, lt_omp_task *task) {
  (void)thread;
  ((deferred_task *)task)->run(task->shareds);
  return 0;
}

// An omp_depend_t points at its dependences; the record before them holds their number.
static size_t dependence_count(const lt_dependence *object) { return (size_t)object[-1].address; }

static lt_status gather(const lt_deferred *work, lt_dependence **list, size_t *count) {
  size_t total = 0;
  if (work->depend_count < 0 || (work->depend_count && !work->depend_objects))
    return lt_fail("the list of depend objects is invalid");
  for (int i = 0; i < work->depend_count; i++) {
    if (!work->depend_objects[i]) return lt_fail("depend object %d is not initialised", i);
    total += dependence_count(work->depend_objects[i]);
  }
  lt_dependence *gathered = calloc(total + 1, sizeof *gathered), *next = gathered;
  if (!gathered) return lt_out_of_memory();
  for (int i = 0; i < work->depend_count; i++) {
    size_t own = dependence_count(work->depend_objects[i]);
    memcpy(next, work->depend_objects[i], own * sizeof *next);
    next += own;
  }
  *list = gathered;
  *count = total;
  return LT_OK;
}

lt_status lt_host_defer(const lt_deferred *work) {
  if (!lt_libomp_is_loaded()) {
    work->run((void *)work->argument);
    return LT_OK;
  }
  lt_dependence *list = NULL;
  size_t count = 0;
  LT_TRY(gather(work, &list, &count));
  int32_t thread = __kmpc_global_thread_num(&lt_no_ident);
  lt_omp_task *task = __kmpc_omp_target_task_alloc(&lt_no_ident, thread, 0, sizeof(deferred_task),
                                                   work->argument_size, run_task, -1);
  ((deferred_task *)task)->run = work->run;
  memcpy(task->shareds, work->argument, work->argument_size);
  __kmpc_omp_task_with_deps(&lt_no_ident, thread, task, (int32_t)count, list, 0, NULL);
  free(list);
  return LT_OK;
}

void lt_host_wait_for(const lt_ident *ident, int32_t thread, int32_t count, lt_dependence *list) {
  if (count > 0 && __kmpc_omp_wait_deps) __kmpc_omp_wait_deps(ident, thread, count, list, 0, NULL);
}
