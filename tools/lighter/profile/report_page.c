#include "base/json.h"
#include "reports.h"

#include <inttypes.h>

// In page/embed.S. The data goes between them.
extern const char lt_page_start[], lt_page_end[];

enum { LINES_AROUND = 3, LONGEST_LINE = 300 };

static void write_source(FILE *out, lt_source_place place) {
  uint64_t first = place.line > LINES_AROUND ? place.line - LINES_AROUND : 1;
  size_t count = lt_sources_line(place).size ? place.line + LINES_AROUND + 1 - first : 0;
  fprintf(out, "\"first_line\": %" PRIu64 ", \"lines\": [", first);
  for (size_t i = 0; i < count; i++) {
    lt_bytes line = lt_sources_line((lt_source_place){place.file, first + i});
    char text[LONGEST_LINE + 1] = "";
    if (line.size) memcpy(text, line.at, LT_MIN(line.size, LONGEST_LINE));
    if (i) fputc(',', out);
    lt_json_string(out, text);
  }
  fputc(']', out);
}

// In the order of the report's findings.
static void write_findings(FILE *out, const lt_digest *digest) {
  fputs(",\n\"findings\": [", out);
  for (size_t i = 0; i < digest->findings.count; i++) {
    lt_json_start_item(out, i, 0);
    fprintf(out, "{\"number\": %zu, ", digest->findings.at[i].number);
    write_source(out, digest->findings.at[i].origin.place);
    fputc('}', out);
  }
  fputc(']', out);
}

// Its findings are pairs of a bit in an event's waste, and a finding's number.
static void write_subject(FILE *out, const lt_digest *digest, uint32_t subject) {
  const lt_origin *origin = &digest->origins.at[subject];
  fprintf(out, "{\"construct\": %d, \"line\": %" PRIu64, (int)origin->construct,
          origin->place.line);
  lt_json_member(out, "file", lt_place_file_name(origin->place));
  lt_json_member(out, "item", origin->item);
  lt_json_member(out, "function", origin->function);
  fputs(", \"findings\": [", out);
  for (unsigned waste = 0, written = 0; waste < LT_WASTE_COUNT; waste++) {
    size_t number = lt_digest_finding_of(digest, subject, waste);
    if (number != SIZE_MAX) fprintf(out, "%s[%u, %zu]", written++ ? ", " : "", 1U << waste, number);
  }
  fputs("]}", out);
}

static void write_events(FILE *out, const lt_digest *digest) {
  const lt_profile *profile = digest->profile;
  uint32_t count = profile->event_count;
  fputs(",\n\"events\": [", out);
  for (size_t i = 0, written = 0; i < LT_MIN(count, LT_PROFILE_MOST_EVENTS); i++) {
    lt_profile_event event = profile->events[i];
    if (event.subject >= digest->origins.count || event.kind > LT_EVENT_LEVEL ||
        event.end_ns < event.start_ns)
      continue;
    fprintf(out, "%s\n[%" PRId64 ",%" PRIu64 ",%u,%u,%d,%d,%" PRIu64 ",%" PRIu64 ",%u]",
            written++ ? "," : "", (int64_t)(event.start_ns - profile->start_ns),
            event.end_ns - event.start_ns, event.kind, event.subject, event.device, event.thread,
            event.bytes, event.level, event.waste);
  }
  fputc(']', out);
}

static void write_data(FILE *out, const lt_digest *digest) {
  fputs("{\"report\": ", out);
  lt_profile_write_json(out, digest);
  write_findings(out, digest);
  fputs(",\n\"subjects\": [", out);
  for (uint32_t subject = 0; subject < digest->origins.count; subject++) {
    lt_json_start_item(out, subject, 0);
    write_subject(out, digest, subject);
  }
  fputc(']', out);
  write_events(out, digest);
  fputc('}', out);
}

// Only a '<' can end a script element, and JSON has one only within a string.
static ssize_t write_escaped(void *out, const char *bytes, size_t size) {
  for (const char *end = bytes + size, *mark; bytes < end; bytes = mark + (mark < end)) {
    mark = memchr(bytes, '<', (size_t)(end - bytes));
    if (!mark) mark = end;
    fwrite(bytes, 1, (size_t)(mark - bytes), out);
    if (mark < end) fputs("\\u003c", out);
  }
  return (ssize_t)size;
}

lt_status lt_profile_write_page(FILE *out, const lt_digest *digest) {
  FILE *data = fopencookie(out, "w", (cookie_io_functions_t){.write = write_escaped});
  if (!data) return lt_out_of_memory();
  fputs(lt_page_start, out);
  write_data(data, digest);
  fclose(data);
  fputs(lt_page_end, out);
  return LT_OK;
}
