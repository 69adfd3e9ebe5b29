// GCC's libgomp as the host's runtime. A target task is one of its ordinary tasks, and holds its
// thread.
#include "base/object.h"
#include "host/icv.h"
#include "host/libgomp/kernels/launch.h"
#include "host/libgomp/libgomp.h"
#include "host/libgomp/order.h"
#include "host/root_thread.h"

#include <string.h>

// A worker loads it with the first twin.
static void find_file(LT_UNUSED char *path) {}
static lt_status adopt(LT_UNUSED void *library) { return lt_libgomp_find(); }

// A target construct's limit comes with its launch.
static int thread_limit(void) { return 0; }
static void set_thread_limit(LT_UNUSED int limit) {}

typedef struct {
  void (*run)(void *argument);
  _Alignas(max_align_t) unsigned char argument[];
} deferred_routine;

static void run_routine(void *copy) {
  deferred_routine *routine = copy;
  routine->run(routine->argument);
  free(routine);
}

// An omp_depend_t is two words here. The list counts all, then the three kinds that are no objects.
static lt_status defer(const lt_deferred *work) {
  enum { HEAD = 5, WORDS_OF_OBJECT = 2 };
  size_t count = work->depend_objects ? (size_t)LT_MAX(work->depend_count, 0) : 0;
  deferred_routine *routine = malloc(sizeof *routine + work->argument_size);
  void **list = (void **)calloc(HEAD + count, sizeof *list);
  if (routine && list) {
    routine->run = work->run;
    memcpy(routine->argument, work->argument, work->argument_size);
    list[1] = (void *)count;
    for (size_t i = 0; i < count; i++)
      list[HEAD + i] = (void *)&work->depend_objects[i * WORDS_OF_OBJECT];
    lt_libgomp_run_task(run_routine, routine, true, count ? list : NULL);
  } else {
    free(routine);
  }
  lt_status status = routine && list ? LT_OK : lt_out_of_memory();
  free((void *)list);
  return status;
}

static lt_task_run *no_run(void) { return NULL; }

// Tasks wait only within a parallel region, which ends with them.
static bool finish_tasks(void) { return true; }

typedef struct {
  lt_team_body *body;
  void *argument;
} team_call;

static void enter_team(void *argument) {
  const team_call *call = argument;
  call->body(call->argument, lt_libgomp.omp_get_thread_num(), lt_libgomp.omp_get_num_threads());
}

static void run_team(int width, lt_team_body *body, void *argument) {
  lt_libgomp.GOMP_parallel(enter_team, &(team_call){body, argument}, (unsigned)width, 0);
}

static size_t stack_size(void) { return lt_icvs_initial_stack_size(0); }

// It reads how long to spin once, from the environment.
static bool shorten_spinning(LT_UNUSED bool unless_user_chose) { return true; }

static bool connect_tool(LT_UNUSED lt_tool_link *link) { return false; }
static double wall_time(void) { return lt_libgomp.omp_get_wtime(); }
static int pause_host(int kind) { return lt_libgomp.omp_pause_resource_all(kind); }

// It has no threads to register, no shutdown, and nothing outside the process.
static void register_thread(void) {}
static void before_shutdown(LT_UNUSED bool (*settle)(void)) {}
static void clean_up_after(LT_UNUSED pid_t process) {}

static void after_fork(void) {
  lt_root_threads_forget();
  lt_gomp_order_forget();
}

const lt_host_runtime lt_libgomp_host = {
    .find_file = find_file,
    .adopt = adopt,
    .policy = lt_icvs_initial_policy,
    .default_device = lt_libgomp_default_device,
    .thread_limit = thread_limit,
    .set_thread_limit = set_thread_limit,
    .defer = defer,
    .current_trace = lt_gomp_order_current,
    .order_of = lt_gomp_order_of,
    .creator_of = lt_gomp_order_creator_of,
    .take_run = no_run,
    .peek_run = no_run,
    .finish_tasks = finish_tasks,
    .is_in_team = lt_libgomp_is_in_team,
    .run_team = run_team,
    .stack_size = stack_size,
    .shorten_spinning = shorten_spinning,
    .kernels = &lt_libgomp_kernels,
    .connect_tool = connect_tool,
    .register_thread = register_thread,
    .wall_time = wall_time,
    .pause = pause_host,
    .before_shutdown = before_shutdown,
    .clean_up_after = clean_up_after,
    .after_fork = after_fork,
};
