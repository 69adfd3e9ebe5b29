// LLVM's libomp as the host's runtime.
#include "base/object.h"
#include "host/libomp/kernels/launch.h"
#include "host/libomp/nowait/nowait.h"
#include "host/libomp/nowait/order.h"
#include "host/libomp/nowait/scheduler.h"
#include "host/libomp/shutdown.h"
#include "host/libomp/team.h"
#include "host/root_thread.h"

static void find_file(char *path) {
  if (lt_libomp_is_loaded()) lt_object_path_of((void *)__kmpc_global_thread_num, path);
}

// libomp numbers them as lt_policy does.
static lt_policy policy(void) {
  return __kmpc_get_target_offload ? (lt_policy)__kmpc_get_target_offload()
                                   : lt_icvs_initial_policy();
}

static int default_device(void) {
  return LT_LIKELY(omp_get_default_device) ? omp_get_default_device()
                                           : lt_icvs_initial_default_device();
}

static int thread_limit(void) { return lt_libomp_is_loaded() ? omp_get_thread_limit() : 0; }

static void register_thread(void) { __kmpc_global_thread_num(&lt_no_ident); }

static void set_thread_limit(int limit) {
  if (lt_libomp_is_loaded() && __kmpc_set_thread_limit && limit != omp_get_thread_limit())
    __kmpc_set_thread_limit(&lt_no_ident, __kmpc_global_thread_num(&lt_no_ident), limit);
}

static bool is_in_team(void) { return omp_get_level() || lt_host_should_fork_apart(); }

typedef struct {
  lt_team_body *body;
  void *argument;
} team_call;

static void enter_team(void *argument, int32_t global_thread, int32_t thread, bool has_own_icvs) {
  (void)global_thread, (void)has_own_icvs;
  const team_call *call = argument;
  call->body(call->argument, thread, omp_get_num_threads());
}

static void run_team(int width, lt_team_body *body, void *argument) {
  lt_host_fork(&(lt_host_team){&lt_no_ident, width, .body = enter_team,
                               .argument = &(team_call){body, argument}});
}

static size_t stack_size(void) { return lt_libomp_is_loaded() ? kmp_get_stacksize_s() : 0; }

// The default is 200 ms.
static bool shorten_spinning(bool unless_user_chose) {
  if (!lt_libomp_is_loaded()) return false;
  if (!unless_user_chose || !getenv("KMP_BLOCKTIME")) kmp_set_blocktime(1);
  return true;
}

LT_LIBOMP void ompt_libomp_connect(lt_tool_link *link); // 16 on

static bool connect_tool(lt_tool_link *link) {
  if (!lt_libomp_has((void *)ompt_libomp_connect)) return false;
  ompt_libomp_connect(link);
  return true;
}

static double wall_time(void) { return omp_get_wtime(); }

static int pause_host(int kind) { return __kmpc_pause_resource ? __kmpc_pause_resource(kind) : 0; }

static void after_fork(void) {
  lt_root_threads_forget();
  lt_nowait_forget();
}

const lt_host_runtime *_Atomic lt_host_in_use = &lt_libomp_host;

const lt_host_runtime lt_libomp_host = {
    .find_file = find_file,
    .adopt = lt_libomp_adopt,
    .policy = policy,
    .default_device = default_device,
    .thread_limit = thread_limit,
    .set_thread_limit = set_thread_limit,
    .defer = lt_nowait_defer,
    .current_trace = lt_order_current,
    .order_of = lt_order_of,
    .creator_of = lt_order_creator_of,
    .take_run = lt_scheduler_take_run,
    .peek_run = lt_scheduler_peek_run,
    .finish_tasks = lt_nowait_finish,
    .is_in_team = is_in_team,
    .run_team = run_team,
    .stack_size = stack_size,
    .shorten_spinning = shorten_spinning,
    .kernels = &lt_libomp_kernels,
    .connect_tool = connect_tool,
    .register_thread = register_thread,
    .wall_time = wall_time,
    .pause = pause_host,
    .before_shutdown = lt_libomp_before_shutdown,
    .clean_up_after = lt_libomp_remove_registration,
    .after_fork = after_fork,
};
