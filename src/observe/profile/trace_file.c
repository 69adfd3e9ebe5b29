#include "observe/profile/trace_file.h"

#include "base/log.h"
#include "base/output.h"
#include "base/parse.h"
#include "base/rank.h"
#include "base/settings.h"
#include "observe/profile/trace.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>

static char *wanted_path;
static pid_t first_process;

// The runtime loads this module at the program's start if the variable is set, before the program
// can have changed its folder or forked.
__attribute__((constructor)) static void read_environment(void) {
  const char *given = getauxval(AT_SECURE) ? NULL : lt_environment("LIBOMPTARGET_PROFILE");
  if (!given) return;
  char *folder = *given == '/' ? NULL : getcwd(NULL, 0);
  if (asprintf(&wanted_path, "%s%s%s", folder ? folder : "", folder ? "/" : "", given) < 0)
    wanted_path = NULL;
  free(folder);
  first_process = getpid();
}

bool lt_trace_file_is_wanted(void) { return wanted_path != NULL; }

static uint64_t read_shortest_ns(void) {
  static const char variable[] = "LIBOMPTARGET_PROFILE_GRANULARITY";
  const char *text = lt_environment(variable);
  uint64_t microseconds = 0;
  if (text && !lt_parse_count(text, &microseconds))
    lt_log_warning(NULL, variable,
                   lt_fail("%s: '%.80s' is not a whole number of microseconds; all events are kept",
                           variable, text));
  return LT_MIN(microseconds, UINT64_MAX / 1000) * 1000;
}

// NAME.json becomes NAME.rank2.json, NAME.4711.json or NAME.rank2.4711.json. False if too long.
static bool choose_path(int rank, bool is_child, char path[PATH_MAX]) {
  static const char ending[] = ".json";
  char of_rank[24] = "", of_child[24] = "";
  bool is_stream = lt_output_is_stream(wanted_path);
  if (rank >= 0 && !is_stream) snprintf(of_rank, sizeof of_rank, ".rank%d", rank);
  if (is_child && !is_stream) snprintf(of_child, sizeof of_child, ".%d", getpid());
  const char *dot = strrchr(wanted_path, '.');
  const char *rest = dot && strcmp(dot, ending) == 0 ? dot : strchr(wanted_path, '\0');
  return snprintf(path, PATH_MAX, "%.*s%s%s%s", (int)(rest - wanted_path), wanted_path, of_rank,
                  of_child, rest) < PATH_MAX;
}

static lt_status use_path(int rank, bool is_child, const lt_profile *profile) {
  char path[PATH_MAX];
  if (!choose_path(rank, is_child || getpid() != first_process, path))
    return lt_fail("cannot write '%.300s': %s", path, strerror(ENAMETOOLONG));
  if (!profile) return lt_output_vet(path);
  uint64_t shortest_ns = read_shortest_ns();
  lt_output output = {.path = path};
  LT_TRY(lt_output_start(&output));
  lt_trace_write(output.stream, profile, shortest_ns);
  return lt_output_finish(&output, LT_OK);
}

static void warn_once(lt_status status) {
  if (status) lt_log_warning(NULL, &first_process, lt_status_wrap(status, "LIBOMPTARGET_PROFILE"));
}

void lt_trace_file_vet(void) {
  if (wanted_path) warn_once(use_path(lt_rank_of_program(), false, NULL));
}

void lt_trace_file_write(const lt_profile *profile, bool is_child) {
  if (wanted_path) warn_once(use_path(profile->rank, is_child, profile));
}
