#include "base/json.h"
#include "results.h"

#include <ctype.h>
#include <inttypes.h>
#include <sys/wait.h>

#define SCHEMA                                                                                     \
  "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"

static void write_rules(FILE *out) {
  for (size_t i = 0; i < LT_FINDING_KIND_COUNT; i++) {
    lt_json_start_item(out, i, 3);
    fprintf(out, "{\"id\": \"%s\", \"shortDescription\": {\"text\": ", lt_kinds[i].name);
    lt_json_string(out, lt_kinds[i].summary);
    fprintf(out, "}, \"defaultConfiguration\": {\"level\": \"%s\"}}",
            lt_kind_severity(&lt_kinds[i]));
  }
}

static void write_physical_location(FILE *out, lt_source_place place) {
  const char *path = place.file->shown;
  fprintf(out, "\"physicalLocation\": {\"artifactLocation\": {\"uri\": \"%s",
          *path == '/' ? "file://" : "");
  for (const unsigned char *at = (const unsigned char *)path; *at; at++) {
    if (isalnum(*at) || strchr("/-._~", *at)) fputc(*at, out);
    else fprintf(out, "%%%02X", *at);
  }
  fputs("\"}", out);
  if (place.line) fprintf(out, ", \"region\": {\"startLine\": %" PRIu64 "}", place.line);
  fputc('}', out);
}

// Viewers show little but the message, so the suggestion goes into it. Braces would be taken for
// placeholders, and "[TEXT](" for a link.
static void write_message(FILE *out, const char *text, const char *suggestion) {
  char *joined = malloc(2 * (strlen(text) + strlen(suggestion)) + sizeof "; "), *end = joined;
  const char *parts[] = {text, *suggestion ? "; " : "", suggestion};
  for (size_t i = 0; joined && i < LT_COUNT_OF(parts); i++) {
    bool has_link = strstr(parts[i], "](");
    for (const char *at = parts[i]; *at; *end++ = *at++) {
      if (strchr("{}", *at)) *end++ = *at;
      else if (has_link && strchr("[]", *at)) *end++ = '\\';
    }
    *end = '\0';
  }
  fputs("\"message\": {\"text\": ", out);
  lt_json_string(out, joined ? joined : text);
  fputc('}', out);
  free(joined);
}

static void write_location(FILE *out, const lt_finding *finding) {
  lt_source_place place = finding->message.place;
  if (!place.file && !*finding->kernel) return;
  fputs(", \"locations\": [{", out);
  if (place.file) write_physical_location(out, place);
  if (*finding->kernel) {
    fprintf(out, "%s\"logicalLocations\": [{\"kind\": \"function\"", place.file ? ", " : "");
    lt_json_member(out, "name", finding->kernel);
    fputs("}]", out);
  }
  fputs("}]", out);
}

static void write_result(FILE *out, const lt_findings *findings, const lt_finding *finding) {
  fprintf(out, "{\"ruleId\": \"%s\", \"ruleIndex\": %td, \"level\": \"%s\", ", finding->kind->name,
          finding->kind - lt_kinds, lt_kind_severity(finding->kind));
  write_message(out, finding->message.text, finding->suggestion);
  // Common readers keep it in 32 bits.
  fprintf(out, ", \"occurrenceCount\": %" PRIu64, LT_MIN(finding->count, (uint64_t)INT32_MAX));
  write_location(out, finding);
  fputs(", \"relatedLocations\": [", out);
  for (size_t i = 0; i < finding->note_count; i++) {
    const lt_remark *note = lt_findings_note(findings, finding, i);
    lt_json_start_item(out, i, 4);
    fprintf(out, "{\"id\": %zu, ", i + 1);
    write_message(out, note->text, "");
    if (note->place.file) {
      fputs(", ", out);
      write_physical_location(out, note->place);
    }
    fputc('}', out);
  }
  fputs("], \"properties\": {\"variable\": ", out);
  lt_json_string(out, finding->variable);
  fputs("}}", out);
}

static void write_notification(FILE *out, size_t *count, const char *level, const char *text,
                               lt_source_place place) {
  lt_json_start_item(out, (*count)++, 3);
  fprintf(out, "{\"level\": \"%s\", ", level);
  write_message(out, text, "");
  write_location(out, &(lt_finding){.message.place = place, .kernel = ""});
  fputc('}', out);
}

static void write_invocation(FILE *out, const lt_results *results) {
  int outcome = results->ending.outcome;
  lt_checked checked = lt_results_checked(results);
  bool has_finished = lt_results_has_finished(results);
  size_t count = 0;
  fprintf(out, "{\"executionSuccessful\": %s, \"%s\": %d, \"toolExecutionNotifications\": [",
          checked == LT_CHECKED_ALL && has_finished ? "true" : "false",
          WIFEXITED(outcome) ? "exitCode" : "exitSignalNumber",
          WIFEXITED(outcome) ? WEXITSTATUS(outcome) : WTERMSIG(outcome));
  if (checked == LT_CHECKED_NOTHING)
    write_notification(out, &count, "error", LT_NOTHING_WAS_CHECKED, (lt_source_place){0});
  LT_FOR_EACH(const lt_unchecked_region, region, results->findings.coverage.regions)
    write_notification(out, &count, lt_results_counts_region(results, region) ? "error" : "note",
                       lt_unchecked_describe(region).text, region->place);
  if (results->has_lost_records)
    write_notification(out, &count, "error", LT_RECORDS_WERE_LOST, (lt_source_place){0});
  if (!has_finished)
    write_notification(out, &count, "error", lt_results_describe_ending(results).text,
                       (lt_source_place){0});
  fputs("]}", out);
}

void lt_results_write_sarif(FILE *out, const lt_results *results) {
  fputs("{\n  \"$schema\": \"" SCHEMA "\",\n  \"version\": \"2.1.0\",\n  \"runs\": [{\n"
        "    \"tool\": {\"driver\": {\"name\": \"Lighter\", \"version\": \"" LIGHTER_VERSION
        "\", \"rules\": [",
        out);
  write_rules(out);
  fputs("\n    ]}},\n    \"invocations\": [", out);
  write_invocation(out, results);
  fputs("],\n    \"results\": [", out);
  for (size_t i = 0; i < results->findings.list.count; i++) {
    lt_json_start_item(out, i, 3);
    write_result(out, &results->findings, &results->findings.list.at[i]);
  }
  fputs("\n    ]\n  }]\n}\n", out);
}
