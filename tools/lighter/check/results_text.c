#include "../terminal.h"
#include "results.h"

#include <inttypes.h>
#include <sys/wait.h>

// As clang's.
#define BOLD "\033[1m"
#define RED "\033[0;1;31m"
#define MAGENTA "\033[0;1;35m"
#define CYAN "\033[0;1;36m"
#define PLAIN "\033[0m"

enum { MOST_LISTED = 10 };

typedef struct {
  FILE *out;
  bool has_color;
} printer;

static void set_style(printer to, const char *style) {
  if (to.has_color) fputs(style, to.out);
}

// `origin` is a file, the command's name, or empty.
static void print_start(printer to, const char *origin, uint64_t line, const char *color,
                        const char *severity) {
  if (*origin) {
    set_style(to, BOLD);
    lt_terminal_print(to.out, origin);
    if (line) fprintf(to.out, ":%" PRIu64, line);
    fputs(": ", to.out);
  }
  set_style(to, color);
  fprintf(to.out, "%s: ", severity);
  set_style(to, PLAIN);
}

static void print_note(printer to, const char *origin, uint64_t line, const char *lead,
                       const char *text) {
  if (!*text) return;
  print_start(to, origin, line, CYAN, "note");
  fputs(lead, to.out);
  lt_terminal_print(to.out, text);
  fputc('\n', to.out);
}

static void print_source(FILE *out, lt_source_place place) {
  enum { WIDEST = 240, TAB = 8 };
  lt_bytes line = lt_sources_line(place);
  if (!line.size) return;
  char text[WIDEST + TAB + 1];
  size_t taken = 0, length = 0;
  for (; taken < line.size && line.at[taken]; taken++) {
    bool continues_character = (line.at[taken] & 0xc0) == 0x80;
    if (length >= WIDEST + (continues_character ? 3U : 0)) break;
    if (line.at[taken] != '\t') text[length++] = (char)line.at[taken];
    else do
        text[length++] = ' ';
      while (length % TAB);
  }
  text[length] = '\0';
  fprintf(out, "%5" PRIu64 " | ", place.line);
  lt_terminal_print(out, text);
  fputs(taken < line.size ? "...\n" : "\n", out);
}

static void print_finding(printer to, const lt_findings *findings, const lt_finding *finding) {
  lt_source_place place = finding->message.place;
  print_start(to, place.file ? place.file->shown : "lighter", place.line,
              finding->kind->is_error ? RED : MAGENTA, lt_kind_severity(finding->kind));
  set_style(to, BOLD);
  lt_terminal_print(to.out, finding->message.text);
  fprintf(to.out, " [%s]", finding->kind->name);
  set_style(to, PLAIN);
  if (finding->count > 1) fprintf(to.out, " (%" PRIu64 " times)", finding->count);
  if (finding->ranks.count) fprintf(to.out, " (%s)", lt_finding_describe_ranks(finding).text);
  fputc('\n', to.out);
  print_source(to.out, place);
  for (size_t i = 0; i < LT_MIN(finding->note_count, MOST_LISTED); i++) {
    const lt_remark *note = lt_findings_note(findings, finding, i);
    print_note(to, lt_place_file_name(note->place), note->place.line, "", note->text);
  }
  if (finding->note_count > MOST_LISTED)
    print_note(to, "", 0, "", "it shows at more lines; --json lists them");
  print_note(to, "", 0, "in the kernel of ", finding->kernel);
  print_note(to, "", 0, "", finding->suggestion);
}

static void print_count(FILE *out, const char **separator, size_t count, const char *noun,
                        bool shows_none) {
  if (!count && !shows_none) return;
  fprintf(out, "%s%zu %s%s", *separator, count, noun, count == 1 ? "" : "s");
  *separator = ", ";
}

// The checker itself stops a program at some errors, which have said so.
static bool has_ended_early(const lt_results *results) {
  bool was_stopped = results->errors && results->ending.outcome == W_EXITCODE(EXIT_FAILURE, 0);
  return !lt_results_has_finished(results) && !was_stopped;
}

// "0 errors" is kept for a whole check, since people and scripts look for it.
static void print_summary(FILE *out, const lt_results *results) {
  lt_checked checked = lt_results_checked(results);
  bool is_cut = has_ended_early(results), is_whole = checked == LT_CHECKED_ALL && !is_cut;
  const char *separator = "";
  fputs("lighter: ", out);
  print_count(out, &separator, results->errors, "error", is_whole);
  print_count(out, &separator, results->warnings, "warning", is_whole);
  if (results->suppressed) fprintf(out, "%s%zu suppressed", separator, results->suppressed);
  if (!is_whole && (*separator || results->suppressed)) fputs("; ", out);
  if (is_cut)
    fprintf(out, "%s%s", lt_results_describe_ending(results).text,
            checked == LT_CHECKED_ALL ? ", so the check is incomplete" : "; ");
  if (checked == LT_CHECKED_NOTHING) fputs(LT_NOTHING_WAS_CHECKED, out);
  if (checked == LT_CHECKED_PART)
    fprintf(out, "%s, so the check is incomplete",
            results->has_lost_records ? LT_RECORDS_WERE_LOST : "some target regions ran unchecked");
  fputc('\n', out);
}

static void print_unchecked(printer to, const lt_coverage *coverage) {
  for (size_t i = 0; i < LT_MIN(coverage->regions.count, MOST_LISTED); i++) {
    const lt_unchecked_region *region = &coverage->regions.at[i];
    print_note(to, region->place.file ? region->place.file->shown : "lighter", region->place.line,
               "", lt_unchecked_describe(region).text);
  }
  if (coverage->regions.count > MOST_LISTED)
    print_note(to, "lighter", 0, "", "more regions ran unchecked; --json lists them");
}

void lt_results_write_text(FILE *out, const lt_results *results, bool has_color) {
  printer to = {out, has_color};
  bool lacks_lines = false;
  LT_FOR_EACH(const lt_finding, finding, results->findings.list) {
    print_finding(to, &results->findings, finding);
    lacks_lines |= !finding->message.place.line && !finding->has_debug_info;
  }
  print_unchecked(to, &results->findings.coverage);
  if (results->symbolizer_trouble) print_note(to, "lighter", 0, "", results->symbolizer_trouble);
  if (lacks_lines)
    print_note(to, "lighter", 0, "",
               "build with -g to get source lines and the names of variables");
  LT_FOR_EACH(const lt_suppression, rule, results->suppressions.list)
    if (!rule->was_used) print_note(to, rule->path, rule->line, "", "this rule matched nothing");
  print_summary(out, results);
}
