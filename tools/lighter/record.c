// `lighter record`
#include "base/parse.h"
#include "base/rank.h"
#include "child.h"
#include "cluster.h"
#include "command.h"
#include "environment.h"
#include "launch.h"
#include "profile/cell.h"
#include "recording.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

static const lt_syntax syntax = {
    "record",
    "[OPTION...] -o DIR -- PROGRAM [ARGUMENT...]\n\n"
    "Runs PROGRAM, and saves one launch of each kernel for 'lighter replay': the code, the\n"
    "arguments, the device data that it can reach, and the results. DIR must be new, empty or\n"
    "an earlier recording. Exits as the program did, but with 1 for 0 if nothing was recorded.",
    .operands = LT_TAKES_PROGRAM, .unlisted_settings = 1U << LT_SETTING_ZERO_COPY};

static const char kernels_heading[] = LT_RECORDING_MAGIC "\n";

// An empty file holds a launch's name while that is written.
static bool has_magic(int folder, const char *name) {
  char start[sizeof LT_RECORDING_MAGIC - 1];
  int file = openat(folder, name, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
  ssize_t size = file < 0 ? -1 : read(file, start, sizeof start);
  if (file >= 0) close(file);
  return size == sizeof start ? memcmp(start, LT_RECORDING_MAGIC, sizeof start) == 0
                              : size == 0 && strcmp(name, LT_FOLDER_KERNELS) != 0;
}

static bool is_of_recording(int folder, const char *name, mode_t mode) {
  enum { CHECKSUM_DIGITS = 16 };
  size_t prefix = strlen(LT_FOLDER_CODE);
  if (S_ISDIR(mode)) return lt_recording_number_in(name, LT_FOLDER_RANK) >= 0;
  if (!S_ISREG(mode)) return false;
  if (strcmp(name, LT_FOLDER_KERNELS) == 0 || lt_recording_number_in(name, LT_FOLDER_LAUNCH) >= 0)
    return has_magic(folder, name);
  if (lt_recording_number_in(name, LT_FOLDER_PARTIAL) >= 0)
    return has_magic(folder, LT_FOLDER_KERNELS);
  return strncmp(name, LT_FOLDER_CODE, prefix) == 0 && strlen(name) == prefix + CHECKSUM_DIGITS &&
         strspn(name + prefix, "0123456789abcdef") == CHECKSUM_DIGITS;
}

// Checks that all in it is a recording's, or removes all. The folders of ranks below `live_ranks`
// are left to those.
static lt_status sweep(const char *folder, long live_ranks, bool removes) {
  DIR *entries = opendir(folder);
  if (!entries) return lt_fail("cannot use '%s': %s", folder, strerror(errno));
  lt_status status = LT_OK;
  for (const struct dirent *entry; !status && (entry = readdir(entries));) {
    const char *name = entry->d_name;
    long rank = lt_recording_number_in(name, LT_FOLDER_RANK);
    char path[PATH_MAX];
    struct stat facts;
    if (strcmp(name, ".") == 0 || strcmp(name, "..") == 0 || (rank >= 0 && rank < live_ranks) ||
        (status = lt_folder_path(path, folder, "%s", name)) || lstat(path, &facts) != 0)
      continue;
    if (!removes && !is_of_recording(dirfd(entries), name, facts.st_mode))
      status = lt_fail("'%s' is no part of a recording; name a new or empty folder", path);
    if (!status && S_ISDIR(facts.st_mode)) status = sweep(path, 0, removes);
    if (!status && removes && remove(path) != 0)
      status = lt_fail("cannot remove '%s': %s", path, strerror(errno));
  }
  closedir(entries);
  return status;
}

static lt_status make_empty(const char *folder, long live_ranks, bool removes) {
  if (mkdir(folder, 0777) == 0) return LT_OK;
  if (errno != EEXIST) return lt_fail("cannot make '%s': %s", folder, strerror(errno));
  if (!removes) return LT_OK;
  LT_TRY(sweep(folder, live_ranks, false));
  return sweep(folder, live_ranks, true);
}

static lt_status start_list(const char *folder) {
  char path[PATH_MAX];
  LT_TRY(lt_folder_path(path, folder, LT_FOLDER_KERNELS));
  FILE *list = fopen(path, "wxe");
  if (list) fputs(kernels_heading, list);
  if (list && fclose(list) == 0) return LT_OK;
  return lt_fail("cannot write in '%s': %s", folder, strerror(errno));
}

// The first rank clears away what an earlier run of another shape has left.
static lt_status prepare_folder(const char *named, char folder[PATH_MAX]) {
  char absolute[PATH_MAX];
  int rank = lt_rank_of_program();
  long live_ranks = rank < 0 ? 0 : lt_rank_count() > 0 ? lt_rank_count() : LONG_MAX;
  LT_TRY(make_empty(named, live_ranks, rank <= 0));
  snprintf(folder, PATH_MAX, "%s", named);
  if (rank >= 0) {
    LT_TRY(lt_folder_path(folder, named, LT_FOLDER_RANK "%d", rank));
    LT_TRY(make_empty(folder, 0, true));
  }
  LT_TRY(start_list(folder));
  if (!realpath(folder, absolute)) return lt_fail("cannot use '%s': %s", folder, strerror(errno));
  return setenv(LT_RECORD_FOLDER_VARIABLE, absolute, 1) == 0 ? LT_OK : lt_out_of_memory();
}

static lt_status pass_on(const char *variable, const char *value) {
  return (value ? setenv(variable, value, 1) : unsetenv(variable)) == 0 ? LT_OK
                                                                        : lt_out_of_memory();
}

static lt_status prepare(const lt_options *given, char folder[PATH_MAX]) {
  LT_TRY(lt_settings_load());
  if (lt_setting_value(LT_SETTING_ZERO_COPY))
    return lt_fail("zero-copy cannot go with record: a kernel could use any of the host's memory");
  LT_TRY(lt_cluster_begin());
  LT_TRY(lt_environment_select_lighter());
  LT_TRY(pass_on(LT_RECORD_KERNEL_VARIABLE, given->values[LT_OPTION_RECORD_KERNEL]));
  LT_TRY(pass_on(LT_RECORD_LAUNCH_VARIABLE, given->values[LT_OPTION_RECORD_LAUNCH]));
  LT_TRY(pass_on(LT_RECORD_ALL_DATA_VARIABLE, given->values[LT_OPTION_RECORD_ALL_DATA]));
  // A mistyped program must not cost the last recording.
  char program[PATH_MAX];
  if (!lt_child_find_program(*given->operands, program)) return LT_OK;
  return prepare_folder(given->values[LT_OPTION_RECORD_OUTPUT], folder);
}

typedef LT_VECTOR(char *) lines;

// Each line once, as a symbol with its position after its null byte.
static void read_kernels(const char *folder, lines *kernels) {
  char path[PATH_MAX], *line = NULL;
  lt_status too_long = lt_folder_path(path, folder, LT_FOLDER_KERNELS);
  FILE *list = too_long ? NULL : fopen(path, "re");
  lt_status_free(too_long);
  for (size_t size = 0; list && getline(&line, &size, list) > 0;) {
    char *tab = strchr(line, '\t');
    bool is_new = tab;
    char *end = strchr(line, '\n');
    if (end) *end = '\0';
    if (tab) *tab = '\0';
    LT_FOR_EACH(char *, earlier, *kernels) is_new &= strcmp(*earlier, line) != 0;
    if (!is_new || !LT_VECTOR_RESERVE(*kernels, 1)) continue;
    LT_VECTOR_NEXT(*kernels) = line;
    line = NULL;
  }
  free(line);
  if (list) fclose(list);
}

static const char *position_after(const char *symbol) { return symbol + strlen(symbol) + 1; }

static void explain_nothing(const lt_options *given, const char *folder) {
  const char *pattern = given->values[LT_OPTION_RECORD_KERNEL];
  const char *launch = given->values[LT_OPTION_RECORD_LAUNCH];
  lines kernels = {0};
  bool has_match = false;
  read_kernels(folder, &kernels);
  LT_FOR_EACH(char *, kernel, kernels)
    has_match |= lt_folder_is_match(pattern, *kernel, position_after(*kernel));
  if (!kernels.count) lt_terminal_fail(lt_fail("nothing was recorded: no kernel ran on a device"));
  else if (!has_match) lt_terminal_fail(lt_fail("no kernel matches '%s'; these ran:", pattern));
  else if (!launch) lt_terminal_fail(lt_fail("nothing was recorded"));
  else lt_terminal_fail(lt_fail("nothing was recorded; was a kernel launched %s times?", launch));
  LT_FOR_EACH(char *, kernel, kernels) {
    if (!has_match) lt_recording_list_kernel(stderr, *kernel, position_after(*kernel));
    free(*kernel);
  }
  LT_VECTOR_FREE(kernels);
}

static lt_status report_launch(const char *folder, long number) {
  char path[PATH_MAX];
  lt_launch_file file;
  struct stat facts = {0};
  LT_TRY(lt_folder_path(path, folder, LT_FOLDER_LAUNCH "%ld", number));
  LT_TRY(lt_launch_file_open(path, &file));
  fstat(file.descriptor, &facts);
  fputs("lighter: recorded ", stderr);
  lt_terminal_print(stderr, lt_launch_file_kernel(&file).text);
  fprintf(stderr, " in %s, %s%s\n", path, lt_cell_bytes((uint64_t)facts.st_size).text,
          !file.is.launch->time_ns ? ", with no results, as it did not end"
          : file.is.launch->flags & LT_LAUNCH_WAS_OVERLAPPED ? ", but other work ran beside it"
                                                             : "");
  lt_launch_file_close(&file);
  return LT_OK;
}

// False if there is nothing to replay.
static bool report(const lt_options *given, const char *folder) {
  lt_recording_numbers launches = {0};
  setvbuf(stderr, NULL, _IOLBF, 0); // so that the lines of ranks do not mingle
  lt_status status = lt_recording_list(folder, LT_FOLDER_LAUNCH, &launches);
  LT_FOR_EACH(const long, number, launches)
    if (!status) status = report_launch(folder, *number);
  bool has_any = !status && launches.count;
  if (status) lt_terminal_fail(status);
  else if (!has_any) explain_nothing(given, folder);
  LT_VECTOR_FREE(launches);
  return has_any;
}

static lt_status check_options(const lt_options *given) {
  const char *launch = given->values[LT_OPTION_RECORD_LAUNCH];
  uint64_t ordinal = 1;
  if (launch && (!lt_parse_count(launch, &ordinal) || !ordinal || ordinal > INT64_MAX))
    return lt_fail("--launch: '%.80s' is not a number from 1 up", launch);
  if (!given->values[LT_OPTION_RECORD_OUTPUT]) return lt_fail("no folder was given with -o");
  return *given->operands ? LT_OK : lt_fail("no program was given");
}

int lt_command_record(char **arguments) {
  char folder[PATH_MAX] = "";
  lt_options given = lt_options_read(&syntax, arguments);
  lt_status status = check_options(&given);
  if (status) return lt_command_misused("record", status);
  if ((status = prepare(&given, folder))) return lt_terminal_fail(status);
  lt_ending ending = lt_launch_program(given.operands);
  if (ending.has_started && !report(&given, folder) && !ending.outcome)
    ending.outcome = W_EXITCODE(EXIT_FAILURE, 0);
  lt_child_end_alike(ending.outcome);
}
