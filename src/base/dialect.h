// Messages are written in OpenMP's words and with C's sections. They are put into the program's own
// just before they leave.
#ifndef LIGHTER_BASE_DIALECT_H
#define LIGHTER_BASE_DIALECT_H

#include "base/source.h"

typedef struct {
  char text[2048];
} lt_sentence;

lt_sentence lt_dialect_translate(lt_dialect dialect, const char *text);

// Notes a construct of the program's, for the next.
void lt_dialect_note(const char *site);

// That of the site. For null, as outside a construct, that of the latest which was noted.
lt_dialect lt_dialect_at(const char *site);

#endif
