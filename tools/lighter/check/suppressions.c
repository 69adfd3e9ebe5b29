#include "suppressions.h"

#include <errno.h>
#include <iconv.h>

enum { MOST_MIB = 16 };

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

size_t lt_suppressions_apply(lt_suppressions *suppressions, lt_findings *findings) {
  size_t before = findings->list.count, kept = 0;
  LT_FOR_EACH(const lt_finding, finding, findings->list) {
    bool is_matched = false;
    LT_FOR_EACH(lt_suppression, suppression, suppressions->list)
      if (lt_rule_matches(&suppression->rule, finding)) is_matched = suppression->was_used = true;
    if (!is_matched) findings->list.at[kept++] = *finding;
  }
  findings->list.count = kept;
  return before - kept;
}

void lt_suppressions_free(lt_suppressions *suppressions) {
  LT_FOR_EACH(char *, text, suppressions->texts) free(*text);
  LT_VECTOR_FREE(suppressions->texts);
  LT_VECTOR_FREE(suppressions->list);
}
