#include "base/source.h"
#include "cell.h"
#include "groups.h"
#include "reports.h"
#include "waste.h"

#include <inttypes.h>
#include <limits.h>
#include <sys/wait.h>

enum { TOP_KERNELS = 3, TOP_VARIABLES = 4, TOP_GROUPS = 5 };
enum { MOST_SCREENS = 4, MOST_BRIEF_LINES = 8 };
enum { NAME_WIDTH = 20, PLACE_WIDTH = 26, FUNCTION_WIDTH = 38, PROGRAM_WIDTH = 28 };

static void print_column(FILE *out, const char *text, int width) {
  int left = lt_cell_print(out, text, width);
  fprintf(out, "%*s", left + 1, "");
}

// Without its parameters, since its line tells it from its overloads.
static lt_label short_name(const char *function) {
  lt_label name;
  const char *end = strrchr(function, ')');
  for (int depth = 0; end && end > function; end--)
    if ((depth += (*end == ')') - (*end == '(')) == 0) break;
  snprintf(name.text, sizeof name.text, "%.*s",
           end && end > function ? (int)(end - function) : INT_MAX, function);
  return name;
}

// A path that is too long loses its folders first.
static void print_place(FILE *out, const lt_origin *origin) {
  char text[PATH_MAX];
  lt_source_place place = origin->place;
  if (place.file) snprintf(text, sizeof text, "%.4000s:%" PRIu64, place.file->shown, place.line);
  else if (place.line)
    snprintf(text, sizeof text, "%s:%" PRIu64, short_name(origin->function).text, place.line);
  else snprintf(text, sizeof text, "(unknown)");
  bool is_long = lt_cell_width(text) > PLACE_WIDTH;
  fputs("  ", out);
  print_column(out, text + (is_long ? lt_path_folder_length(text) : 0), PLACE_WIDTH);
}

static void print_item(FILE *out, const lt_origin *origin) {
  const char *name = lt_cell_width(origin->item) > NAME_WIDTH ? origin->variable : origin->item;
  print_place(out, origin);
  print_column(out, *name ? name : "(unnamed)", NAME_WIDTH);
}

static void print_process(FILE *out, const lt_digest *digest) {
  lt_cell_print(out, digest->program + lt_path_folder_length(digest->program), PROGRAM_WIDTH);
  fprintf(out, " (process %d", digest->profile->process);
  if (lt_digest_rank(digest) >= 0) fprintf(out, ", rank %d", lt_digest_rank(digest));
  fputc(')', out);
}

static void print_time(FILE *out, const lt_digest *digest, const char *label, uint64_t ns) {
  fprintf(out, "  %-11s%8s %3.0f%%  ", label, lt_cell_time(ns).text,
          100.0 * (double)ns / (double)LT_MAX(digest->run.ns, 1));
}

static void print_devices(FILE *out, const lt_digest *digest) {
  if (digest->devices.count != 1) {
    fprintf(out, "%zu devices", digest->devices.count);
    return;
  }
  const lt_profile *profile = digest->profile;
  fprintf(out, "device %d (", digest->devices.at[0]);
  lt_cell_print(out, lt_origins_text(profile, profile->devices[digest->devices.at[0]].kind), 10);
  fputc(')', out);
}

static uint64_t allocation_ns(const lt_digest *digest) {
  return digest->totals[LT_WORK_ALLOCATE].ns + digest->totals[LT_WORK_FREE].ns;
}

static void print_own_cost(FILE *out, const lt_digest *digest) {
  enum { NOTICEABLE_PART = 20 };
  if (digest->profile->hashing_ns <= digest->run.ns / NOTICEABLE_PART) return;
  print_time(out, digest, "profiling", digest->profile->hashing_ns);
  fprintf(out, "hashing %s to find waste\n", lt_cell_bytes(digest->profile->hashed_bytes).text);
}

static void print_totals(FILE *out, const lt_digest *digest) {
  const lt_profile_tally *totals = digest->totals;
  lt_profile_tally transfers = lt_work_transfers(totals);
  uint64_t launches = totals[LT_WORK_KERNEL].count, blocks = totals[LT_WORK_ALLOCATE].count;
  fputs("lighter profile: ", out);
  print_process(out, digest);
  fprintf(out, ", run time %s\n", lt_cell_time(digest->run.ns).text);
  print_time(out, digest, "kernels", totals[LT_WORK_KERNEL].ns);
  fprintf(out, "%s launch%s on ", lt_cell_count(launches).text, launches == 1 ? "" : "es");
  print_devices(out, digest);
  fputc('\n', out);
  print_time(out, digest, "transfers", transfers.ns);
  fprintf(out, "%s to the device, %s back", lt_cell_bytes(totals[LT_WORK_COPY_IN].bytes).text,
          lt_cell_bytes(totals[LT_WORK_COPY_OUT].bytes).text);
  if (totals[LT_WORK_ON_DEVICE].count)
    fprintf(out, ", %s on it", lt_cell_bytes(totals[LT_WORK_ON_DEVICE].bytes).text);
  if (transfers.bytes)
    fprintf(out, ", at %s", lt_cell_bandwidth(transfers.bytes, transfers.ns).text);
  fputc('\n', out);
  print_time(out, digest, "allocation", allocation_ns(digest));
  fprintf(out, "%s allocation%s; peak device memory %s\n", lt_cell_count(blocks).text,
          blocks == 1 ? "" : "s", lt_cell_bytes(digest->peak_bytes).text);
  print_own_cost(out, digest);
}

static void print_kernel(FILE *out, const lt_row *kernel) {
  lt_profile_tally work = kernel->work[LT_WORK_KERNEL];
  print_place(out, &kernel->origin);
  print_column(out, short_name(kernel->origin.function).text, FUNCTION_WIDTH);
  fprintf(out, "%11s %9s %9s\n", lt_cell_count(work.count).text,
          lt_cell_time(work.ns / LT_MAX(work.count, 1)).text, lt_cell_time(work.ns).text);
}

static void print_variable(FILE *out, const lt_row *variable) {
  lt_profile_tally transfers = lt_work_transfers(variable->work);
  print_item(out, &variable->origin);
  fprintf(out, "%17s %11s %9s %9s\n", lt_cell_bandwidth(transfers.bytes, transfers.ns).text,
          lt_cell_count(transfers.count).text, lt_cell_bytes(transfers.bytes).text,
          lt_cell_time(variable->weight).text);
}

static void print_heading(FILE *out, const char *title, const char *columns, size_t shown,
                          size_t count) {
  enum { WIDTH = 99 };
  int used = fprintf(out, "\n%s", title) - 1;
  if (count > shown) used += fprintf(out, " (top %zu of %zu)", shown, count);
  fprintf(out, "%*s\n", WIDTH - used, columns);
}

typedef struct {
  const char *title, *columns;
  size_t most;
  void (*print_row)(FILE *, const lt_row *);
} table;

static void print_table(FILE *out, const lt_rows_by_weight *rows, table form) {
  if (!rows->count) return;
  print_heading(out, form.title, form.columns, form.most, rows->count);
  for (size_t i = 0; i < LT_MIN(rows->count, form.most); i++) form.print_row(out, &rows->at[i]);
}

static lt_cell share_of_run(const lt_digest *digest, uint64_t ns) {
  double percent = 100.0 * (double)ns / (double)LT_MAX(digest->run.ns, 1);
  lt_cell cell = {"<1%"};
  if (percent >= 1) snprintf(cell.text, sizeof cell.text, "%.0f%%", percent);
  return cell;
}

static bool has_other_lines(const lt_digest *digest, const lt_group *group) {
  lt_source_place place = digest->findings.at[group->lead].origin.place;
  LT_FOR_EACH_FINDING(finding, digest, group)
  if (finding->origin.place.file != place.file || finding->origin.place.line != place.line)
    return true;
  return false;
}

static void print_kinds(FILE *out, const lt_digest *digest, const lt_group *group) {
  const char *separator = "    ";
  for (lt_waste first = 0, end; first < LT_WASTE_COUNT; first = end) {
    for (end = first; end < LT_WASTE_COUNT && lt_waste_kind(end) == lt_waste_kind(first);) end++;
    lt_profile_tally sum = {0};
    LT_FOR_EACH_FINDING(finding, digest, group)
    sum = lt_tally_sum((lt_profile_tally[]){sum, lt_tally_sum(finding->waste + first, end - first)},
                       2);
    if (!sum.count) continue;
    fprintf(out, "%s%s %s", separator, lt_waste_kind(first), lt_cell_count(sum.count).text);
    if (first != LT_WASTE_REPEATED_ALLOCATION) fprintf(out, " (%s)", lt_cell_bytes(sum.bytes).text);
    separator = ", ";
  }
  fputc('\n', out);
}

static void print_group(FILE *out, const lt_digest *digest, const lt_group *group) {
  const lt_row *lead = &digest->findings.at[group->lead];
  print_item(out, &lead->origin);
  fprintf(out, "%-*s%9s %7s", digest->link ? 18 : 32,
          has_other_lines(digest, group) ? "and other lines" : "",
          lt_cell_time(group->saving.ns).text, share_of_run(digest, group->saving.ns).text);
  if (digest->link) fprintf(out, " %13s", lt_cell_time(group->saving.estimated_ns).text);
  fputc('\n', out);
  print_kinds(out, digest, group);
  fprintf(out, "    fix: %s\n", lt_waste_fix(lead).text);
}

static void print_groups(FILE *out, const lt_digest *digest, const char *title,
                         const lt_group *groups, size_t shown, size_t count) {
  if (!shown) return;
  print_heading(out, title, digest->link ? "saves  of run  GPU estimate" : "saves  of run", shown,
                count);
  for (size_t i = 0; i < shown; i++) print_group(out, digest, &groups[i]);
}

static void print_verdict(FILE *out, const lt_digest *digest) {
  fprintf(out, "\n%s would save %s, %s of the run.\n",
          digest->groups.at->matters ? "Mending all the waste"
                                     : "Nothing is worth mending: all the waste together",
          lt_cell_time(digest->saving.ns).text, share_of_run(digest, digest->saving.ns).text);
  if (digest->link)
    fprintf(out, "On a GPU it would save an estimated %s, at %g us a copy and %g GB/s.\n",
            lt_cell_time(digest->saving.estimated_ns).text, digest->link->latency_us,
            digest->link->gigabytes_per_second);
}

// A short run is likely to be a trial, whose small waste may grow with its input.
static void print_waste(FILE *out, const lt_digest *digest, size_t top) {
  enum { SHORT_RUN_NS = 1000000000 };
  const lt_group *groups = digest->groups.at;
  size_t count = digest->groups.count, major = 0, most = top ? top : TOP_GROUPS;
  if (!count) {
    fputs("\nNo waste was found.\n", out);
    return;
  }
  while (major < count && groups[major].matters) major++;
  size_t shown = LT_MIN(top || digest->run.ns < SHORT_RUN_NS ? count : major, most);
  print_verdict(out, digest);
  print_groups(out, digest, "Worth mending", groups, LT_MIN(shown, major), major);
  if (shown > major)
    print_groups(out, digest, "Too small to matter in this run", groups + major, shown - major,
                 count - major);
  else if (count > major)
    fprintf(out, "%zu fix%s too small to matter; --top %zu lists all.\n", count - major,
            count - major == 1 ? " is" : "es are", count);
}

static void print_notes(FILE *out, const lt_digest *digest) {
  const lt_profile *profile = digest->profile;
  if (!profile->has_finished)
    fputs("The program did not finish, or left by _exit or exec. This is what it had done.\n", out);
  if (profile->dropped_events)
    fprintf(out, "Detail was dropped: the timeline lacks %s short events. Totals are exact.\n",
            lt_cell_count(profile->dropped_events).text);
  if (profile->forgotten_ranges)
    fputs("Some history of the data was dropped, so there may be more waste than is shown.\n", out);
  if (profile->lost_subjects)
    fputs("Detail was dropped: there are too many places, and the last count as one.\n", out);
  if (digest->lacks_lines)
    fputs("Build with -g or -gline-tables-only to get source lines and variables' names.\n", out);
}

static void print_screen(FILE *out, const lt_digest *digest, size_t top) {
  print_totals(out, digest);
  print_table(
      out, &digest->kernels,
      (table){"Kernels", "launches      each      time", top ? top : TOP_KERNELS, print_kernel});
  print_table(out, &digest->variables,
              (table){"Variables", "bandwidth      copies     bytes      time",
                      top ? top : TOP_VARIABLES, print_variable});
  print_waste(out, digest, top);
  print_notes(out, digest);
}

static void print_brief_line(FILE *out, const lt_digest *digest) {
  fputs("  ", out);
  print_process(out, digest);
  fprintf(out, ": kernels %s, transfers %s, %zu finding%s\n",
          lt_cell_time(digest->totals[LT_WORK_KERNEL].ns).text,
          lt_cell_time(lt_work_transfers(digest->totals).ns).text, digest->findings.count,
          digest->findings.count == 1 ? "" : "s");
}

static void print_many(FILE *out, const lt_digest *digests, size_t count, size_t top) {
  const lt_digest *busiest = digests;
  size_t unfinished = 0;
  for (const lt_digest *each = digests; each < digests + count; each++) {
    if (each->totals[LT_WORK_CONSTRUCT].ns > busiest->totals[LT_WORK_CONSTRUCT].ns) busiest = each;
    unfinished += !each->profile->has_finished;
  }
  print_screen(out, busiest, top);
  fprintf(out, "\nThat was the busiest of %zu processes", count);
  if (unfinished) fprintf(out, ", of which %zu did not finish", unfinished);
  fputs(". The others:\n", out);
  size_t shown = 0;
  for (const lt_digest *each = digests; each < digests + count; each++)
    if (each != busiest && shown++ < MOST_BRIEF_LINES) print_brief_line(out, each);
  if (shown > MOST_BRIEF_LINES)
    fprintf(out, "  and %zu more; --json writes a file for each\n", shown - MOST_BRIEF_LINES);
}

void lt_profile_write_text(FILE *out, const lt_digest *digests, size_t count, size_t top) {
  int outcome = digests->run.outcome;
  if (!digests->profile->process) {
    fputs("lighter profile: nothing was offloaded\n", out);
  } else if (count > MOST_SCREENS) {
    print_many(out, digests, count, top);
  } else {
    for (size_t i = 0; i < count; i++) {
      if (i) fputc('\n', out);
      print_screen(out, &digests[i], top);
    }
  }
  if (WIFSIGNALED(outcome))
    fprintf(out, "The run was ended by signal %d (%s).\n", WTERMSIG(outcome),
            strsignal(WTERMSIG(outcome)));
}
