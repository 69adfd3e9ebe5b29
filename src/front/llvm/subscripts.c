#include "front/llvm/subscripts.h"

#include "base/source.h"

#include <string.h>

typedef struct {
  const char *at, *end;
} text;

static bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }

static bool take(text *rest, char letter) {
  while (rest->at < rest->end && *rest->at == ' ') rest->at++;
  bool is_next = rest->at < rest->end && *rest->at == letter;
  rest->at += is_next;
  return is_next;
}

static bool read_sum(text *rest, int depth, int64_t *sum);

static bool read_factor(text *rest, int depth, int64_t *value) {
  enum { DEEPEST = 16 };
  bool is_negative = take(rest, '-');
  if (take(rest, '(')) {
    if (depth == DEEPEST || !read_sum(rest, depth + 1, value) || !take(rest, ')')) return false;
  } else {
    if (rest->at == rest->end || !is_digit(*rest->at)) return false;
    for (*value = 0; rest->at < rest->end && is_digit(*rest->at); rest->at++)
      if (__builtin_mul_overflow(*value, 10, value) ||
          __builtin_add_overflow(*value, *rest->at - '0', value))
        return false;
    // C's suffixes, and Fortran's kinds.
    while (rest->at < rest->end && strchr("UL_0123456789", *rest->at)) rest->at++;
  }
  return !is_negative || !__builtin_sub_overflow(0, *value, value);
}

static bool read_product(text *rest, int depth, int64_t *product) {
  if (!read_factor(rest, depth, product)) return false;
  for (bool divides; (divides = take(rest, '/')) || take(rest, '*');) {
    int64_t factor;
    if (!read_factor(rest, depth, &factor)) return false;
    if (divides ? factor <= 0 : __builtin_mul_overflow(*product, factor, product)) return false;
    if (divides) *product /= factor;
  }
  return true;
}

static bool read_sum(text *rest, int depth, int64_t *sum) {
  if (!read_product(rest, depth, sum)) return false;
  for (bool subtracts; (subtracts = take(rest, '-')) || take(rest, '+');) {
    int64_t term;
    if (!read_product(rest, depth, &term) || (subtracts ? __builtin_sub_overflow(*sum, term, sum)
                                                        : __builtin_add_overflow(*sum, term, sum)))
      return false;
  }
  return true;
}

static inline lt_term read_term(text all) {
  int64_t number;
  if (all.at == all.end) return (lt_term){LT_TERM_ABSENT, 0};
  if (all.at + 1 == all.end && is_digit(*all.at)) return (lt_term){LT_TERM_NUMBER, *all.at - '0'};
  return *all.at < 'A' && read_sum(&all, 0, &number) && all.at == all.end
             ? (lt_term){LT_TERM_NUMBER, number}
             : (lt_term){LT_TERM_VARIABLE, 0};
}

static int nesting(char letter) {
  static const int8_t changes[256] = {['('] = 1, ['['] = 1, [')'] = -1, [']'] = -1};
  return changes[(unsigned char)letter];
}

// Takes what comes before the next separator, if any, and that too. It passes over brackets, the
// colon of a conditional, and with `has_scopes` over "::".
LT_INLINE text take_until(text *rest, char separator, bool has_scopes, bool *is_found) {
  text taken = *rest;
  int depth = 0, conditionals = 0;
  for (; rest->at < rest->end; rest->at++) {
    char letter = *rest->at;
    depth += nesting(letter);
    conditionals += !depth && letter == '?';
    if (depth || letter != separator) continue;
    if (has_scopes && rest->at + 1 < rest->end && rest->at[1] == ':') rest->at++;
    else if (separator != ':' || !conditionals--) break;
  }
  taken.end = rest->at;
  *is_found = rest->at < rest->end;
  rest->at += *is_found;
  return taken;
}

static lt_subscript read_subscript(text all) {
  bool is_range, has_step;
  text whole = all, start = take_until(&all, ':', false, &is_range);
  // "::" is certainly two separators only beside a number.
  bool has_scopes = all.at < all.end && *all.at == ':' && read_term(start).kind != LT_TERM_NUMBER &&
                    read_term((text){all.at + 1, all.end}).kind != LT_TERM_NUMBER;
  if (has_scopes) {
    all = whole;
    start = take_until(&all, ':', true, &is_range);
  }
  text extent = take_until(&all, ':', all.at < all.end && *all.at != ':', &has_step);
  size_t length = (size_t)(start.end - start.at);
  return (lt_subscript){read_term(start),
                        read_term(extent),
                        read_term(all),
                        is_range,
                        length && length == (size_t)(extent.end - extent.at) &&
                            *start.at == *extent.at && !memcmp(start.at, extent.at, length),
                        has_scopes && !is_range};
}

// Takes a closing bracket off the end, with all back to its opening one, and gives what is between.
static bool take_brackets(text *rest, char closing, text *inside) {
  if (rest->at == rest->end || rest->end[-1] != closing) return false;
  const char *open = rest->end - 1;
  for (int depth = -1; depth; depth += nesting(*--open))
    if (open == rest->at) return false;
  *inside = (text){open + 1, rest->end - 1};
  rest->end = open;
  return true;
}

void lt_subscripts_read(const char *name, lt_subscripts *subscripts) {
  size_t length, count = 0;
  const char *expression = lt_source_expression_in(name, &length);
  text rest = {expression, expression + length}, inside;
  if (!lt_source_is_fortran(name)) {
    text found[LT_MOST_SUBSCRIPTS];
    size_t left = 0;
    while (left < LT_MOST_SUBSCRIPTS && take_brackets(&rest, ']', &found[left])) left++;
    while (left) subscripts->at[count++] = read_subscript(found[--left]);
  } else {
    for (bool has_more = take_brackets(&rest, ')', &inside); has_more && count < LT_MAX_RANK;)
      subscripts->at[count++] = read_subscript(take_until(&inside, ',', false, &has_more));
  }
  subscripts->has_text = length;
  subscripts->is_in_struct = memchr(rest.at, '%', (size_t)(rest.end - rest.at));
  subscripts->count = count;
}
