#include "../json_writer.h"
#include "results.h"

#include <ctype.h>
#include <sys/wait.h>

#define SCHEMA                                                                                     \
  "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"

static json_t *rule_of(const lt_kind *kind) {
  return json_pack("{s:s, s:{s:s}, s:{s:s}}", "id", kind->name, "shortDescription", "text",
                   kind->summary, "defaultConfiguration", "level", lt_kind_severity(kind));
}

static json_t *tool(void) {
  json_t *rules = json_array();
  for (size_t i = 0; i < LT_FINDING_KIND_COUNT; i++)
    rules = lt_json_append(rules, rule_of(&lt_kinds[i]));
  return json_pack("{s:{s:s, s:s, s:o}}", "driver", "name", "Lighter", "version", LIGHTER_VERSION,
                   "rules", rules);
}

static json_t *uri_of(const char *path) {
  char *uri = malloc(3 * strlen(path) + sizeof "file://");
  if (!uri) return NULL;
  char *end = stpcpy(uri, *path == '/' ? "file://" : "");
  for (const unsigned char *at = (const unsigned char *)path; *at; at++)
    end += snprintf(end, sizeof "%FF", isalnum(*at) || strchr("/-._~", *at) ? "%c" : "%%%02X", *at);
  json_t *string = json_string(uri);
  free(uri);
  return string;
}

// Empty for a place that is unknown.
static json_t *location_of(lt_source_place place) {
  if (!place.file) return json_object();
  json_t *physical = json_pack("{s:{s:o}}", "artifactLocation", "uri", uri_of(place.file->shown));
  if (place.line)
    physical = lt_json_merge(
        physical, json_pack("{s:{s:o}}", "region", "startLine", lt_json_count(place.line)));
  return LT_JSON_OBJECT({"physicalLocation", physical});
}

// The member "locations", or none.
static json_t *locations_of(lt_source_place place, const char *kernel) {
  if (!place.file && !*kernel) return json_object();
  json_t *location = location_of(place);
  if (*kernel)
    location = lt_json_merge(location, json_pack("{s:[{s:s, s:o}]}", "logicalLocations", "kind",
                                                 "function", "name", lt_json_text(kernel)));
  return json_pack("{s:[o]}", "locations", location);
}

// Viewers show little but the message, so the suggestion goes into it. Braces would be taken for
// placeholders, and "[TEXT](" for a link.
static json_t *message_of(const char *text, const char *suggestion) {
  char *joined = malloc(2 * (strlen(text) + strlen(suggestion)) + sizeof "; "), *end = joined;
  if (!joined) return NULL;
  const char *parts[] = {text, *suggestion ? "; " : "", suggestion};
  for (size_t i = 0; i < LT_COUNT_OF(parts); i++) {
    bool has_link = strstr(parts[i], "](");
    for (const char *at = parts[i]; *at; *end++ = *at++) {
      if (strchr("{}", *at)) *end++ = *at;
      else if (has_link && strchr("[]", *at)) *end++ = '\\';
    }
  }
  *end = '\0';
  json_t *message = LT_JSON_OBJECT({"text", lt_json_text(joined)});
  free(joined);
  return message;
}

static json_t *summary_of(const lt_finding *finding) {
  lt_label ranks = lt_finding_describe_ranks(finding);
  char *text;
  if (!*ranks.text) return message_of(finding->message.text, finding->suggestion);
  if (asprintf(&text, "%s (%s)", finding->message.text, ranks.text) < 0) return NULL;
  json_t *message = message_of(text, finding->suggestion);
  free(text);
  return message;
}

static json_t *result_of(const lt_findings *findings, const lt_finding *finding) {
  json_t *related = json_array();
  for (size_t i = 0; i < finding->note_count; i++) {
    const lt_remark *note = lt_findings_note(findings, finding, i);
    related = lt_json_append(related, LT_JSON_OBJECT({"id", lt_json_count(i + 1)},
                                                     {"message", message_of(note->text, "")},
                                                     {NULL, location_of(note->place)}));
  }
  return LT_JSON_OBJECT(
      {"ruleId", lt_json_text(finding->kind->name)},
      {"ruleIndex", json_integer(finding->kind - lt_kinds)},
      {"level", lt_json_text(lt_kind_severity(finding->kind))}, {"message", summary_of(finding)},
      // Common readers keep it in 32 bits.
      {"occurrenceCount", lt_json_count(LT_MIN(finding->count, (uint64_t)INT32_MAX))},
      {NULL, locations_of(finding->message.place, finding->kernel)}, {"relatedLocations", related},
      {"properties", LT_JSON_OBJECT({"variable", lt_json_text(finding->variable)},
                                    {"variables", lt_results_variables_of(finding)},
                                    {"ranks", lt_results_ranks_of(finding)})});
}

static void put_notification(lt_json_writer *json, const char *level, const char *text,
                             lt_source_place place) {
  lt_json_put(json, NULL,
              LT_JSON_OBJECT({"level", lt_json_text(level)}, {"message", message_of(text, "")},
                             {NULL, locations_of(place, "")}));
}

static void put_invocation(lt_json_writer *json, const lt_results *results) {
  int outcome = results->ending.outcome;
  lt_checked checked = lt_results_checked(results);
  bool has_finished = lt_results_has_finished(results);
  lt_source_place nowhere = {0};
  lt_json_open(json, "invocations", "[{");
  lt_json_put(json, "executionSuccessful", json_boolean(checked == LT_CHECKED_ALL && has_finished));
  if (WIFEXITED(outcome)) lt_json_put(json, "exitCode", json_integer(WEXITSTATUS(outcome)));
  else lt_json_put(json, "exitSignalNumber", json_integer(WTERMSIG(outcome)));
  lt_json_open(json, "toolExecutionNotifications", "[");
  if (checked == LT_CHECKED_NOTHING)
    put_notification(json, "error", LT_NOTHING_WAS_CHECKED, nowhere);
  LT_FOR_EACH(const lt_unchecked_region, region, results->findings.coverage.regions)
    put_notification(json, lt_results_counts_region(results, region) ? "error" : "note",
                     lt_unchecked_describe(region).text, region->place);
  if (results->has_lost_records) put_notification(json, "error", LT_RECORDS_WERE_LOST, nowhere);
  if (!has_finished)
    put_notification(json, "error", lt_results_describe_ending(results).text, nowhere);
  lt_json_close(json, "]");
  lt_json_close(json, "}]");
}

lt_status lt_results_write_sarif(FILE *out, const lt_results *results) {
  lt_json_writer json = {.out = out};
  lt_json_open(&json, NULL, "{");
  lt_json_put(&json, "$schema", lt_json_text(SCHEMA));
  lt_json_put(&json, "version", lt_json_text("2.1.0"));
  lt_json_open(&json, "runs", "[{");
  lt_json_put(&json, "tool", tool());
  put_invocation(&json, results);
  lt_json_open(&json, "results", "[");
  LT_FOR_EACH(const lt_finding, finding, results->findings.list)
    lt_json_put(&json, NULL, result_of(&results->findings, finding));
  lt_json_close(&json, "]");
  lt_json_close(&json, "}]");
  return lt_json_finish(&json);
}
