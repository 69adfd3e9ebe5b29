#include "rule.h"

#include "base/parse.h"

#include <ctype.h>

enum { MOST_WORDS = 3, ALL_KINDS = (1 << LT_FINDING_KIND_COUNT) - 1 };

#define FORM "a rule is KIND FILE[:LINE] [VARIABLE]"

// Not fnmatch, since brackets are common in variables and mean nothing special there.
static bool fits(const char *pattern, const char *text) {
  const char *after_star = NULL, *retry = NULL;
  while (*text) {
    if (*pattern == '*') {
      after_star = ++pattern;
      retry = text;
    } else if (*pattern == *text) {
      pattern++;
      text++;
    } else if (after_star) {
      pattern = after_star;
      text = ++retry;
    } else {
      return false;
    }
  }
  return !pattern[strspn(pattern, "*")];
}

static bool fits_end(const char *pattern, const char *path) {
  if (fits(pattern, path)) return true;
  for (const char *slash = path; (slash = strchr(slash, '/'));)
    if (fits(pattern, ++slash)) return true;
  return false;
}

// A line's text up to any null byte.
static lt_bytes source_of(const lt_finding *finding) {
  lt_bytes line = lt_sources_line(finding->message.place);
  if (line.size) line.size = strnlen((const char *)line.at, line.size);
  return line;
}

static bool is_blank(unsigned char letter) { return letter <= ' ' || letter == 0x7f; }

// Whatever the blanks. Without the source, the rest of the rule has to do.
static bool is_same_source(const char *text, lt_bytes line) {
  if (!line.size) return true;
  for (size_t at = 0;; at++, text++) {
    while (at < line.size && is_blank(line.at[at])) at++;
    while (*text && is_blank((unsigned char)*text)) text++;
    if (at == line.size || !*text) return at == line.size && !*text;
    if (line.at[at] != (unsigned char)*text) return false;
  }
}

bool lt_rule_matches(const lt_rule *rule, const lt_finding *finding) {
  lt_source_place place = finding->message.place;
  return (rule->kinds >> (finding->kind - lt_kinds) & 1) &&
         (!rule->line || rule->line == place.line) &&
         (fits(rule->variable, finding->variable) || fits(rule->variable, finding->item)) &&
         (fits_end(rule->file, lt_place_file_name(place)) ||
          (place.file && fits_end(rule->file, place.file->absolute))) &&
         (!rule->source || is_same_source(rule->source, source_of(finding)));
}

// Text that is pasted or joined from several files has no-break spaces and byte order marks.
static char *skip_blanks(char *text) {
  for (;;) {
    if (isspace((unsigned char)*text)) text++;
    else if (strncmp(text, "\xc2\xa0", 2) == 0) text += 2;
    else if (strncmp(text, "\xef\xbb\xbf", 3) == 0) text += 3;
    else return text;
  }
}

// Takes the quotes out of the word at `*text`, ends it, and moves on to the next.
static lt_status take_word(char **text) {
  char *start = *text, *from = start, *to = start;
  while (*from && skip_blanks(from) == from) {
    bool is_quoted = strchr("\"'", *from) && (to == start || to[-1] == ':');
    if (!is_quoted) {
      *to++ = *from++;
      continue;
    }
    char *end = strchr(from + 1, *from);
    if (!end) return lt_fail("the quote %c is not closed", *from);
    for (from++; from < end;) *to++ = *from++;
    from++;
  }
  *text = skip_blanks(from);
  *to = '\0';
  return LT_OK;
}

typedef struct {
  char text[64];
} kind_pattern;

static kind_pattern spell_kind(const char *word, size_t length) {
  kind_pattern pattern = {""};
  for (size_t i = 0; i < LT_MIN(length, sizeof pattern.text - 1); i++)
    pattern.text[i] = (char)(word[i] == '_' ? '-' : tolower((unsigned char)word[i]));
  return pattern;
}

static lt_status parse_kinds(const char *word, size_t length, uint32_t *kinds) {
  kind_pattern pattern = spell_kind(word, length);
  uint32_t found = 0;
  for (size_t i = 0; i < LT_FINDING_KIND_COUNT; i++)
    if (fits(pattern.text, lt_kinds[i].name)) found |= 1U << i;
  if (!found)
    return lt_fail("'%.*s' is not a kind; the nearest is '%s'", (int)LT_MIN(length, 80), word,
                   lt_kind_nearest(pattern.text)->name);
  *kinds = found;
  return LT_OK;
}

// Takes FILE[:LINE[:COLUMN]]. `*rest` is what follows after another colon, and may be empty.
static lt_status parse_place(char *word, lt_rule *rule, char **rest) {
  char *colon = strchr(word, ':');
  while (colon && colon[1] && !strchr("0123456789*-", colon[1])) colon = strchr(colon + 1, ':');
  *rest = word + strlen(word);
  if (colon) {
    *colon = '\0';
    char *next = colon + 1, *line = strsep(&next, ":");
    if (*line && strcmp(line, "*") != 0 && (!lt_parse_count(line, &rule->line) || !rule->line))
      return lt_fail("'%.80s' is not a line number", line);
    if (next && isdigit((unsigned char)*next)) strsep(&next, ":");
    if (next) *rest = next;
  }
  while (strncmp(word, "./", 2) == 0) word += 2;
  rule->file = word;
  return LT_OK;
}

// Kinds have no dots or slashes, and are not followed by a line.
static bool starts_with_kind(const char *word) {
  const char *end = word + strcspn(word, ":./");
  return !*end || (*end == ':' && !isdigit((unsigned char)end[1]));
}

// `words` has room for a null after the last.
static lt_status parse_words(char **words, lt_rule *rule) {
  bool has_kind = starts_with_kind(*words);
  if (has_kind) {
    size_t length = strcspn(*words, ":");
    LT_TRY(parse_kinds(*words, length, &rule->kinds));
    if ((*words)[length] && (*words)[length + 1]) *words += length + 1;
    else words++;
  }
  if (!*words) return LT_OK;
  LT_TRY(parse_place(*words, rule, words));
  if (!**words) words++;
  if (!has_kind && *words && lt_kind_named(spell_kind(*words, strlen(*words)).text)) {
    LT_TRY(parse_kinds(*words, strlen(*words), &rule->kinds));
    words++;
  }
  if (*words && isdigit((unsigned char)**words))
    return lt_fail("'%.80s' is not a variable; " FORM, *words);
  if (*words) rule->variable = *words++;
  return *words ? lt_fail("unexpected '%.80s'; " FORM, *words) : LT_OK;
}

// Where the place ends in the first line of a report, or null if this is something else.
static char *find_severity(char *text) {
  for (char *at = text;
       *at && !(strchr("#|", *at) && (at == text || isspace((unsigned char)at[-1]))); at++)
    if (strncmp(at, ": error: ", strlen(": error: ")) == 0 ||
        strncmp(at, ": warning: ", strlen(": warning: ")) == 0)
      return at;
  return NULL;
}

static lt_status parse_report(char *text, char *severity, lt_rule *rule) {
  const lt_kind *kind = NULL;
  for (const char *at = severity; !kind && (at = strstr(at, " ["));) {
    at += strlen(" [");
    kind = lt_kind_named(spell_kind(at, strcspn(at, "]")).text);
  }
  if (!kind) return lt_fail("this line of a report lacks its [KIND]; " FORM);
  rule->kinds = 1U << (kind - lt_kinds);
  *severity = '\0';
  char *rest;
  if (strcmp(text, "lighter") != 0) return parse_place(text, rule, &rest);
  rule->file = "";
  return LT_OK;
}

static lt_status parse_typed(char *text, lt_rule *rule) {
  char *words[MOST_WORDS + 2] = {0};
  for (size_t count = 0; *text && *text != '#' && count <= MOST_WORDS; count++) {
    if (count && *text == '|' && skip_blanks(text + 1) != text + 1) {
      rule->source = text + 1;
      break;
    }
    words[count] = text;
    LT_TRY(take_word(&text));
  }
  if (*words) return parse_words(words, rule);
  rule->kinds = 0;
  return LT_OK;
}

lt_status lt_rule_parse(char *text, lt_rule *rule) {
  lt_rule parsed = {.kinds = ALL_KINDS, .file = "*", .variable = "*"};
  text = skip_blanks(text);
  char *severity = find_severity(text);
  LT_TRY(severity ? parse_report(text, severity, &parsed) : parse_typed(text, &parsed));
  *rule = parsed;
  return LT_OK;
}

// What a rule cannot say becomes a wildcard.
static void put_word(FILE *out, const char *word) {
  const char *quote = !*word || strpbrk(word, " '#|\xc2\xef") ? "\"" : "";
  fprintf(out, " %s", quote);
  for (const char *at = word; *at; at++)
    fputc((unsigned char)*at < ' ' || strchr("\":", *at) ? '*' : *at, out);
  fputs(quote, out);
}

static void put_source(FILE *out, lt_bytes line) {
  const char *gap = " | ";
  for (size_t at = 0; at < line.size; at++) {
    if (!is_blank(line.at[at])) {
      fprintf(out, "%s%c", gap, line.at[at]);
      gap = "";
    } else if (!*gap) {
      gap = " ";
    }
  }
}

char *lt_rule_spell(const lt_finding *finding) {
  char *rule = NULL;
  size_t size;
  FILE *out = open_memstream(&rule, &size);
  if (!out) return NULL;
  const char *file = lt_place_file_name(finding->message.place);
  while (strncmp(file, "../", 3) == 0) file += 3;
  fputs(finding->kind->name, out);
  put_word(out, file);
  put_word(out, finding->variable);
  put_source(out, source_of(finding));
  if (fclose(out) == 0) return rule;
  free(rule);
  return NULL;
}
