#include "../json_writer.h"
#include "results.h"

#include <sys/wait.h>

enum { JSON_VERSION = 1 };

static json_t *remark_of(const lt_remark *remark) {
  return LT_JSON_OBJECT({"message", lt_json_text(remark->text)},
                        {"file", lt_json_text(lt_place_file_name(remark->place))},
                        {"line", lt_json_count(remark->place.line)});
}

json_t *lt_results_variables_of(const lt_finding *finding) {
  json_t *variables = json_array();
  if (*finding->variable) variables = lt_json_append(variables, lt_json_text(finding->variable));
  LT_FOR_EACH(const char *, variable, finding->more_variables)
    variables = lt_json_append(variables, lt_json_text(*variable));
  return variables;
}

json_t *lt_results_ranks_of(const lt_finding *finding) {
  json_t *ranks = json_array();
  LT_FOR_EACH(const int, rank, finding->ranks) ranks = lt_json_append(ranks, json_integer(*rank));
  return ranks;
}

static json_t *finding_of(const lt_findings *findings, const lt_finding *finding) {
  json_t *notes = json_array();
  for (size_t i = 0; i < finding->note_count; i++)
    notes = lt_json_append(notes, remark_of(lt_findings_note(findings, finding, i)));
  return LT_JSON_OBJECT(
      {"severity", lt_json_text(lt_kind_severity(finding->kind))},
      {"kind", lt_json_text(finding->kind->name)}, {"variable", lt_json_text(finding->variable)},
      {"item", lt_json_text(finding->item)}, {"count", lt_json_count(finding->count)},
      {NULL, remark_of(&finding->message)}, {"suggestion", lt_json_text(finding->suggestion)},
      {"kernel", lt_json_text(finding->kernel)}, {"notes", notes},
      {"variables", lt_results_variables_of(finding)}, {"ranks", lt_results_ranks_of(finding)});
}

static json_t *region_of(const lt_unchecked_region *region) {
  lt_label message = lt_unchecked_describe(region);
  return LT_JSON_OBJECT(
      {"cause", lt_json_text(lt_unchecked_cause_name(region->cause))},
      {NULL, remark_of(&(lt_remark){.text = message.text, .place = region->place})});
}

lt_status lt_results_write_json(FILE *out, const lt_results *results) {
  static const char *const checked[] = {
      [LT_CHECKED_ALL] = "all", [LT_CHECKED_PART] = "part", [LT_CHECKED_NOTHING] = "nothing"};
  const lt_findings *findings = &results->findings;
  int outcome = results->ending.outcome;
  lt_json_writer json = {.out = out};
  lt_json_open(&json, NULL, "{");
  lt_json_put(&json, "version", json_integer(JSON_VERSION));
  lt_json_open(&json, "findings", "[");
  LT_FOR_EACH(const lt_finding, finding, findings->list)
    lt_json_put(&json, NULL, finding_of(findings, finding));
  lt_json_close(&json, "]");
  lt_json_put(&json, "errors", lt_json_count(results->errors));
  lt_json_put(&json, "warnings", lt_json_count(results->warnings));
  lt_json_put(&json, "suppressed", lt_json_count(results->suppressed));
  lt_json_put(&json, "checked", lt_json_text(checked[lt_results_checked(results)]));
  lt_json_open(&json, "unchecked", "[");
  LT_FOR_EACH(const lt_unchecked_region, region, findings->coverage.regions)
    lt_json_put(&json, NULL, region_of(region));
  lt_json_close(&json, "]");
  lt_json_put(&json, "kernel_ran", json_boolean(findings->coverage.kernel_ran));
  lt_json_put(&json, "finished", json_boolean(lt_results_has_finished(results)));
  bool has_exited = WIFEXITED(outcome);
  lt_json_put(&json, "exit_status", has_exited ? json_integer(WEXITSTATUS(outcome)) : json_null());
  lt_json_put(&json, "signal", has_exited ? json_null() : json_integer(WTERMSIG(outcome)));
  return lt_json_finish(&json);
}
