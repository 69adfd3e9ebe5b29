// `lighter profile`
#include "../child.h"
#include "../cluster.h"
#include "../command.h"
#include "../environment.h"
#include "../launch.h"
#include "../options.h"
#include "../terminal.h"
#include "base/clock.h"
#include "base/parse.h"
#include "base/settings.h"
#include "files.h"
#include "groups.h"
#include "recordings.h"
#include "reports.h"

#include <sys/wait.h>
#include <unistd.h>

typedef struct {
  char **command;
  uint64_t top; // 0 unless it was given
  lt_link link;
  lt_profile_files files;
  lt_recordings recordings;
  lt_origins origins;
  LT_VECTOR(lt_digest) digests;
} profiling;

static const lt_syntax syntax = {
    "profile",
    "[OPTION...] -- PROGRAM [ARGUMENT...]\n\n"
    "Runs PROGRAM, and whatever it starts, and reports on stderr where its offloading took\n"
    "time and which lines wasted it. Exits as the program did. Build the program with -g to\n"
    "get source lines. Child processes and MPI ranks each get files of their own.",
    .operands = LT_TAKES_PROGRAM};

// Leaves the value alone if the option was not given.
static lt_status read_number(const lt_options *given, lt_option option, const char *unit,
                             double least, double *value) {
  enum { MOST = 1000000 };
  const char *text = given->values[option];
  if (!text) return LT_OK;
  char *end;
  double number = strtod(text, &end);
  if (end == text || *end || !(number >= least && number <= (double)MOST))
    return lt_fail("%s: '%s' is not a number of %s from %g to %d", lt_option_flag(option), text,
                   unit, least, MOST);
  *value = number;
  return LT_OK;
}

static lt_status read_options(const lt_options *given, profiling *run) {
  const char *top = given->values[LT_OPTION_PROFILE_TOP];
  run->command = given->operands;
  if (!*run->command) return lt_fail("no program was given");
  for (lt_form form = 0; form < LT_FORM_COUNT; form++)
    run->files.asked[form] = given->values[lt_form_option(form)];
  if (top && (!lt_parse_count(top, &run->top) || !run->top))
    return lt_fail("--top: '%s' is not a whole number from 1 on", top);
  run->link = (lt_link){.latency_us = 10, .gigabytes_per_second = 25}; // PCIe 4.0 x16
  LT_TRY(read_number(given, LT_OPTION_PROFILE_LATENCY, "microseconds", 0, &run->link.latency_us));
  return read_number(given, LT_OPTION_PROFILE_BANDWIDTH, "GB/s", 0.001,
                     &run->link.gigabytes_per_second);
}

// All that can be refused is refused here, before the program has spent any time.
static lt_status prepare(profiling *run) {
  run->origins.wants_source_text = run->files.asked[LT_FORM_PAGE];
  run->origins.wants_all_callers =
      run->top || run->files.asked[LT_FORM_PAGE] || run->files.asked[LT_FORM_JSON];
  LT_TRY(lt_settings_load());
  LT_TRY(lt_symbolizer_open(&run->origins.locator.symbolizer));
  LT_TRY(lt_cluster_begin());
  LT_TRY(lt_environment_select_lighter());
  LT_TRY(lt_recordings_create(&run->recordings));
  return lt_profile_files_reserve(&run->files);
}

// The program itself comes first, even if a child of it offloaded earlier.
static void put_program_first(const lt_profile **profiles, size_t count) {
  size_t at = 0;
  while (at < count && profiles[at]->parent != getpid()) at++;
  if (at == count) return;
  const lt_profile *program = profiles[at];
  for (; at; at--) profiles[at] = profiles[at - 1];
  profiles[0] = program;
}

static lt_status gather(profiling *run, lt_run whole) {
  lt_recordings *recordings = &run->recordings;
  LT_TRY(lt_recordings_read(recordings));
  put_program_first(recordings->profiles.at, recordings->profiles.count);
  if (!LT_VECTOR_RESERVE(run->digests, recordings->profiles.count)) return lt_out_of_memory();
  LT_FOR_EACH(const lt_profile *, profile, recordings->profiles) {
    lt_digest *digest = &LT_VECTOR_NEXT(run->digests);
    *digest = (lt_digest){.profile = *profile, .run = whole};
    LT_TRY(lt_digest_make(digest, &run->origins));
    LT_TRY(lt_groups_make(digest, &run->link));
  }
  return LT_OK;
}

// In one piece, so that the screens of ranks do not mingle.
static void write_text(const profiling *run) {
  static char buffer[4 * BUFSIZ];
  setvbuf(stderr, buffer, _IOFBF, sizeof buffer);
  lt_profile_write_text(stderr, run->digests.at, run->digests.count, run->top);
  if (run->origins.fortran.lacks_tool)
    fputs("Install llvm-dwarfdump to get the names of implicitly mapped variables.\n", stderr);
  if (lt_symbolizer_trouble(&run->origins.locator.symbolizer))
    fputs("Some lines are unknown for want of a working llvm-symbolizer or addr2line.\n", stderr);
  lt_profile_files_list(stderr, &run->files);
  fflush(stderr);
}

// Returns how this process is to end, as from waitpid.
static int run_and_report(profiling *run) {
  uint64_t start = lt_now_ns();
  lt_ending ending = lt_launch_program(run->command);
  int failed = ending.outcome ? ending.outcome : W_EXITCODE(EXIT_FAILURE, 0);
  // From here on, a symbolizer or a reader that does not read can hold this process up.
  lt_child_allow_interrupts();
  lt_status status = gather(run, (lt_run){lt_now_ns() - start, ending.outcome});
  if (status) {
    lt_terminal_fail(status);
    return failed;
  }
  bool is_written = lt_profile_files_write(&run->files, run->digests.at, run->digests.count);
  if (ending.has_started) write_text(run);
  return is_written ? ending.outcome : failed;
}

static int carry_out(char **arguments, profiling *run) {
  lt_options given = lt_options_read(&syntax, arguments);
  lt_status status = read_options(&given, run);
  if (status) return W_EXITCODE(lt_command_misused("profile", status), 0);
  status = prepare(run);
  if (status) return W_EXITCODE(lt_terminal_fail(status), 0);
  return run_and_report(run);
}

int lt_command_profile(char **arguments) {
  profiling run = {0};
  int outcome = carry_out(arguments, &run);
  LT_FOR_EACH(lt_digest, digest, run.digests) lt_digest_free(digest);
  LT_VECTOR_FREE(run.digests);
  lt_origins_free(&run.origins);
  lt_profile_files_free(&run.files);
  lt_recordings_close(&run.recordings);
  lt_child_end_alike(outcome);
}
