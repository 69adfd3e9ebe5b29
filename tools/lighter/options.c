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

// With its value forgotten, the option would take the next one for a file's name.
lt_status lt_option_take_path(char ***arguments, const char **path) {
  const char *option = **arguments;
  LT_TRY(lt_option_take_value(arguments, path));
  bool is_option = !strchr(option, '=') && strncmp(*path, "--", 2) == 0;
  return is_option ? lt_fail("%s needs a file", option) : LT_OK;
}
