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

void lt_results_write_json(FILE *out, const lt_results *results) {
  const lt_findings *findings = &results->findings;
  fprintf(out, "{\n  \"version\": %d,\n  \"findings\": [", JSON_VERSION);
  for (size_t i = 0; i < findings->list.count; i++) {
    lt_json_start_item(out, i, 2);
    write_finding(out, findings, &findings->list.at[i]);
  }
  fprintf(out, "\n  ],\n  \"errors\": %zu,\n  \"warnings\": %zu,\n  \"suppressed\": %zu,\n",
          results->errors, results->warnings, results->suppressed);
  fprintf(out, "  \"kernel_ran\": %s,\n", findings->kernel_ran ? "true" : "false");
  int outcome = results->ending.outcome;
  if (WIFEXITED(outcome))
    fprintf(out, "  \"exit_status\": %d,\n  \"signal\": null\n}\n", WEXITSTATUS(outcome));
  else fprintf(out, "  \"exit_status\": null,\n  \"signal\": %d\n}\n", WTERMSIG(outcome));
}
