// Variables that look like settings but are none. They are no error, since a later release may
// have them.
#include "base/log.h"
#include "base/nearest.h"
#include "base/settings.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

// Private, hence outside the LIGHTER_ names: those that the command has warned of, between colons.
static const char warned_variable[] = "_LIGHTER_WARNED";
static const char prefix[] = "LIGHTER_";

enum { PREFIX_LENGTH = sizeof prefix - 1, MOST_WARNINGS = 8 };

// What module systems and build tools set for any package.
static const char of_packages[] = ":LIGHTER_ROOT:LIGHTER_HOME:LIGHTER_DIR:LIGHTER_PREFIX:"
                                  "LIGHTER_PATH:LIGHTER_VERSION:Lighter_DIR:Lighter_ROOT:";

static bool is_setting(const char *name, size_t length) {
  for (const lt_setting *setting = lt_settings; setting < lt_settings + LT_SETTING_COUNT; setting++)
    if (strlen(setting->variable) == length && strncmp(setting->variable, name, length) == 0)
      return true;
  return false;
}

static void warn(const char *name, size_t length) {
  lt_nearest search = {.typed = name + PREFIX_LENGTH, .length = length - PREFIX_LENGTH};
  for (const lt_setting *setting = lt_settings; setting < lt_settings + LT_SETTING_COUNT; setting++)
    if (setting->flag)
      lt_nearest_offer_as(&search, setting->variable + PREFIX_LENGTH, setting->variable);
  lt_log_warning(NULL, name,
                 lt_fail("%.*s is not a setting, and is ignored; did you mean %s?",
                         (int)LT_MIN(length, 80), name, search.best));
}

void lt_settings_warn_of_strays(bool tells_children) {
  const char *warned = lt_environment(warned_variable);
  char all[MOST_WARNINGS * 96] = "", marked[96];
  int count = 0;
  for (char **entry = environ; entry && *entry && count < MOST_WARNINGS; entry++) {
    size_t length = strcspn(*entry, "=");
    if (strncasecmp(*entry, prefix, PREFIX_LENGTH) != 0 || is_setting(*entry, length)) continue;
    snprintf(marked, sizeof marked, ":%.*s:", (int)LT_MIN(length, 80), *entry);
    if (strstr(of_packages, marked)) continue;
    if (!warned || !strstr(warned, marked)) warn(*entry, length);
    snprintf(all + strlen(all), sizeof marked, "%s", marked);
    count++;
  }
  if (tells_children && count) setenv(warned_variable, all, 1);
}
