#include "base/json.h"
#include "results.h"

#include <inttypes.h>
#include <sys/wait.h>

enum { JSON_VERSION = 1 };

static void write_remark(FILE *out, const lt_remark *remark) {
  fputs("\"message\": ", out);
  lt_json_string(out, remark->text);
  lt_json_member(out, "file", lt_place_file_name(remark->place));
  fprintf(out, ", \"line\": %" PRIu64, remark->place.line);
}

static void write_finding(FILE *out, const lt_findings *findings, const lt_finding *finding) {
  fprintf(out, "{\"severity\": \"%s\"", lt_kind_severity(finding->kind));
  lt_json_member(out, "kind", finding->kind->name);
  lt_json_member(out, "variable", finding->variable);
  lt_json_member(out, "item", finding->item);
  fprintf(out, ", \"count\": %" PRIu64 ", ", finding->count);
  write_remark(out, &finding->message);
  lt_json_member(out, "suggestion", finding->suggestion);
  lt_json_member(out, "kernel", finding->kernel);
  fputs(", \"notes\": [", out);
  for (size_t i = 0; i < finding->note_count; i++) {
    lt_json_start_item(out, i, 3);
    fputc('{', out);
    write_remark(out, lt_findings_note(findings, finding, i));
    fputc('}', out);
  }
  fputs("]}", out);
}

static void write_coverage(FILE *out, const lt_results *results) {
  static const char *const words[] = {
      [LT_CHECKED_ALL] = "all", [LT_CHECKED_PART] = "part", [LT_CHECKED_NOTHING] = "nothing"};
  const lt_coverage *coverage = &results->findings.coverage;
  fprintf(out, "  \"checked\": \"%s\",\n  \"unchecked\": [", words[lt_results_checked(results)]);
  for (size_t i = 0; i < coverage->regions.count; i++) {
    const lt_unchecked_region *region = &coverage->regions.at[i];
    lt_label message = lt_unchecked_describe(region);
    lt_json_start_item(out, i, 2);
    fprintf(out, "{\"cause\": \"%s\", ", lt_unchecked_cause_name(region->cause));
    write_remark(out, &(lt_remark){.text = message.text, .place = region->place});
    fputc('}', out);
  }
  fprintf(out, "\n  ],\n  \"kernel_ran\": %s,\n  \"finished\": %s,\n",
          coverage->kernel_ran ? "true" : "false",
          lt_results_has_finished(results) ? "true" : "false");
}

void lt_results_write_json(FILE *out, const lt_results *results) {
  const lt_findings *findings = &results->findings;
  fprintf(out, "{\n  \"version\": %d,\n  \"findings\": [", JSON_VERSION);
  for (size_t i = 0; i < findings->list.count; i++) {
    lt_json_start_item(out, i, 2);
    write_finding(out, findings, &findings->list.at[i]);
  }
  fprintf(out, "\n  ],\n  \"errors\": %zu,\n  \"warnings\": %zu,\n  \"suppressed\": %zu,\n",
          results->errors, results->warnings, results->suppressed);
  write_coverage(out, results);
  int outcome = results->ending.outcome;
  if (WIFEXITED(outcome))
    fprintf(out, "  \"exit_status\": %d,\n  \"signal\": null\n}\n", WEXITSTATUS(outcome));
  else fprintf(out, "  \"exit_status\": null,\n  \"signal\": %d\n}\n", WTERMSIG(outcome));
}
