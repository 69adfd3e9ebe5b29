#ifndef LIGHTER_BASE_UTF8_H
#define LIGHTER_BASE_UTF8_H

#include "base/compiler.h"

// The length of the well-formed sequence at `bytes`, or 0. Sets `*code` to its character.
static inline size_t lt_utf8_decode(const unsigned char *bytes, uint32_t *code) {
  static const uint32_t least[] = {0, 0, 0x80, 0x800, 0x10000};
  size_t length = 0;
  while (length < 5 && (bytes[0] & (0x80 >> length))) length++;
  *code = bytes[0] & (0x7fU >> length);
  if (length == 0) return 1;
  if (length < 2 || length > 4) return 0;
  for (size_t i = 1; i < length; i++) {
    if ((bytes[i] & 0xc0) != 0x80) return 0;
    *code = *code << 6 | (bytes[i] & 0x3fU);
  }
  bool is_surrogate = *code >= 0xd800 && *code <= 0xdfff;
  return *code >= least[length] && *code <= 0x10ffff && !is_surrogate ? length : 0;
}

// Also those that break a line or turn the direction of text around.
static inline bool lt_utf8_is_control(uint32_t code) {
  return code < 0x20 || (code >= 0x7f && code < 0xa0) || (code >= 0x2028 && code <= 0x202e) ||
         (code >= 0x2066 && code <= 0x2069);
}

#endif
