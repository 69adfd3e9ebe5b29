#include "reports.h"

#include <inttypes.h>

// In page/embed.S. The data goes between them.
extern const char lt_page_start[], lt_page_end[];

enum { LINES_AROUND = 3, LONGEST_LINE = 300 };

static json_t *source_of(const lt_row *finding) {
  lt_source_place place = finding->origin.place;
  uint64_t first = place.line > LINES_AROUND ? place.line - LINES_AROUND : 1;
  size_t count = lt_sources_line(place).size ? place.line + LINES_AROUND + 1 - first : 0;
  json_t *lines = json_array();
  for (size_t i = 0; i < count; i++) {
    lt_bytes line = lt_sources_line((lt_source_place){place.file, first + i});
    char text[LONGEST_LINE + 1] = "";
    if (line.size) memcpy(text, line.at, LT_MIN(line.size, LONGEST_LINE));
    lines = lt_json_append(lines, lt_json_text(text));
  }
  return LT_JSON_OBJECT({"number", lt_json_count(finding->number)},
                        {"first_line", lt_json_count(first)}, {"lines", lines});
}

// Its findings are pairs of a bit in an event's waste, and a finding's number.
static json_t *subject_of(const lt_digest *digest, uint32_t subject) {
  const lt_origin *origin = &digest->origins.at[subject];
  json_t *findings = json_array();
  for (unsigned waste = 0; waste < LT_WASTE_COUNT; waste++) {
    size_t number = lt_digest_finding_of(digest, subject, waste);
    if (number != SIZE_MAX)
      findings = lt_json_append(findings, json_pack("[i, o]", 1 << waste, lt_json_count(number)));
  }
  return LT_JSON_OBJECT({"kind", json_integer(origin->construct)},
                        {"construct", lt_json_count(digest->profile->subjects[subject].construct)},
                        {"line", lt_json_count(origin->place.line)},
                        {"file", lt_json_text(lt_place_file_name(origin->place))},
                        {"item", lt_json_text(origin->item)},
                        {"function", lt_json_text(origin->function)}, {"findings", findings});
}

static void put_events(lt_json_writer *json, const lt_digest *digest) {
  const lt_profile *profile = digest->profile;
  uint32_t count = profile->event_count;
  // No event before this time was dropped.
  if (profile->dropped_events && count >= LT_PROFILE_FIRST_EVENTS)
    lt_json_put(
        json, "complete_ns",
        lt_json_count(profile->events[LT_PROFILE_FIRST_EVENTS - 1].end_ns - profile->start_ns));
  lt_json_open(json, "events", "[");
  for (size_t i = 0; i < LT_MIN(count, LT_PROFILE_MOST_EVENTS); i++) {
    lt_profile_event event = profile->events[i];
    if (event.subject >= digest->origins.count || event.kind > LT_EVENT_LEVEL ||
        event.end_ns < event.start_ns)
      continue;
    lt_json_put_numbers(json, "[%" PRId64 ",%" PRIu64 ",%u,%u,%d,%d,%" PRIu64 ",%" PRIu64 ",%u]",
                        (int64_t)(event.start_ns - profile->start_ns),
                        event.end_ns - event.start_ns, event.kind, event.subject, event.device,
                        event.thread, event.bytes, event.level, event.waste);
  }
  lt_json_close(json, "]");
}

lt_status lt_profile_write_page(FILE *out, const lt_digest *digest) {
  lt_json_writer json = {.out = out, .is_dense = true, .is_in_html = true};
  fputs(lt_page_start, out);
  lt_json_open(&json, NULL, "{");
  lt_json_open(&json, "report", "{");
  lt_profile_put_members(&json, digest);
  lt_json_close(&json, "}");
  lt_json_open(&json, "findings", "["); // in the order of the report's
  LT_FOR_EACH(const lt_row, finding, digest->findings) lt_json_put(&json, NULL, source_of(finding));
  lt_json_close(&json, "]");
  lt_json_open(&json, "subjects", "[");
  for (uint32_t subject = 0; subject < digest->origins.count; subject++)
    lt_json_put(&json, NULL, subject_of(digest, subject));
  lt_json_close(&json, "]");
  put_events(&json, digest);
  LT_TRY(lt_json_finish(&json));
  fputs(lt_page_end, out);
  return LT_OK;
}
