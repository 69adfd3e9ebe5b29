#include "base/rank.h"

#include "base/parse.h"
#include "base/settings.h"

#include <limits.h>

static int read_number(const char *variable) {
  const char *text = lt_environment(variable);
  uint64_t number;
  return text && lt_parse_count(text, &number) && number <= INT_MAX ? (int)number : -1;
}

int lt_rank_in_job(void) {
  static const char *const of_launchers[] = {"OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK",
                                             "PALS_RANKID"};
  for (size_t i = 0; i < LT_COUNT_OF(of_launchers); i++)
    if (read_number(of_launchers[i]) >= 0) return read_number(of_launchers[i]);
  // Slurm sets its rank in a batch script too, which is no step of many tasks.
  return read_number("SLURM_STEP_NUM_TASKS") > 1 ? read_number("SLURM_PROCID") : -1;
}

int lt_rank_of_program(void) {
  const char *text = lt_environment(lt_settings[LT_SETTING_CLUSTER].variable);
  uint64_t is_cluster = 0; // asked before the settings are loaded too
  return text && lt_parse_switch(text, &is_cluster) && is_cluster ? -1 : lt_rank_in_job();
}

int lt_rank_count(void) {
  if (read_number("OMPI_COMM_WORLD_SIZE") >= 0) return read_number("OMPI_COMM_WORLD_SIZE");
  return read_number(read_number("PMI_SIZE") >= 0 ? "PMI_SIZE" : "SLURM_STEP_NUM_TASKS");
}

// Slurm's comes last, as it also numbers the daemons that another launcher starts through it.
lt_status lt_rank_on_node(int *rank) {
  static const char *const variables[] = {"OMPI_COMM_WORLD_LOCAL_RANK", "MPI_LOCALRANKID",
                                          "MV2_COMM_WORLD_LOCAL_RANK", "PALS_LOCAL_RANKID",
                                          "SLURM_LOCALID"};
  for (size_t i = 0; i < LT_COUNT_OF(variables); i++) {
    const char *text = lt_environment(variables[i]);
    if (!text) continue;
    if (read_number(variables[i]) < 0)
      return lt_fail("%s is '%.80s', which is no rank", variables[i], text);
    *rank = read_number(variables[i]);
    break;
  }
  return LT_OK;
}
