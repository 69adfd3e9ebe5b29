#include "base/nearest.h"
#include "command.h"

#include <string.h>

static const struct {
  const char *name, *summary;
  int (*run)(char **arguments);
} commands[] = {
    {"run", "run a program on Lighter", lt_command_run},
    {"check", "run a program and report its mapping bugs", lt_command_check},
    {"profile", "run a program and report which lines wasted its time", lt_command_profile},
    {"record", "run a program and save launches of its kernels", lt_command_record},
    {"replay", "run, time and tune saved kernels without their program", lt_command_replay},
    {"devices", "list the devices that programs will see", lt_command_devices},
    {"inspect", "show a file's device images, and which of them each device gets",
     lt_command_inspect},
    {"wrap", "turn device images into a host object that registers them", lt_command_wrap},
};

static int print_help(void) {
  puts("Usage: lighter COMMAND [ARGUMENT...]\n\n"
       "Lighter is an OpenMP offload runtime that takes the place of LLVM's libomptarget.\n\n"
       "Commands:");
  for (size_t i = 0; i < LT_COUNT_OF(commands); i++)
    printf("  %-10s %s\n", commands[i].name, commands[i].summary);
  puts("\nOptions:\n"
       "  -h, --help  show this text, or after a command, its options\n"
       "  --version   show the version");
  return lt_command_finish_output();
}

int main(int argc, char **argv) {
  if (argc < 2) return lt_command_misused("", lt_fail("no command was given"));
  if (lt_option_is_help(argv[1]) || strcmp(argv[1], "help") == 0) return print_help();
  if (strcmp(argv[1], "--version") == 0) {
    puts("lighter " LIGHTER_VERSION);
    return lt_command_finish_output();
  }
  lt_nearest search = {.typed = argv[1], .length = strlen(argv[1])};
  for (size_t i = 0; i < LT_COUNT_OF(commands); i++) {
    if (strcmp(argv[1], commands[i].name) == 0) return commands[i].run(argv + 2);
    lt_nearest_offer(&search, commands[i].name);
  }
  if (lt_nearest_suggestion(&search))
    return lt_command_misused(
        "", lt_fail("unknown command '%s'; did you mean '%s'?", argv[1], search.best));
  return lt_command_misused(
      "", lt_fail("unknown %s '%s'", *argv[1] == '-' ? "option" : "command", argv[1]));
}
