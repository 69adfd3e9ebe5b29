// The program behind `lighter replay`.
//
// Each launch needs its own addresses, libraries and OpenMP runtime, so the program executes itself
// anew for each. It stays one process, which a debugger or a profiler follows unasked.
#include "../lighter/command.h"
#include "backend/copy.h"
#include "base/parse.h"
#include "base/settings.h"
#include "base/usage.h"
#include "checked.h"
#include "faults.h"
#include "host/host.h"
#include "placement.h"
#include "trials.h"

#include <errno.h>
#include <signal.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

static const char position_variable[] = "_LIGHTER_REPLAY";

typedef struct {
  uint64_t launch, layout, has_failed;
} position;

static char **arguments;
static char self[PATH_MAX];
static lt_replay_request request;
static LT_VECTOR(char *) paths; // of the launches that are wanted
static position here;
static lt_stage stage;

// The libraries' destructors belong to a program that is not there.
static _Noreturn void end(bool has_failed) {
  lt_host.clean_up_after(getpid());
  _exit(lt_command_finish_output() || has_failed);
}

// Also from a signal's handler, and on a thread that OpenMP has bound.
static _Noreturn void go_to(position next) {
  static char setting[96];
  sigset_t none;
  if (next.launch == paths.count) end(next.has_failed);
  next.has_failed |= lt_command_finish_output() != 0;
  snprintf(setting, sizeof setting, "%s=%" PRIu64 ",%" PRIu64 ",%" PRIu64, position_variable,
           next.launch, next.layout, next.has_failed);
  putenv(setting);
  lt_host.clean_up_after(getpid());
  if (CPU_COUNT(lt_starting_processors()))
    sched_setaffinity(0, sizeof(cpu_set_t), lt_starting_processors());
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, NULL);
  lt_placement_choose_layout((int)next.layout);
  execv(self, arguments);
  _exit(lt_terminal_fail(lt_fail("cannot run %s: %s", self, strerror(errno))));
}

static void give_up(void) { go_to((position){here.launch + 1, 0, true}); }

static bool read_position(void) {
  const char *text = lt_environment(position_variable);
  uint64_t *fields[] = {&here.launch, &here.layout, &here.has_failed};
  for (size_t i = 0; text && i < LT_COUNT_OF(fields); i++)
    text = lt_parse_leading_count(text + (*text == ','), fields[i]);
  return text && here.launch < paths.count;
}

static lt_status add_if_wanted(const char *path, FILE *others) {
  lt_launch_file file;
  LT_TRY(lt_launch_file_open(path, &file));
  const char *symbol = lt_recording_text(&file.is, file.is.launch->kernel);
  const char *place = lt_recording_text(&file.is, file.is.launch->position);
  bool is_wanted = lt_folder_is_match(request.pattern, symbol, place);
  if (others) lt_recording_list_kernel(others, symbol, place);
  lt_launch_file_close(&file);
  if (!is_wanted) return LT_OK;
  char *copy = LT_VECTOR_RESERVE(paths, 1) ? strdup(path) : NULL;
  if (!copy) return lt_out_of_memory();
  LT_VECTOR_NEXT(paths) = copy;
  return LT_OK;
}

static lt_status explain_empty(const char *folder) {
  lt_recording_numbers ranks = {0};
  lt_status status = lt_recording_list(folder, LT_FOLDER_RANK, &ranks);
  if (!status)
    status =
        ranks.count
            ? lt_fail("'%s' has a recording for each rank; name one, such as '%s/" LT_FOLDER_RANK
                      "%ld'",
                      folder, folder, *ranks.at)
            : lt_fail("'%s' holds no recorded launch", folder);
  LT_VECTOR_FREE(ranks);
  return status;
}

// With `listing`, it writes there what kernels there are.
static lt_status find_launches(FILE *listing) {
  struct stat facts;
  if (stat(request.path, &facts) != 0 || !S_ISDIR(facts.st_mode))
    return add_if_wanted(request.path, listing);
  lt_recording_numbers numbers = {0};
  lt_status status = lt_recording_list(request.path, LT_FOLDER_LAUNCH, &numbers);
  if (!status && !numbers.count) status = explain_empty(request.path);
  LT_FOR_EACH(const long, number, numbers) {
    char path[PATH_MAX];
    if (!status) status = lt_folder_path(path, request.path, LT_FOLDER_LAUNCH "%ld", *number);
    if (!status) status = add_if_wanted(path, listing);
  }
  LT_VECTOR_FREE(numbers);
  return status;
}

// False, with a message, if it fails or its results differ. A damaged recording ends the process.
static bool replay(const char *path) {
  bool is_taken = false;
  stage.request = &request;
  lt_status status = lt_launch_file_open(path, &stage.file);
  if (!status) status = lt_stage_read(&stage);
  if (status) end(lt_terminal_fail(status));
  lt_placement_size_stacks(stage.file.is.launch->stack_limit);
  status = lt_stage_claim(&stage, &is_taken);
  if (is_taken && here.layout + 1 < LT_PLACEMENT_LAYOUTS)
    go_to((position){here.launch, here.layout + 1, here.has_failed});
  if (!status) status = lt_stage_set_up(&stage);
  if (!status && stage.is_in_place) lt_faults_catch(&stage, give_up);
  if (!status) status = lt_trials_run(&stage);
  if (status)
    lt_terminal_fail(lt_status_wrap(status, "%s", lt_launch_file_kernel(&stage.file).text));
  if (request.checks) lt_stage_release_blocks(&stage);
  lt_checked_finish();
  return !status;
}

// A worker serves a process to its end, so each launch gets one.
static _Noreturn void replay_checked(void) {
  bool has_failed = false;
  LT_FOR_EACH(char *, path, paths) {
    int outcome = 0;
    pid_t child = fork();
    if (child == 0) end(!replay(*path));
    if (child < 0) end(lt_terminal_fail(lt_fail("cannot start a process: %s", strerror(errno))));
    has_failed |= waitpid(child, &outcome, 0) < 0 || outcome;
  }
  end(has_failed);
}

int main(int count, char **given) {
  arguments = given;
  if (count < 1) return LT_EXIT_USAGE;
  lt_usage_report();
  lt_status status = lt_replay_request_read(given + 1, &request);
  if (status) return lt_command_misused("replay", status);
  if (!realpath("/proc/self/exe", self))
    return lt_terminal_fail(lt_fail("cannot find its own file: %s", strerror(errno)));
  if ((status = lt_settings_load()) || (status = find_launches(NULL)))
    return lt_terminal_fail(status);
  if (!paths.count) {
    lt_terminal_fail(lt_fail("no kernel matches '%s'; these are recorded:", request.pattern));
    lt_status_free(find_launches(stderr));
    return EXIT_FAILURE;
  }
  if (request.checks) replay_checked();
  if (!read_position()) go_to((position){0});
  bool is_good = replay(paths.at[here.launch]);
  go_to((position){here.launch + 1, 0, here.has_failed || !is_good});
}
