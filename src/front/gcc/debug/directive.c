#include "front/gcc/debug/directive.h"

#include <ctype.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define BLANKS " \t\r\n"

static size_t word_length(const char *text) {
  size_t length = 0;
  while (isalnum((unsigned char)text[length]) || text[length] == '_') length++;
  return length;
}

static char *skip_blanks(char *text) {
  while (*text && strchr(BLANKS, *text)) text++;
  return text;
}

// `list` has a blank before and after each word.
static bool is_listed(const char *word, size_t length, const char *list) {
  char wanted[32];
  return snprintf(wanted, sizeof wanted, " %.*s ", (int)length, word) < (int)sizeof wanted &&
         strstr(list, wanted);
}

static bool take_word(char **text, const char *list) {
  char *word = skip_blanks(*text);
  *text = word + word_length(word);
  return is_listed(word, word_length(word), list);
}

// Cuts the text at a last character that is `mark`, and tells whether it was.
static bool take_last(char *text, char mark) {
  size_t length = strlen(text);
  while (length && strchr(BLANKS, text[length - 1])) length--;
  bool is_marked = length && text[length - 1] == mark;
  text[length - is_marked] = '\0';
  return is_marked;
}

typedef struct {
  char *text; // null for a line that is no part of a directive
  bool continues_earlier, goes_on;
} piece;

static piece read_c(char *line, bool is_expected) {
  piece found = {line, is_expected, take_last(line, '\\')};
  if (is_expected) return found;
  found.text = skip_blanks(line);
  if (*found.text != '#') return (piece){0};
  found.text++;
  bool is_directive = take_word(&found.text, " pragma ") && take_word(&found.text, " omp acc ");
  return is_directive ? found : (piece){0};
}

// Fixed form marks a continuation in the sixth column, and free form at the end of the line before.
static piece read_fortran(char *line, bool is_expected) {
  enum { SENTINEL = 5 };
  for (char *at = line; *at; at++)
    if (*at >= 'A' && *at <= 'Z') *at += 'a' - 'A'; // whatever the program's locale
  char *start = skip_blanks(line);
  if (!(*start == '!' || (start == line && (*start == 'c' || *start == '*'))) ||
      (strncmp(start + 1, "$omp", 4) != 0 && strncmp(start + 1, "$acc", 4) != 0))
    return (piece){.goes_on = is_expected};
  char *text = start + SENTINEL;
  bool is_marked = !is_expected && start == line && !strchr(BLANKS "0", *text);
  if (is_marked || *text == '0') text++;
  else if (*skip_blanks(text) == '&') text = skip_blanks(text) + 1;
  *strchrnul(text, '!') = '\0';
  return (piece){text, is_expected || is_marked, take_last(text, '&')};
}

static bool append(lt_directive *directive, const char *text) {
  size_t length = strlen(text);
  if (!LT_VECTOR_RESERVE(directive->text, length + 1)) return false;
  memcpy(directive->text.at + directive->text.count, text, length + 1);
  directive->text.count += length;
  return true;
}

// Leaves the directive in the text, or else the line alone, with no number.
static bool gather(FILE *source, unsigned wanted, bool is_fortran, lt_directive *directive) {
  char *line = NULL;
  size_t capacity = 0;
  bool goes_on = false, has_room = true;
  unsigned number = 0;
  while (has_room && getline(&line, &capacity, source) >= 0) {
    piece found = (is_fortran ? read_fortran : read_c)(line, goes_on);
    goes_on = found.goes_on;
    if (++number > wanted && !found.continues_earlier) {
      if (found.text || !goes_on) break;
    } else if (found.text) {
      if (!found.continues_earlier) directive->line = number, directive->text.count = 0;
      has_room = append(directive, found.text);
    } else if (number == wanted) {
      directive->line = 0, directive->text.count = 0;
      has_room = append(directive, line);
      break;
    }
  }
  free(line);
  return has_room && number >= wanted && directive->text.at;
}

static void drop_c_comments(char *text) {
  for (char *at = text; (at = strchr(at, '/')); at++) {
    char *end = at[1] == '*' ? strstr(at + 2, "*/") : NULL;
    if (end) memset(at, ' ', (size_t)(end + 2 - at));
    else if (at[1] == '/' || at[1] == '*') at[0] = at[1] = '\0';
  }
}

// The first of those characters outside brackets, or the end. C++'s "::" is no colon.
static char *find_outside(char *text, const char *marks) {
  for (int depth = 0; *text; text++) {
    if (text[0] == ':' && text[1] == ':') text++;
    else if (!depth && strchr(marks, *text)) break;
    else depth += !!strchr("([", *text) - !!strchr(")]", *text);
  }
  return text;
}

static void add_item(lt_directive *directive, char *text, lt_use use, bool is_implied) {
  char *end = text = skip_blanks(text);
  for (const char *at = text; *at; at++)
    if (!strchr(BLANKS, *at)) *end++ = *at;
    else if (!strchr(BLANKS, at[1])) *end++ = ' ';
  *end = '\0';
  if (*text && !strchr(text, ';') && LT_VECTOR_RESERVE(directive->items, 1))
    LT_VECTOR_NEXT(directive->items) = (lt_written_item){text, use, is_implied};
}

static lt_use use_of(const char *word, size_t length) {
  static const char *const words[] = {
      [LT_USE_ALLOC] = " alloc release delete create pcreate present_or_create present no_create ",
      [LT_USE_TO] = " to copyin pcopyin present_or_copyin ",
      [LT_USE_FROM] = " from copyout pcopyout present_or_copyout self host ",
      [LT_USE_TOFROM] = " tofrom copy pcopy present_or_copy reduction ",
      [LT_USE_PRIVATE] = " firstprivate ",
      [LT_USE_DEVICE_ADDRESS] = " is_device_ptr has_device_addr deviceptr ",
      [LT_USE_QUERY] = " use_device_ptr use_device_addr use_device "};
  lt_use use = 0;
  while (use < LT_USE_ANY && !is_listed(word, length, words[use])) use++;
  return use;
}

// A map's type is among its modifiers. Without one, it is what the construct allows.
static lt_use use_of_map(const lt_gcc_call *call, char *modifiers) {
  for (char *at = modifiers; at && *at; at += *at != '\0') {
    char *word = at = skip_blanks(at);
    if (take_word(&at, " to from tofrom alloc release delete "))
      return use_of(word, word_length(word));
    at = find_outside(at, ", ");
  }
  if (call->kind == LT_CONSTRUCT_EXIT) return LT_USE_FROM;
  return call->kernel || call->is_region ? LT_USE_TOFROM : LT_USE_TO;
}

static void read_clause(const lt_gcc_call *call, const char *name, char *list,
                        lt_directive *directive) {
  size_t length = word_length(name);
  char *colon = find_outside(list, ":"), *modifiers = *colon ? list : NULL;
  if (modifiers) *colon = '\0', list = colon + 1;
  lt_use use =
      is_listed(name, length, " map ") ? use_of_map(call, modifiers) : use_of(name, length);
  if (call->is_openacc && is_listed(name, length, " device ")) use = LT_USE_TO;
  if (call->kernel && is_listed(name, length, " self ")) return; // a condition
  for (bool has_more = use != LT_USE_ANY; has_more;) {
    char *end = find_outside(list, ",");
    has_more = *end;
    *end = '\0';
    add_item(directive, list, use, is_listed(name, length, " reduction "));
    list = end + 1;
  }
}

static void read_clauses(const lt_gcc_call *call, lt_directive *directive) {
  for (char *at = directive->text.at; *(at += strspn(at, BLANKS ","));) {
    char *name = at;
    directive->is_combined |=
        take_word(&at, call->is_openacc ? " loop " : " teams parallel simd loop ");
    if (at == name) return;
    if (*(at = skip_blanks(at)) != '(') continue;
    char *list = at + 1;
    if (!*(at = find_outside(list, ")"))) return;
    *at++ = '\0';
    read_clause(call, name, list, directive);
  }
}

static bool read_routine(const lt_gcc_call *call, lt_directive *directive) {
  char *name = strstr(directive->text.at, "acc_");
  if (!call->is_openacc || call->maps.count != 1 || !name || strstr(name + 1, "acc_")) return false;
  char *argument = skip_blanks(name + word_length(name));
  if (*argument++ != '(') return false;
  char *end = find_outside(argument, ",)");
  if (!*end) return false;
  *end = '\0';
  argument = skip_blanks(argument);
  if (*argument == '(') argument = find_outside(argument + 1, ")"); // a cast
  argument += strspn(argument, BLANKS ")&");
  if (word_length(argument) && !*find_outside(argument, "+*"))
    add_item(directive, argument, LT_USE_ANY, false);
  return true;
}

bool lt_directive_read(const lt_gcc_call *call, const char *path, unsigned line, bool is_fortran,
                       lt_directive *directive) {
  struct stat status;
  int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (descriptor < 0) return false;
  FILE *source =
      fstat(descriptor, &status) == 0 && S_ISREG(status.st_mode) ? fdopen(descriptor, "r") : NULL;
  if (!source) {
    close(descriptor);
    return false;
  }
  bool is_read = gather(source, line, is_fortran, directive);
  fclose(source);
  if (!is_read) return false;
  directive->written_at = status.st_mtim;
  if (!is_fortran) drop_c_comments(directive->text.at);
  if (!directive->line) {
    directive->line = line;
    return read_routine(call, directive);
  }
  char *first = directive->text.at;
  if (call->is_openacc ? take_word(&first, " end loop ") : !take_word(&first, " target "))
    return false;
  read_clauses(call, directive);
  return true;
}

void lt_directive_free(lt_directive *directive) {
  LT_VECTOR_FREE(directive->text);
  LT_VECTOR_FREE(directive->items);
  *directive = (lt_directive){0};
}
