#include "cell.h"

#include "../terminal.h"
#include "base/utf8.h"

#include <inttypes.h>
#include <string.h>

// Three digits, in the first unit that they suffice for.
static lt_cell scale(double value, double step, const char *const *units, size_t count) {
  size_t unit = 0;
  for (; value >= 999.5 && unit + 1 < count; unit++) value /= step;
  int decimals = !unit || value >= 99.95 ? 0 : value >= 9.995 ? 1 : 2;
  lt_cell cell;
  snprintf(cell.text, sizeof cell.text, "%.*f %s", decimals, value, units[unit]);
  return cell;
}

lt_cell lt_cell_time(uint64_t ns) {
  static const char *const units[] = {"ns", "us", "ms", "s"};
  return scale((double)ns, 1000, units, LT_COUNT_OF(units));
}

lt_cell lt_cell_bytes(uint64_t bytes) {
  static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB", "PiB"};
  return scale((double)bytes, 1024, units, LT_COUNT_OF(units));
}

lt_cell lt_cell_bandwidth(uint64_t bytes, uint64_t ns) {
  static const char *const units[] = {"B/s", "KiB/s", "MiB/s", "GiB/s", "TiB/s"};
  if (!bytes || !ns) return (lt_cell){"-"};
  return scale((double)bytes * 1e9 / (double)ns, 1024, units, LT_COUNT_OF(units));
}

lt_cell lt_cell_count(uint64_t count) {
  char digits[24];
  lt_cell cell = {""};
  int length = snprintf(digits, sizeof digits, "%" PRIu64, count);
  for (int from = 0, to = 0; from < length; from++) {
    if (from && (length - from) % 3 == 0) cell.text[to++] = ',';
    cell.text[to++] = digits[from];
  }
  return cell;
}

// Returns its length in bytes. From U+1100 on it may be a wide one, and is taken to be.
static size_t measure_character(const char *text, int *width) {
  enum { FIRST_WIDE = 0x1100, ESCAPE_WIDTH = 4 };
  uint32_t code;
  size_t length = lt_utf8_decode((const unsigned char *)text, &code);
  bool is_escaped = !length || lt_utf8_is_control(code);
  length = LT_MAX(length, 1);
  *width = is_escaped ? ESCAPE_WIDTH * (int)length : code >= FIRST_WIDE ? 2 : 1;
  return length;
}

int lt_cell_width(const char *text) {
  int total = 0;
  for (int width; *text; total += width) text += measure_character(text, &width);
  return total;
}

int lt_cell_print(FILE *out, const char *text, int width) {
  static const char gap[] = "...";
  int rest = lt_cell_width(text), left = width;
  if (rest > width) {
    int head = (width - (int)strlen(gap)) / 2, next;
    for (size_t length; (length = measure_character(text, &next), next <= head); text += length) {
      char character[8] = "";
      lt_terminal_print(out, memcpy(character, text, length));
      head -= next, left -= next, rest -= next;
    }
    left -= fprintf(out, "%s", gap);
    for (; *text && rest > left; rest -= next) text += measure_character(text, &next);
  }
  lt_terminal_print(out, text);
  return left - rest;
}
