// Values as people type them: in any letter case, with spaces around. Outputs are set only when
// the result is true.
#ifndef LIGHTER_BASE_PARSE_H
#define LIGHTER_BASE_PARSE_H

#include "base/compiler.h"

// Not <ctype.h>, whose answers follow the program's locale.
static inline int lt_parse_lower(int letter) {
  return letter >= 'A' && letter <= 'Z' ? letter + 32 : letter;
}

bool lt_parse_word(const char *text, const char *word);
bool lt_parse_switch(const char *text, uint64_t *value);
bool lt_parse_count(const char *text, uint64_t *value);

// Bytes, or a whole number followed by K, M, G or T, alone or with B or iB: all powers of 1024.
bool lt_parse_size(const char *text, uint64_t *value);

// A leading count, as in "4,2". Returns what follows it, or null if there is none.
const char *lt_parse_leading_count(const char *text, uint64_t *value);

#endif
