// A list of names for a message. It has each name once, and ends in "..." when it is full.
#ifndef LIGHTER_BASE_LIST_TEXT_H
#define LIGHTER_BASE_LIST_TEXT_H

#include "base/compiler.h"

// Starts zeroed but for the separator.
typedef struct {
  const char *separator;
  bool is_full;
  char text[280];
} lt_list_text;

void lt_list_add(lt_list_text *list, const char *format, ...) LT_PRINTF(2, 3);

static inline const char *lt_list_or(const lt_list_text *list, const char *if_empty) {
  return *list->text ? list->text : if_empty;
}

#endif
