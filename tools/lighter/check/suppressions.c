#include "suppressions.h"

#include <errno.h>
#include <iconv.h>

enum { MOST_MIB = 16 };

// A file without it is of version 1, which had no rules with a line's text. base/output.c knows an
// earlier baseline by its first and last lines.
#define HEADING "# Suppressions for lighter check, version "
enum { VERSION = 2 };

typedef LT_VECTOR(char) buffer;

// Leaves room for a null byte.
static lt_status read_stream(FILE *stream, buffer *text) {
  do {
    if (!LT_VECTOR_RESERVE(*text, BUFSIZ + 1)) return lt_out_of_memory();
    text->count += fread(text->at + text->count, 1, BUFSIZ, stream);
    if (ferror(stream)) return lt_fail("%s", strerror(errno));
    if (text->count > MOST_MIB * LT_MIB)
      return lt_fail("it is larger than the limit of %d MiB", MOST_MIB);
  } while (!feof(stream));
  return LT_OK;
}

static lt_status convert_utf16(buffer *text) {
  buffer converted = {0};
  if (!LT_VECTOR_RESERVE(converted, 2 * text->count + 1)) return lt_out_of_memory();
  char *from = text->at, *to = converted.at;
  size_t unread = text->count, room = converted.capacity - 1;
  iconv_t converter = iconv_open("UTF-8", "UTF-16");
  if (converter != (iconv_t)-1) {
    iconv(converter, &from, &unread, &to, &room);
    iconv_close(converter);
  }
  converted.count = converted.capacity - 1 - room;
  LT_VECTOR_FREE(*text);
  *text = converted;
  return unread ? lt_fail("its UTF-16 cannot be converted; save it as UTF-8") : LT_OK;
}

static lt_status read_text(const char *path, buffer *text) {
  FILE *stream = fopen(path, "re");
  if (!stream) return lt_fail("%s", strerror(errno));
  lt_status status = read_stream(stream, text);
  fclose(stream);
  if (status) return status;
  lt_bytes bytes = {(const unsigned char *)text->at, text->count};
  if (lt_bytes_start_with(bytes, "\xff\xfe") || lt_bytes_start_with(bytes, "\xfe\xff"))
    LT_TRY(convert_utf16(text));
  // NOLINTNEXTLINE(clang-analyzer-security.ArrayBound): both sources of the text leave room
  LT_VECTOR_NEXT(*text) = '\0';
  return strlen(text->at) + 1 == text->count ? LT_OK : lt_fail("it is not text; save it as UTF-8");
}

static lt_status add_rules(lt_suppressions *suppressions, const char *path, char *text) {
  if (strncmp(text, HEADING, strlen(HEADING)) == 0 &&
      strtoul(text + strlen(HEADING), NULL, 10) > VERSION)
    return lt_fail("'%s' was written by a later Lighter; this one reads up to version %d", path,
                   VERSION);
  for (size_t line = 1; *text; line++) {
    char *end = text + strcspn(text, "\r\n");
    char *next = end + (*end != '\0') + (*end == '\r' && end[1] == '\n');
    *end = '\0';
    lt_suppression added = {.path = path, .line = line};
    lt_status status = lt_rule_parse(text, &added.rule);
    if (status) return lt_status_wrap(status, "%s:%zu", path, line);
    if (!LT_VECTOR_RESERVE(suppressions->list, 1)) return lt_out_of_memory();
    if (added.rule.kinds) LT_VECTOR_NEXT(suppressions->list) = added;
    text = next;
  }
  return LT_OK;
}

lt_status lt_suppressions_read(lt_suppressions *suppressions, const char *path) {
  if (!LT_VECTOR_RESERVE(suppressions->texts, 1)) return lt_out_of_memory();
  buffer text = {0};
  lt_status status = read_text(path, &text);
  LT_VECTOR_NEXT(suppressions->texts) = text.at;
  if (status) return lt_status_wrap(status, "cannot read '%s'", path);
  return add_rules(suppressions, path, text.at);
}

void lt_suppressions_apply(lt_suppressions *suppressions, lt_findings *findings) {
  LT_FOR_EACH(lt_finding, finding, findings->list)
    LT_FOR_EACH(lt_suppression, suppression, suppressions->list)
      if (lt_rule_matches(&suppression->rule, finding))
        finding->is_suppressed = suppression->was_used = true;
}

static int compare_texts(const void *one, const void *other) {
  return strcmp(*(char *const *)one, *(char *const *)other);
}

// Sorted, so that the order in which threads and ranks met them makes no difference to the file.
lt_status lt_suppressions_write(FILE *out, const lt_findings *findings) {
  char **rules = (char **)calloc(findings->list.count + 1, sizeof *rules);
  if (!rules) return lt_out_of_memory();
  size_t count = 0;
  lt_status status = LT_OK;
  LT_FOR_EACH(const lt_finding, finding, findings->list) {
    char *rule = status ? NULL : lt_rule_spell(finding);
    if (rule) rules[count++] = rule;
    else if (!status) status = lt_out_of_memory();
  }
  qsort((void *)rules, count, sizeof *rules, compare_texts);
  fprintf(out,
          HEADING "%d\n# --write-suppressions replaces this file. Keep other rules in another.\n",
          VERSION);
  for (size_t i = 0; i < count; i++)
    if (!i || strcmp(rules[i], rules[i - 1]) != 0) fprintf(out, "%s\n", rules[i]);
  fputs("# End of the baseline.\n", out);
  for (size_t i = 0; i < count; i++) free(rules[i]);
  free((void *)rules);
  return status;
}

void lt_suppressions_free(lt_suppressions *suppressions) {
  LT_FOR_EACH(char *, text, suppressions->texts) free(*text);
  LT_VECTOR_FREE(suppressions->texts);
  LT_VECTOR_FREE(suppressions->list);
}
