#include "options.h"

#include <string.h>

bool lt_option_is(const char *argument, const char *flag) {
  return strcspn(argument, "=") == strlen(flag) && strncmp(argument, flag, strlen(flag)) == 0;
}

lt_status lt_option_take_value(char ***arguments, const char **value) {
  char **next = *arguments;
  const char *option = *next++;
  int length = (int)strcspn(option, "=");
  const char *text = option[length] ? option + length + 1 : *next++;
  if (!text || !*text) return lt_fail("%.*s needs a value", length, option);
  if (*value) return lt_fail("%.*s was given twice", length, option);
  *value = text;
  *arguments = next;
  return LT_OK;
}
