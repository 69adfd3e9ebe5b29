#include "base/parse.h"

#include <string.h>

static const char *skip_spaces(const char *text) { return text + strspn(text, " \t\r\n"); }

bool lt_parse_word(const char *text, const char *word) {
  for (text = skip_spaces(text); *word; text++, word++)
    if (lt_parse_lower(*text) != *word) return false;
  return *skip_spaces(text) == '\0';
}

bool lt_parse_switch(const char *text, uint64_t *value) {
  static const char *const off_and_on[] = {"0", "1", "off", "on", "false", "true", "no", "yes"};
  for (size_t i = 0; i < LT_COUNT_OF(off_and_on); i++) {
    if (!lt_parse_word(text, off_and_on[i])) continue;
    *value = i % 2;
    return true;
  }
  return false;
}

const char *lt_parse_leading_count(const char *text, uint64_t *value) {
  const char *first = skip_spaces(text), *digit = first;
  uint64_t count = 0;
  for (; *digit >= '0' && *digit <= '9'; digit++)
    if (__builtin_mul_overflow(count, 10, &count) ||
        __builtin_add_overflow(count, *digit - '0', &count))
      return NULL;
  if (digit == first) return NULL;
  *value = count;
  return skip_spaces(digit);
}

bool lt_parse_count(const char *text, uint64_t *value) {
  uint64_t count;
  const char *rest = lt_parse_leading_count(text, &count);
  if (!rest || *rest) return false;
  *value = count;
  return true;
}

bool lt_parse_size(const char *text, uint64_t *value) {
  static const char units[] = "kmgt";
  uint64_t count;
  const char *rest = lt_parse_leading_count(text, &count);
  if (!rest) return false;
  const char *unit = *rest ? strchr(units, lt_parse_lower(*rest)) : NULL;
  unsigned shift = unit ? 10 * (unsigned)(unit - units + 1) : 0;
  if (unit) rest++;
  bool ends_well =
      lt_parse_word(rest, "") || lt_parse_word(rest, "b") || (unit && lt_parse_word(rest, "ib"));
  if (!ends_well || count > UINT64_MAX >> shift) return false;
  *value = count << shift;
  return true;
}
