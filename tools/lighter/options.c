#include "options.h"

#include "base/nearest.h"
#include "base/settings.h"

#include <stdio.h>
#include <stdlib.h>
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

bool lt_option_is_help(const char *argument) {
  return strcmp(argument, "--help") == 0 || strcmp(argument, "-h") == 0;
}

static const lt_setting *find_setting(const char *flag, size_t length) {
  for (const lt_setting *setting = lt_settings; setting < lt_settings + LT_SETTING_COUNT; setting++)
    if (setting->flag && strlen(setting->flag) == length &&
        strncmp(flag, setting->flag, length) == 0)
      return setting;
  return NULL;
}

static lt_status refuse_option(const char *option, size_t length) {
  size_t dashes = strspn(option, "-");
  lt_nearest search = {.typed = option + dashes, .length = length - dashes};
  for (const lt_setting *setting = lt_settings; setting < lt_settings + LT_SETTING_COUNT; setting++)
    if (setting->flag) lt_nearest_offer_as(&search, setting->flag + 2, setting->flag);
  const char *meant = search.length > 1 ? lt_nearest_slip(&search) : NULL;
  return meant ? lt_fail("unknown option '%s'; did you mean %s?", option, meant)
               : lt_fail("unknown option '%s'", option);
}

lt_status lt_option_take_setting(char ***arguments) {
  char **next = *arguments;
  const char *option = *next++;
  size_t length = strcspn(option, "=");
  const lt_setting *setting = find_setting(option, length);
  if (!setting) return refuse_option(option, length);
  const char *text = option[length]                     ? option + length + 1
                     : setting->kind == LT_VALUE_SWITCH ? "on"
                                                        : *next++;
  if (!text) return lt_fail("%s needs a value", setting->flag);
  uint64_t value;
  lt_status status = lt_setting_parse(setting, text, &value);
  if (status) return lt_status_wrap(status, "%s", setting->flag);
  if (setenv(setting->variable, text, 1) != 0) return lt_out_of_memory();
  *arguments = next;
  return LT_OK;
}

void lt_option_print_settings_but(unsigned fixed) {
  for (const lt_setting *setting = lt_settings; setting < lt_settings + LT_SETTING_COUNT;
       setting++) {
    if (!setting->flag || fixed & 1U << (setting - lt_settings)) continue;
    static const char *const placeholders[] = {[LT_VALUE_COUNT] = "N",
                                               [LT_VALUE_SIZE] = "SIZE",
                                               [LT_VALUE_SWITCH] = "",
                                               [LT_VALUE_KINDS] = "KINDS",
                                               [LT_VALUE_MPI] = "NAME"};
    char usage[48];
    snprintf(usage, sizeof usage, "%s %s", setting->flag, placeholders[setting->kind]);
    printf("  %-19s %s\n  %-19s (%s; default %s)\n", usage, setting->help, "", setting->variable,
           setting->preset);
  }
  printf("  %-19s %s\n", "-h, --help", "show this text");
}
