#include "cluster.h"

#include "backend/cluster/cluster.h"
#include "backend/cluster/rank_record.h"
#include "backend/remote/fault_text.h"
#include "base/rank.h"
#include "base/settings.h"
#include "child.h"
#include "environment.h"
#include "file.h"
#include "terminal.h"

#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

// libomp's default and its most. Each `nowait` construct occupies one until it ends.
enum { USUAL_HELPERS = 8, MOST_HELPERS = 16 };

static const char *const family_names[] = {"", "Open MPI", "MPICH"};
static lt_rank_record *record;

static lt_status find_module(lt_mpi_family family, char path[PATH_MAX]) {
  char name[48];
  snprintf(name, sizeof name, "lighter-mpi-%s.so", lt_mpi_family_words[family]);
  return lt_environment_find_part(name, path);
}

static bool has_module(lt_mpi_family family) {
  char path[PATH_MAX];
  lt_status missing = find_module(family, path);
  lt_status_free(missing);
  return !missing;
}

// A batch system's launcher serves either family, Open MPI's mostly through PMIx.
static lt_mpi_family guess_family(void) {
  if (has_module(LT_MPI_OPEN_MPI) != has_module(LT_MPI_MPICH))
    return has_module(LT_MPI_MPICH) ? LT_MPI_MPICH : LT_MPI_OPEN_MPI;
  return lt_environment("PMIX_RANK") ? LT_MPI_OPEN_MPI : LT_MPI_MPICH;
}

static lt_status choose_module(char path[PATH_MAX]) {
  lt_mpi_family launcher = lt_rank_family(),
                family = (lt_mpi_family)lt_setting_value(LT_SETTING_MPI);
  if (family && launcher && family != launcher)
    return lt_fail("--mpi asks for the module for %s, but the launcher is %s's",
                   family_names[family], family_names[launcher]);
  if (!family) family = launcher ? launcher : guess_family();
  if (has_module(family)) return find_module(family, path);
  lt_mpi_family other = family == LT_MPI_MPICH ? LT_MPI_OPEN_MPI : LT_MPI_MPICH;
  return lt_fail("this job needs the module for %s, but Lighter was built with %s%s; build it "
                 "again with that MPI's mpicc in the PATH",
                 family_names[family], has_module(other) ? "only that for " : "no MPI",
                 has_module(other) ? family_names[other] : "");
}

static lt_status publish_record(int rank) {
  static lt_unnamed_file file;
  lt_rank_record made = {.version = LIGHTER_VERSION, .rank = rank};
  LT_TRY(choose_module(made.mpi_module));
  LT_TRY(
      lt_file_make_unnamed("lighter-rank", (lt_bytes){(unsigned char *)&made, sizeof made}, &file));
  if (setenv(LT_RANK_RECORD_VARIABLE, file.path, 1) != 0) return lt_out_of_memory();
  return lt_rank_record_find(&record);
}

// Cray's MPICH otherwise aborts for want of its GPU library. MPI only ever gets host memory here.
static lt_status forgo_gpu_aware_mpi(void) {
  static const char variable[] = "MPICH_GPU_SUPPORT_ENABLED";
  return !lt_environment(variable) || setenv(variable, "0", 1) == 0 ? LT_OK : lt_out_of_memory();
}

// The launcher ends the other ranks at once, so rank 0 has no time to say this.
static void report_death(int number) {
  char host[64] = "";
  const char *place = record->last_kernel.text;
  if (number == SIGTERM || number == SIGINT || number == SIGHUP) return; // the job is being ended
  gethostname(host, sizeof host - 1);
  lt_terminal_fail(lt_fail("%.300s%srank %d on %s: the worker died%s: %s%s", place,
                           *place ? ": " : "", record->rank, host,
                           *place ? " in or after this kernel" : "", strsignal(number),
                           lt_fault_guess_cause(number)));
}

static lt_status run_worker(void) {
  char worker[PATH_MAX];
  int outcome = 0;
  LT_TRY(lt_environment_find_part(LIGHTER_WORKER_FILE, worker));
  LT_TRY(lt_environment_select_lighter());
  unsetenv(lt_settings[LT_SETTING_CLUSTER].variable);
  unsetenv(lt_settings[LT_SETTING_ISOLATED].variable);
  LT_TRY(lt_child_run((char *[]){worker, "cluster", NULL}, &outcome));
  if (WIFSIGNALED(outcome)) report_death(WTERMSIG(outcome));
  lt_child_end_alike(outcome);
}

void lt_cluster_end(void) { lt_cluster_backend.before_end(false); }

// They wait in MPI_Init until rank 0 has been there too.
static void dismiss_workers(void) {
  // Nobody can finish what the program began, and MPICH's launcher ends a job only after a signal.
  if (record->stage == LT_RANK_STARTS_MPI) lt_child_end_alike(W_EXITCODE(0, SIGTERM));
  if (record->stage == LT_RANK_BEFORE_MPI) {
    record->is_taken = false;
    lt_child_allow_interrupts();
    lt_status status = lt_cluster_backend.prepare();
    if (status) lt_terminal_warn(status);
  }
  lt_cluster_end();
}

lt_status lt_cluster_begin(void) {
  if (!lt_setting_value(LT_SETTING_CLUSTER)) return LT_OK;
  int rank = lt_rank_in_job();
  if (lt_setting_value(LT_SETTING_BIND))
    return lt_fail("--cluster runs the program once, and --bind on every rank; choose one");
  if (rank < 0 || lt_rank_count() == 1) {
    lt_terminal_warn(lt_fail("--cluster has no effect without other ranks; start it as "
                             "'mpirun -n N lighter run --cluster -- PROGRAM', with N above 1"));
    unsetenv(lt_settings[LT_SETTING_CLUSTER].variable);
    return lt_settings_load();
  }
  LT_TRY(publish_record(rank));
  LT_TRY(forgo_gpu_aware_mpi());
  if (rank > 0) return run_worker();
  atexit(dismiss_workers);
  char helpers[8];
  snprintf(helpers, sizeof helpers, "%d", MOST_HELPERS);
  if (lt_rank_count() > USUAL_HELPERS + 1) setenv("LIBOMP_NUM_HIDDEN_HELPER_THREADS", helpers, 0);
  return lt_environment_preload(LIGHTER_MPI_GUARD_FILE);
}
