// Writes docs/settings.md from the settings table.
#include "base/settings.h"

#include <inttypes.h>
#include <stdio.h>

static const char introduction[] =
    "# Settings\n\n"
    "<!-- Generated from src/base/settings.c by the CMake target settings-doc. -->\n\n"
    "Each setting is a variable, and a flag of `run`, `check`, `profile`, `devices` and `inspect`. "
    "The flag wins.\n\n"
    "- Values may be in any letter case, with spaces around. An empty variable counts as unset.\n"
    "- A switch is `1`, `on`, `true` or `yes`, or `0`, `off`, `false` or `no`. Its flag alone "
    "means on, and takes a\n  value only after `=`.\n"
    "- A size may end in `K`, `M`, `G` or `T`, with or without `B` or `iB`; all are powers of "
    "1024.\n"
    "- A bad value stops the program, and an unknown `LIGHTER_` name gets a warning. Both name the "
    "nearest right one.\n"
    "- A setuid program takes no path from the environment, so it is neither checked nor "
    "profiled.\n\n"
    "| Variable | Flag | Takes | Default | Meaning |\n|---|---|---|---|---|\n";

static const char of_llvm[] =
    "\nThese are LLVM's, and have no flag. [LLVM's settings](llvm-settings.md) has the rest of "
    "those, and\n[the CPU device](cpu-device.md) lists the `OMP_*` variables that reach "
    "kernels.\n\n"
    "| Variable | Takes | Default | Meaning |\n|---|---|---|---|\n";

static void print_row(const lt_setting *setting) {
  static const char *const takes[] = {[LT_VALUE_SIZE] = "a size",
                                      [LT_VALUE_SWITCH] = "a switch",
                                      [LT_VALUE_KINDS] = "a list",
                                      [LT_VALUE_MPI] = "a name",
                                      [LT_VALUE_PATH] = "a path"};
  printf("| `%s` | ", setting->variable);
  if (setting->flag) printf("`%s` | ", setting->flag);
  if (setting->kind != LT_VALUE_COUNT) printf("%s", takes[setting->kind]);
  else printf("%" PRIu64 " to %" PRIu64, setting->least, setting->most);
  printf(" | `%s` | %s |\n", setting->preset, setting->help);
}

int main(void) {
  fputs(introduction, stdout);
  for (size_t id = 0; id < LT_SETTING_COUNT; id++)
    if (lt_settings[id].flag) print_row(&lt_settings[id]);
  fputs(of_llvm, stdout);
  for (size_t id = 0; id < LT_SETTING_COUNT; id++)
    if (!lt_settings[id].flag) print_row(&lt_settings[id]);
  return ferror(stdout) != 0;
}
