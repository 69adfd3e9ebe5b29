#include "request.h"

#include "../command.h"
#include "../options.h"
#include "base/parse.h"
#include "base/settings.h"

#include <string.h>
#include <unistd.h>

static const struct {
  lt_setting_id id;
  const char *value, *reason;
} fixed[] = {
    {LT_SETTING_DEVICES, "cpu", "only CPU devices are checked"},
    {LT_SETTING_ISOLATED, "on", "a checked device must not see the host's memory"},
    {LT_SETTING_ZERO_COPY, "off", "a checked device must have storage of its own"},
    {LT_SETTING_CLUSTER, "off", "only this process's devices are checked"},
};

int lt_check_print_help(void) {
  puts("Usage: lighter check [OPTION...] -- PROGRAM [ARGUMENT...]\n\n"
       "Runs PROGRAM, and whatever it starts, on isolated CPU devices, and reports its mapping\n"
       "bugs on stderr. Exits with 66 if there are errors, and otherwise as the program did;\n"
       "but with 67 in place of 0 if nothing was checked, or a target region ran unchecked.\n"
       "Build the program with -g to get source lines.\n\n"
       "Options:\n"
       "  --strict            exit with 66 for warnings too\n"
       "  --json FILE         also write the findings to FILE as JSON\n"
       "  --sarif FILE        also write them as SARIF 2.1.0\n"
       "  --suppressions FILE silence what its lines match: KIND FILE[:LINE] [VARIABLE]\n"
       "  --color WHEN        auto, always or never");
  unsigned hidden = 1U << LT_SETTING_CLUSTER_TIMEOUT | 1U << LT_SETTING_MPI;
  for (size_t i = 0; i < LT_COUNT_OF(fixed); i++) hidden |= 1U << fixed[i].id;
  lt_option_print_settings_but(hidden);
  return lt_command_finish_output();
}

// Flags come later, and are refused if they differ.
static lt_status override_environment(void) {
  for (size_t i = 0; i < LT_COUNT_OF(fixed); i++)
    if (setenv(lt_settings[fixed[i].id].variable, fixed[i].value, 1) != 0)
      return lt_out_of_memory();
  return LT_OK;
}

static lt_status refuse_contradictions(void) {
  for (size_t i = 0; i < LT_COUNT_OF(fixed); i++) {
    const lt_setting *setting = &lt_settings[fixed[i].id];
    const char *text = lt_environment(setting->variable);
    uint64_t needed, given;
    LT_TRY(lt_setting_parse(setting, fixed[i].value, &needed));
    LT_TRY(lt_setting_parse(setting, text, &given));
    if (given != needed)
      return lt_fail("%s=%s cannot go with check: %s", setting->flag, text, fixed[i].reason);
  }
  return LT_OK;
}

static lt_status take_option(char ***arguments, lt_check_request *request, const char **color) {
  const char *option = **arguments;
  if (lt_option_is(option, "--json")) return lt_option_take_path(arguments, &request->json.path);
  if (lt_option_is(option, "--sarif")) return lt_option_take_path(arguments, &request->sarif.path);
  if (lt_option_is(option, "--color")) return lt_option_take_value(arguments, color);
  if (lt_option_is(option, "--suppressions")) {
    const char *path = NULL;
    LT_TRY(lt_option_take_path(arguments, &path));
    if (!LT_VECTOR_RESERVE(request->suppression_files, 1)) return lt_out_of_memory();
    LT_VECTOR_NEXT(request->suppression_files) = path;
    return LT_OK;
  }
  if (lt_option_is_help(option)) request->wants_help = true;
  else if (strcmp(option, "--strict") == 0) request->is_strict = true;
  else return lt_option_take_setting(arguments);
  ++*arguments;
  return LT_OK;
}

static lt_status choose_color(const char *when, bool *has_color) {
  const char *terminal = lt_environment("TERM");
  if (!when || lt_parse_word(when, "auto"))
    *has_color = isatty(STDERR_FILENO) && !lt_environment("NO_COLOR") &&
                 !(terminal && strcmp(terminal, "dumb") == 0);
  else if (lt_parse_word(when, "always")) *has_color = true;
  else if (lt_parse_word(when, "never")) *has_color = false;
  else return lt_fail("--color: '%.80s' is not auto, always or never", when);
  return LT_OK;
}

lt_status lt_check_request_read(char **arguments, lt_check_request *request) {
  const char *color = NULL;
  LT_TRY(override_environment());
  while (*arguments && **arguments == '-' && strcmp(*arguments, "--") != 0) {
    LT_TRY(take_option(&arguments, request, &color));
    if (request->wants_help) return LT_OK;
  }
  request->command = arguments + (*arguments && strcmp(*arguments, "--") == 0);
  LT_TRY(choose_color(color, &request->has_color));
  LT_TRY(refuse_contradictions());
  return *request->command ? LT_OK : lt_fail("no program was given");
}
