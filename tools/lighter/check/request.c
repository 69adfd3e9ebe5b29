#include "request.h"

#include "base/parse.h"
#include "base/settings.h"
#include "check/record.h"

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

static const lt_syntax syntax = {
    "check",
    "[OPTION...] -- PROGRAM [ARGUMENT...]\n\n"
    "Runs PROGRAM, and whatever it starts, on isolated CPU devices, and reports its mapping\n"
    "bugs on stderr. Exits with 66 if there are errors, and otherwise as the program did;\n"
    "but with 67 in place of 0 if nothing was checked, or a target region ran unchecked.\n"
    "Build the program with -g to get source lines.",
    .operands = LT_TAKES_PROGRAM,
    .unlisted_settings = 1U << LT_SETTING_CLUSTER_TIMEOUT | 1U << LT_SETTING_MPI};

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
  lt_syntax checking = syntax;
  for (size_t i = 0; i < LT_COUNT_OF(fixed); i++) checking.unlisted_settings |= 1U << fixed[i].id;
  LT_TRY(override_environment());
  const lt_options *given = &request->options;
  request->options = lt_options_read(&checking, arguments);
  request->json.path = given->values[LT_OPTION_CHECK_JSON];
  request->sarif.path = given->values[LT_OPTION_CHECK_SARIF];
  if (given->values[LT_OPTION_CHECK_DEVICE_AWARE_MPI] ? setenv(LT_CHECK_MPI_VARIABLE, "1", 1)
                                                      : unsetenv(LT_CHECK_MPI_VARIABLE))
    return lt_out_of_memory();
  request->baseline.path = given->values[LT_OPTION_CHECK_WRITE_SUPPRESSIONS];
  LT_TRY(choose_color(given->values[LT_OPTION_CHECK_COLOR], &request->has_color));
  LT_TRY(refuse_contradictions());
  return *given->operands ? LT_OK : lt_fail("no program was given");
}
