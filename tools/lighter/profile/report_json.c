#include "base/json.h"
#include "reports.h"
#include "waste.h"

#include <inttypes.h>
#include <sys/wait.h>

enum { VERSION = 1 };

static void write_number(FILE *out, const char *name, uint64_t number) {
  fprintf(out, ", \"%s\": %" PRIu64, name, number);
}

static void write_unless_negative(FILE *out, const char *name, int number) {
  if (number < 0) lt_json_member(out, name, NULL);
  else write_number(out, name, (uint64_t)number);
}

static void write_tally(FILE *out, const char *name, lt_profile_tally tally) {
  fprintf(out, ", \"%s\": {\"count\": %" PRIu64, name, tally.count);
  write_number(out, "bytes", tally.bytes);
  write_number(out, "time_ns", tally.ns);
  fputc('}', out);
}

static void write_data_work(FILE *out, const lt_profile_tally work[LT_WORK_COUNT]) {
  write_tally(out, "to_device", work[LT_WORK_COPY_IN]);
  write_tally(out, "from_device", work[LT_WORK_COPY_OUT]);
  write_tally(out, "on_device", work[LT_WORK_ON_DEVICE]);
  write_tally(out, "allocations", work[LT_WORK_ALLOCATE]);
}

static void write_place(FILE *out, const lt_origin *origin) {
  lt_json_member(out, "file", lt_place_file_name(origin->place));
  write_number(out, "line", origin->place.line);
  write_unless_negative(out, "device", origin->device);
}

static void write_kernel(FILE *out, const lt_row *kernel) {
  fputs("\"function\": ", out);
  lt_json_string(out, kernel->origin.function);
  lt_json_member(out, "symbol", kernel->origin.symbol);
  write_place(out, &kernel->origin);
  write_number(out, "count", kernel->work[LT_WORK_KERNEL].count);
  write_number(out, "time_ns", kernel->work[LT_WORK_KERNEL].ns);
}

static void write_name(FILE *out, const lt_origin *origin) {
  fputs("\"variable\": ", out);
  lt_json_string(out, origin->variable);
  lt_json_member(out, "item", origin->item);
  write_place(out, origin);
}

static void write_variable(FILE *out, const lt_row *variable) {
  write_name(out, &variable->origin);
  write_data_work(out, variable->work);
}

static void write_finding(FILE *out, const lt_row *finding) {
  lt_profile_tally waste = lt_row_waste(finding);
  fprintf(out, "\"kind\": \"%s\", ", lt_waste_kind(lt_waste_foremost(finding)));
  write_name(out, &finding->origin);
  lt_json_member(out, "direction", lt_waste_direction(finding));
  write_number(out, "count", waste.count);
  write_number(out, "bytes", waste.bytes);
  write_number(out, "saved_ns", waste.ns);
  lt_json_member(out, "fix", lt_waste_fix(finding));
}

static void write_rows(FILE *out, const char *name, const lt_rows_by_weight *rows,
                       void (*write_row)(FILE *, const lt_row *)) {
  fprintf(out, ",\n \"%s\": [", name);
  for (size_t i = 0; i < rows->count; i++) {
    lt_json_start_item(out, i, 1);
    fputc('{', out);
    write_row(out, &rows->at[i]);
    fputc('}', out);
  }
  fputc(']', out);
}

static void write_process(FILE *out, const lt_digest *digest) {
  const lt_profile *profile = digest->profile;
  int outcome = digest->run.outcome;
  lt_json_member(out, "program", digest->program);
  write_unless_negative(out, "process", profile->process ? profile->process : -1);
  write_unless_negative(out, "rank", lt_digest_rank(digest));
  fprintf(out, ", \"finished\": %s",
          (profile->process ? profile->has_finished : WIFEXITED(outcome)) ? "true" : "false");
  write_unless_negative(out, "exit_status", WIFEXITED(outcome) ? WEXITSTATUS(outcome) : -1);
  write_unless_negative(out, "signal", WIFSIGNALED(outcome) ? WTERMSIG(outcome) : -1);
}

static void write_totals(FILE *out, const lt_digest *digest) {
  const lt_profile *profile = digest->profile;
  fprintf(out, ",\n \"totals\": {\"run_ns\": %" PRIu64, digest->run.ns);
  write_number(out, "span_ns", profile->latest_ns - profile->start_ns);
  write_number(out, "peak_bytes", digest->peak_bytes);
  write_tally(out, "constructs", digest->totals[LT_WORK_CONSTRUCT]);
  write_tally(out, "kernels", digest->totals[LT_WORK_KERNEL]);
  write_data_work(out, digest->totals);
  write_tally(out, "frees", digest->totals[LT_WORK_FREE]);
  write_number(out, "hashed_bytes", profile->hashed_bytes);
  write_number(out, "hashing_ns", profile->hashing_ns);
  fprintf(out, "},\n \"dropped\": {\"events\": %" PRIu64, profile->dropped_events);
  write_number(out, "history", profile->forgotten_ranges);
  write_number(out, "places", profile->lost_subjects);
  fputc('}', out);
}

static void write_devices(FILE *out, const lt_digest *digest) {
  fputs(",\n \"devices\": [", out);
  for (size_t i = 0; i < digest->devices.count; i++) {
    const lt_profile_device *device = &digest->profile->devices[digest->devices.at[i]];
    lt_json_start_item(out, i, 1);
    fprintf(out, "{\"number\": %d", digest->devices.at[i]);
    lt_json_member(out, "kind", lt_origins_text(digest->profile, device->kind));
    lt_json_member(out, "uid", lt_origins_text(digest->profile, device->uid));
    write_number(out, "peak_bytes", device->peak_bytes);
    fputc('}', out);
  }
  fputc(']', out);
}

void lt_profile_write_json(FILE *out, const lt_digest *digest) {
  fprintf(out, "{\"version\": %d", VERSION);
  write_process(out, digest);
  write_totals(out, digest);
  write_devices(out, digest);
  write_rows(out, "kernels", &digest->kernels, write_kernel);
  write_rows(out, "variables", &digest->variables, write_variable);
  write_rows(out, "findings", &digest->findings, write_finding);
  fputs("}\n", out);
}
