#include "base/rank.h"

#include "base/parse.h"
#include "base/thread.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

typedef enum { RANK, COUNT, LOCAL_RANK, FACTS } fact;
enum { OPEN_MPI, HYDRA, HYDRA_BY_PORT, MVAPICH, PALS, FLUX, PMIX, SLURM, LAUNCHERS };

// In the order of preference where nothing else tells: MPI's own launchers run inside a batch
// system's jobs.
static const struct {
  const char *variables[FACTS];
  const char *parents[6]; // how the names begin of the processes that start its ranks
} launchers[LAUNCHERS] = {
    [OPEN_MPI] = {{"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_LOCAL_RANK"},
                  {"orted", "orterun", "prte", "mpirun", "mpiexec"}},
    [HYDRA] = {{"PMI_RANK", "PMI_SIZE", "MPI_LOCALRANKID"}, {"hydra_pmi_proxy", "pmi_proxy"}},
    [HYDRA_BY_PORT] = {{"PMI_ID"}, {"hydra_pmi_proxy", "pmi_proxy"}},
    [MVAPICH] = {{"MV2_COMM_WORLD_RANK", "MV2_COMM_WORLD_SIZE", "MV2_COMM_WORLD_LOCAL_RANK"},
                 {"mpispawn"}},
    [PALS] = {{"PALS_RANKID", NULL, "PALS_LOCAL_RANKID"}, {"palsd"}},
    [FLUX] = {{"FLUX_TASK_RANK", "FLUX_JOB_SIZE", "FLUX_TASK_LOCAL_ID"},
              {"flux-shell", "flux-broker"}},
    [PMIX] = {{"PMIX_RANK"}, {"prte"}},
    [SLURM] = {{"SLURM_PROCID", "SLURM_STEP_NUM_TASKS", "SLURM_LOCALID"}, {"slurmstepd"}},
};

typedef unsigned launcher_set; // a bit for each

static const char *text_of(int launcher, fact wanted) {
  const char *variable = launcher < LAUNCHERS ? launchers[launcher].variables[wanted] : NULL;
  return variable ? lt_environment(variable) : NULL;
}

static int number_of(int launcher, fact wanted) {
  const char *text = text_of(launcher, wanted);
  uint64_t number;
  return text && lt_parse_count(text, &number) && number <= INT_MAX ? (int)number : -1;
}

// LAUNCHERS if none of them tells it.
static int first_to_tell(launcher_set set, fact wanted) {
  int launcher = 0;
  while (launcher < LAUNCHERS && !(set >> launcher & 1 && text_of(launcher, wanted))) launcher++;
  return launcher;
}

static launcher_set launchers_named(const char *process) {
  launcher_set set = 0;
  for (int launcher = 0; launcher < LAUNCHERS; launcher++)
    for (const char *const *name = launchers[launcher].parents; *name; name++)
      if (strncmp(process, *name, strlen(*name)) == 0) set |= 1U << launcher;
  return set;
}

// Those of the nearest ancestor that is a launcher, if any. `*started` is the process that it began
// with.
static launcher_set find_ancestor(pid_t *started) {
  enum { MOST_ANCESTORS = 64 };
  pid_t child = getpid(), parent = getppid();
  for (int depth = 0; depth < MOST_ANCESTORS && parent > 0; depth++) {
    lt_thread_facts facts = lt_thread_examine(parent, 0);
    launcher_set set = launchers_named(facts.name);
    *started = child;
    if (set) return set;
    child = parent;
    parent = facts.parent;
  }
  return 0;
}

static void note_if_same(const char *entry, launcher_set same[FACTS]) {
  for (int launcher = 0; launcher < LAUNCHERS; launcher++)
    for (fact each = 0; each < FACTS; each++) {
      const char *name = launchers[launcher].variables[each];
      size_t length = name ? strlen(name) : 0;
      if (!name || strncmp(entry, name, length) != 0 || entry[length] != '=') continue;
      const char *text = lt_environment(name);
      if (text && strcmp(entry + length + 1, text) == 0) same[each] |= 1U << launcher;
    }
}

// Those with a variable that `ancestor` did not start with. A launcher that is not known by its
// name, or a script, has set it since.
static launcher_set find_set_since(pid_t ancestor) {
  char path[32], block[4096], entry[64];
  launcher_set same[FACTS] = {0}, set = 0;
  size_t length = 0;
  ssize_t size;
  snprintf(path, sizeof path, "/proc/%d/environ", (int)ancestor);
  int descriptor = open(path, O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) return 0;
  while ((size = read(descriptor, block, sizeof block)) > 0)
    for (ssize_t at = 0; at < size; at++) {
      if (block[at] && length == sizeof entry - 1) continue;
      entry[length++] = block[at];
      if (block[at]) continue;
      note_if_same(entry, same);
      length = 0;
    }
  close(descriptor);
  for (int launcher = 0; size == 0 && launcher < LAUNCHERS; launcher++)
    for (fact each = 0; each < FACTS; each++)
      if (text_of(launcher, each) && !(same[each] >> launcher & 1)) set |= 1U << launcher;
  return set;
}

// The innermost launcher, if it tells that; else LAUNCHERS.
static int choose_launcher(fact wanted) {
  int preferred = first_to_tell(UINT_MAX, wanted);
  pid_t started = 0;
  launcher_set outer = preferred < LAUNCHERS ? find_ancestor(&started) : 0;
  if (!outer) return preferred;
  int inner = first_to_tell(find_set_since(started), wanted);
  return inner < LAUNCHERS ? inner : first_to_tell(outer, wanted);
}

int lt_rank_in_job(void) {
  int launcher = choose_launcher(RANK);
  // Slurm sets its rank in a batch script too, which is no step of many tasks.
  return launcher == SLURM && number_of(SLURM, COUNT) <= 1 ? -1 : number_of(launcher, RANK);
}

int lt_rank_of_program(void) {
  const char *text = lt_environment(lt_settings[LT_SETTING_CLUSTER].variable);
  uint64_t is_cluster = 0; // asked before the settings are loaded too
  return text && lt_parse_switch(text, &is_cluster) && is_cluster ? -1 : lt_rank_in_job();
}

int lt_rank_count(void) { return number_of(choose_launcher(RANK), COUNT); }

// Batch systems set PMI's variables too, but not Hydra's rank on the node.
lt_mpi_family lt_rank_family(void) {
  int launcher = choose_launcher(RANK);
  if (launcher == OPEN_MPI) return LT_MPI_OPEN_MPI;
  bool is_hydra = (launcher == HYDRA || launcher == HYDRA_BY_PORT) && text_of(HYDRA, LOCAL_RANK);
  return is_hydra || launcher == MVAPICH ? LT_MPI_MPICH : LT_MPI_AUTO;
}

lt_status lt_rank_on_node(int *rank) {
  int launcher = choose_launcher(LOCAL_RANK), number = number_of(launcher, LOCAL_RANK);
  if (launcher >= LAUNCHERS) return LT_OK;
  if (number < 0)
    return lt_fail("%s is '%.80s', which is no rank", launchers[launcher].variables[LOCAL_RANK],
                   text_of(launcher, LOCAL_RANK));
  *rank = number;
  return LT_OK;
}
