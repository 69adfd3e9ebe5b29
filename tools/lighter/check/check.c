// `lighter check`
#include "../child.h"
#include "../command.h"
#include "../environment.h"
#include "../terminal.h"
#include "allocation_name.h"
#include "base/rank.h"
#include "base/settings.h"
#include "request.h"
#include "results.h"

#include <sys/wait.h>
#include <unistd.h>

enum { EXIT_FINDINGS = 66, EXIT_UNCHECKED = 67 };

typedef struct {
  lt_check_request request;
  lt_journal journal;
  lt_locator locator;
  lt_results results;
  LT_VECTOR(char *) rank_paths;
} check;

// The ranks of a job would otherwise write over each other's findings.
static lt_status name_for_rank(check *run, const char **path) {
  char tag[24];
  if (!*path || lt_rank_of_program() < 0 || lt_output_is_stream(*path)) return LT_OK;
  snprintf(tag, sizeof tag, ".rank%d", lt_rank_of_program());
  char *tagged = LT_VECTOR_RESERVE(run->rank_paths, 1) ? lt_output_tag_path(*path, tag) : NULL;
  if (!tagged) return lt_out_of_memory();
  *path = LT_VECTOR_NEXT(run->rank_paths) = tagged;
  return LT_OK;
}

static lt_status read_suppressions(check *run) {
  const lt_check_request *request = &run->request;
  LT_FOR_EACH(const char *, path, request->options.repeated) {
    if (lt_output_is_same_file(*path, request->json.path) ||
        lt_output_is_same_file(*path, request->sarif.path))
      return lt_fail("'%s' holds suppressions; name another file for the report", *path);
    // A rank finds the baseline that it wrote under the same name.
    const char *own = *path;
    if (access(*path, F_OK) != 0) LT_TRY(name_for_rank(run, &own));
    LT_TRY(lt_suppressions_read(&run->results.suppressions, access(own, F_OK) == 0 ? own : *path));
  }
  return LT_OK;
}

static lt_status reserve_outputs(check *run) {
  lt_check_request *request = &run->request;
  lt_output *outputs[] = {&request->json, &request->sarif, &request->baseline};
  static const lt_option options[] = {LT_OPTION_CHECK_JSON, LT_OPTION_CHECK_SARIF,
                                      LT_OPTION_CHECK_WRITE_SUPPRESSIONS};
  for (size_t i = 0; i < LT_COUNT_OF(outputs); i++) {
    LT_TRY(name_for_rank(run, &outputs[i]->path));
    LT_TRY(lt_output_reserve(outputs[i]));
    for (size_t earlier = 0; earlier < i; earlier++)
      if (lt_output_is_same_file(outputs[earlier]->path, outputs[i]->path))
        return lt_fail("%s and %s both name '%s'", lt_option_flag(options[earlier]),
                       lt_option_flag(options[i]), outputs[earlier]->path);
  }
  return LT_OK;
}

// All that can be refused is refused here, before the program has spent any time.
static lt_status prepare(check *run) {
  LT_TRY(lt_settings_load());
  LT_TRY(read_suppressions(run));
  LT_TRY(lt_symbolizer_open(&run->locator.symbolizer));
  LT_TRY(lt_environment_select_lighter());
  LT_TRY(lt_environment_preload(LIGHTER_HEAP_FILE));
  LT_TRY(reserve_outputs(run));
  return lt_journal_create(LT_CHECK_VARIABLE, &run->journal);
}

static lt_status gather(check *run) {
  lt_results *results = &run->results;
  results->is_strict = run->request.options.values[LT_OPTION_CHECK_STRICT];
  LT_TRY(lt_findings_read(&results->findings, &run->journal, &run->locator));
  lt_journal_warn_of_damage(&run->journal);
  results->symbolizer_trouble = lt_symbolizer_trouble(&run->locator.symbolizer);
  LT_TRY(lt_findings_name_allocations(&results->findings));
  return lt_findings_merge(&results->findings);
}

static lt_status conclude(check *run) {
  lt_results *results = &run->results;
  lt_suppressions_apply(&results->suppressions, &results->findings);
  LT_TRY(lt_findings_fold(&results->findings, &results->suppressed));
  LT_FOR_EACH(const lt_finding, finding, results->findings.list)
    ++*(finding->kind->is_error ? &results->errors : &results->warnings);
  // They may have held the only error.
  results->has_lost_records = run->journal.is_damaged && !results->errors;
  return LT_OK;
}

// False, with a message, if it could not be written.
static bool write_file(lt_output *output, lt_status (*write_form)(FILE *, const lt_results *),
                       const lt_results *results) {
  if (!output->path) return true;
  lt_status status = lt_output_start(output);
  if (!status) status = lt_output_finish(output, write_form(output->stream, results));
  if (status) lt_terminal_fail(status);
  return !status;
}

static lt_status write_baseline(FILE *out, const lt_results *results) {
  return lt_suppressions_write(out, &results->findings);
}

static void write_text(const check *run) {
  // stderr itself has no buffer, and would take a system call for each character.
  static char buffer[BUFSIZ];
  setvbuf(stderr, buffer, _IOFBF, sizeof buffer);
  lt_results_write_text(stderr, &run->results, run->request.has_color);
  fflush(stderr);
}

// Returns how this process is to end, as from waitpid.
static int report(check *run) {
  const lt_results *results = &run->results;
  int outcome = results->ending.outcome, failed = outcome ? outcome : W_EXITCODE(EXIT_FAILURE, 0);
  // From here on, a symbolizer or a reader that does not read can hold this process up.
  lt_child_allow_interrupts();
  lt_status status = gather(run);
  // A mistyped command must not empty the last baseline.
  bool is_written = status || !results->ending.has_started ||
                    write_file(&run->request.baseline, write_baseline, results);
  if (!status) status = conclude(run);
  if (status) {
    lt_terminal_fail(status);
    return failed;
  }
  is_written &= write_file(&run->request.json, lt_results_write_json, results);
  is_written &= write_file(&run->request.sarif, lt_results_write_sarif, results);
  if (results->ending.has_started) write_text(run);
  if (results->errors || (results->is_strict && results->warnings))
    return W_EXITCODE(EXIT_FINDINGS, 0);
  if ((!outcome || lt_results_was_ended_for_child(results)) &&
      lt_results_checked(results) != LT_CHECKED_ALL)
    return W_EXITCODE(EXIT_UNCHECKED, 0);
  return is_written ? outcome : failed;
}

static int carry_out(char **arguments, check *run) {
  lt_status status = lt_check_request_read(arguments, &run->request);
  if (status) return W_EXITCODE(lt_command_misused("check", status), 0);
  if ((status = prepare(run))) return W_EXITCODE(lt_terminal_fail(status), 0);
  run->results.ending = lt_launch_program(run->request.options.operands);
  int outcome = report(run);
  lt_journal_close(&run->journal);
  return outcome;
}

int lt_command_check(char **arguments) {
  check run = {0};
  int outcome = carry_out(arguments, &run);
  lt_findings_free(&run.results.findings);
  lt_suppressions_free(&run.results.suppressions);
  lt_locator_free(&run.locator);
  LT_FOR_EACH(char *, path, run.rank_paths) free(*path);
  LT_VECTOR_FREE(run.rank_paths);
  LT_VECTOR_FREE(run.request.options.repeated);
  lt_child_end_alike(outcome);
}
