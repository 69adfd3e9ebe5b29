#include "kernel/llvm/rpc_format.h"

// The text is built in memory, so a wild width must not be obeyed.
enum { WIDEST = 1 << 20 };

static bool is_one_of(char letter, const char *letters) {
  return letter && strchr(letters, letter);
}

static uint64_t take_argument(lt_rpc_format *format, size_t size) {
  uint64_t value = 0;
  size_t start = format->is_packed ? format->used : lt_round_up(format->used, size);
  format->used = start + size;
  if (!lt_bytes_read(format->arguments, start, &value, size)) format->has_failed = true;
  return value;
}

static int take_digits(lt_rpc_format *format) {
  int number = 0;
  for (; is_one_of(*format->rest, "0123456789"); format->rest++)
    number = LT_MIN(number * 10 + (*format->rest - '0'), WIDEST + 1);
  return number;
}

static bool take_text(lt_rpc_format *format, const char *text) {
  bool is_next = strncmp(format->rest, text, strlen(text)) == 0;
  if (is_next) format->rest += strlen(text);
  return is_next;
}

static int take_number(lt_rpc_format *format) {
  return take_text(format, "*") ? (int)take_argument(format, sizeof(int)) : take_digits(format);
}

static unsigned take_bits(lt_rpc_format *format) {
  if (take_text(format, "hh")) return 8;
  if (take_text(format, "h")) return 16;
  if (take_text(format, "wf") || take_text(format, "w")) {
    int bits = take_digits(format);
    return bits && bits < 64 ? (unsigned)bits : 64;
  }
  if (take_text(format, "ll")) return 64;
  if (!is_one_of(*format->rest, "ljztL")) return 32;
  format->rest++;
  return 64;
}

// After its percent sign. On a GPU, long double is double.
static lt_rpc_conversion take_conversion(lt_rpc_format *format) {
  lt_rpc_conversion conversion = {.precision = -1};
  for (; is_one_of(*format->rest, "-+ #0'"); format->rest++)
    if (!strchr(conversion.flags, *format->rest))
      conversion.flags[strlen(conversion.flags)] = *format->rest;
  conversion.width = take_number(format);
  if (take_text(format, ".")) conversion.precision = take_number(format);
  conversion.bits = take_bits(format);
  char letter = *format->rest;
  if (letter) format->rest++;
  bool is_integer = is_one_of(letter, "diouxXbB");
  if (letter == 'c' || (is_integer && conversion.bits <= 32))
    conversion.value = take_argument(format, sizeof(int));
  else if (is_integer || is_one_of(letter, "aAeEfFgGpsn"))
    conversion.value = take_argument(format, sizeof(uint64_t));
  else if (letter != '%') return conversion;
  // The device would send a wide string only up to its first zero byte.
  if (letter != 's' || conversion.bits == 32) conversion.letter = letter;
  return conversion;
}

size_t lt_rpc_format_measure(const char *format, bool is_packed) {
  lt_rpc_format dry = {.rest = format, .is_packed = is_packed};
  while ((dry.rest = strchr(dry.rest, '%'))) {
    dry.rest++;
    take_conversion(&dry);
  }
  return dry.used;
}

#pragma GCC diagnostic ignored "-Wformat-nonliteral"

static int print(FILE *text, lt_rpc_conversion it, const char *string) {
  if (it.width < -WIDEST || it.width > WIDEST || (it.precision > WIDEST && it.letter != 's'))
    return -1;
  if (it.precision > WIDEST || is_one_of(it.letter, "cp")) it.precision = -1;
  char piece[24];
  snprintf(piece, sizeof piece, "%%%s*.*%s%c", it.flags,
           is_one_of(it.letter, "diouxXbB") ? "ll" : "", it.letter);
  unsigned spare = 64 - it.bits;
  double real;
  memcpy(&real, &it.value, sizeof real);
  if (it.letter == 's') return fprintf(text, piece, it.width, it.precision, string);
  if (it.letter == 'c') return fprintf(text, piece, it.width, it.precision, (int)it.value);
  if (it.letter == 'p') return fprintf(text, piece, it.width, it.precision, (void *)it.value);
  if (is_one_of(it.letter, "di"))
    return fprintf(text, piece, it.width, it.precision, (long long)(it.value << spare) >> spare);
  if (is_one_of(it.letter, "ouxXbB"))
    return fprintf(text, piece, it.width, it.precision,
                   (unsigned long long)(it.value << spare) >> spare);
  return fprintf(text, piece, it.width, it.precision, real);
}

void lt_rpc_format_supply(lt_rpc_format *format, const char *string) {
  if (!string || print(format->text, format->conversion, string) < 0) format->has_failed = true;
}

uint64_t lt_rpc_format_continue(lt_rpc_format *format) {
  while (!format->has_failed && *format->rest) {
    const char *start = format->rest;
    if (!take_text(format, "%")) {
      format->rest = strchrnul(start, '%');
      fwrite(start, 1, (size_t)(format->rest - start), format->text);
      continue;
    }
    format->conversion = take_conversion(format);
    char letter = format->conversion.letter;
    if (format->has_failed) break;
    if (letter == 's' && format->conversion.value) return format->conversion.value;
    if (!letter) fwrite(start, 1, (size_t)(format->rest - start), format->text);
    else if (letter == '%') fputc('%', format->text);
    else if (letter != 'n') // whose pointer is the device's
      format->has_failed = print(format->text, format->conversion, "(null)") < 0;
  }
  return 0;
}
