#include "groups.h"
#include "reports.h"
#include "waste.h"

#include <sys/wait.h>

enum { VERSION = 1 };

static json_t *unless_negative(int number) {
  return number < 0 ? json_null() : json_integer(number);
}

static json_t *tally_of(lt_profile_tally tally) {
  return LT_JSON_OBJECT({"count", lt_json_count(tally.count)},
                        {"bytes", lt_json_count(tally.bytes)},
                        {"time_ns", lt_json_count(tally.ns)});
}

static json_t *data_work_of(const lt_profile_tally work[LT_WORK_COUNT]) {
  return LT_JSON_OBJECT({"to_device", tally_of(work[LT_WORK_COPY_IN])},
                        {"from_device", tally_of(work[LT_WORK_COPY_OUT])},
                        {"on_device", tally_of(work[LT_WORK_ON_DEVICE])},
                        {"allocations", tally_of(work[LT_WORK_ALLOCATE])});
}

static json_t *line_of(lt_source_place place) {
  return LT_JSON_OBJECT({"file", lt_json_text(lt_place_file_name(place))},
                        {"line", lt_json_count(place.line)});
}

static json_t *place_of(const lt_origin *origin) {
  return LT_JSON_OBJECT({NULL, line_of(origin->place)}, {"device", unless_negative(origin->device)},
                        {"through", origin->through.file ? line_of(origin->through) : json_null()});
}

static json_t *kernel_of(const lt_row *kernel) {
  return LT_JSON_OBJECT({"function", lt_json_text(kernel->origin.function)},
                        {"symbol", lt_json_text(kernel->origin.symbol)},
                        {NULL, place_of(&kernel->origin)},
                        {"count", lt_json_count(kernel->work[LT_WORK_KERNEL].count)},
                        {"time_ns", lt_json_count(kernel->work[LT_WORK_KERNEL].ns)});
}

static json_t *name_of(const lt_origin *origin) {
  return LT_JSON_OBJECT({"variable", lt_json_text(origin->variable)},
                        {"item", lt_json_text(origin->item)}, {NULL, place_of(origin)});
}

static json_t *variable_of(const lt_row *variable) {
  return LT_JSON_OBJECT({NULL, name_of(&variable->origin)},
                        {"size_bytes", lt_json_count(variable->size)},
                        {NULL, data_work_of(variable->work)});
}

static json_t *finding_of(const lt_row *finding) {
  lt_profile_tally waste = lt_row_waste(finding);
  return LT_JSON_OBJECT(
      {"kind", lt_json_text(lt_waste_kind(lt_waste_foremost(finding)))},
      {NULL, name_of(&finding->origin)}, {"direction", lt_json_text(lt_waste_direction(finding))},
      {"count", lt_json_count(waste.count)}, {"bytes", lt_json_count(waste.bytes)},
      {"saved_ns", lt_json_count(waste.ns)}, {"fix", lt_json_text(lt_waste_fix(finding).text)});
}

static json_t *saving_of(const lt_digest *digest, lt_saving saving) {
  return LT_JSON_OBJECT(
      {"saved_ns", lt_json_count(saving.ns)},
      {"estimated_gpu_ns", digest->link ? lt_json_count(saving.estimated_ns) : json_null()});
}

static json_t *group_of(const lt_digest *digest, const lt_group *group) {
  const lt_row *lead = &digest->findings.at[group->lead];
  json_t *findings = json_array();
  LT_FOR_EACH_FINDING(finding, digest, group)
  findings = lt_json_append(findings, lt_json_count((size_t)(finding - digest->findings.at)));
  return LT_JSON_OBJECT({NULL, name_of(&lead->origin)},
                        {"fix", lt_json_text(lt_waste_fix(lead).text)}, {"findings", findings},
                        {NULL, saving_of(digest, group->saving)},
                        {"matters", json_boolean(group->matters)});
}

static json_t *link_of(const lt_link *link) {
  if (!link) return json_null();
  return LT_JSON_OBJECT(
      {"latency_ns", lt_json_count((uint64_t)(link->latency_us * 1e3 + 0.5))},
      {"bytes_per_second", lt_json_count((uint64_t)(link->gigabytes_per_second * 1e9 + 0.5))});
}

static json_t *totals_of(const lt_digest *digest) {
  const lt_profile *profile = digest->profile;
  return LT_JSON_OBJECT({"run_ns", lt_json_count(digest->run.ns)},
                        {"span_ns", lt_json_count(profile->latest_ns - profile->start_ns)},
                        {"peak_bytes", lt_json_count(digest->peak_bytes)},
                        {"constructs", tally_of(digest->totals[LT_WORK_CONSTRUCT])},
                        {"kernels", tally_of(digest->totals[LT_WORK_KERNEL])},
                        {NULL, data_work_of(digest->totals)},
                        {"frees", tally_of(digest->totals[LT_WORK_FREE])},
                        {"hashed_bytes", lt_json_count(profile->hashed_bytes)},
                        {"hashing_ns", lt_json_count(profile->hashing_ns)},
                        {NULL, saving_of(digest, digest->saving)});
}

static json_t *device_of(const lt_profile *profile, int number) {
  const lt_profile_device *device = &profile->devices[number];
  return LT_JSON_OBJECT({"number", json_integer(number)},
                        {"kind", lt_json_text(lt_origins_text(profile, device->kind))},
                        {"uid", lt_json_text(lt_origins_text(profile, device->uid))},
                        {"peak_bytes", lt_json_count(device->peak_bytes)});
}

static void put_rows(lt_json_writer *json, const char *key, const lt_rows_by_weight *rows,
                     json_t *(*describe)(const lt_row *)) {
  lt_json_open(json, key, "[");
  for (size_t i = 0; i < rows->count; i++) lt_json_put(json, NULL, describe(&rows->at[i]));
  lt_json_close(json, "]");
}

void lt_profile_put_members(lt_json_writer *json, const lt_digest *digest) {
  const lt_profile *profile = digest->profile;
  int outcome = digest->run.outcome;
  lt_json_put(json, "version", json_integer(VERSION));
  lt_json_put(json, "program", lt_json_text(digest->program));
  lt_json_put(json, "process", unless_negative(profile->process ? profile->process : -1));
  lt_json_put(json, "rank", unless_negative(lt_digest_rank(digest)));
  lt_json_put(json, "finished",
              json_boolean(profile->process ? profile->has_finished : WIFEXITED(outcome)));
  lt_json_put(json, "exit_status", unless_negative(WIFEXITED(outcome) ? WEXITSTATUS(outcome) : -1));
  lt_json_put(json, "signal", unless_negative(WIFSIGNALED(outcome) ? WTERMSIG(outcome) : -1));
  lt_json_put(json, "totals", totals_of(digest));
  lt_json_put(json, "dropped",
              LT_JSON_OBJECT({"events", lt_json_count(profile->dropped_events)},
                             {"history", lt_json_count(profile->forgotten_ranges)},
                             {"places", lt_json_count(profile->lost_subjects)}));
  lt_json_open(json, "devices", "[");
  LT_FOR_EACH(const int, number, digest->devices)
    lt_json_put(json, NULL, device_of(profile, *number));
  lt_json_close(json, "]");
  put_rows(json, "kernels", &digest->kernels, kernel_of);
  put_rows(json, "variables", &digest->variables, variable_of);
  put_rows(json, "findings", &digest->findings, finding_of);
  lt_json_open(json, "groups", "[");
  LT_FOR_EACH(const lt_group, group, digest->groups)
    lt_json_put(json, NULL, group_of(digest, group));
  lt_json_close(json, "]");
  lt_json_put(json, "gpu_link", link_of(digest->link));
}

lt_status lt_profile_write_json(FILE *out, const lt_digest *digest) {
  lt_json_writer json = {.out = out, .is_dense = true};
  lt_json_open(&json, NULL, "{");
  lt_profile_put_members(&json, digest);
  return lt_json_finish(&json);
}
