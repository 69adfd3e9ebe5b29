#include "options.h"

#include "base/nearest.h"
#include "base/settings.h"
#include "command.h"

#include <string.h>

typedef enum { SWITCH, TEXT, PATH, PATHS } value_kind;

#define NEXT_LINE "\n                      "

static const struct {
  const char *command, *flag;
  value_kind kind;
  const char *placeholder, *help, *short_flag;
} options[LT_OPTION_COUNT] = {
    [LT_OPTION_CHECK_STRICT] = {"check", "--strict", SWITCH, "",
                                .help = "exit with 66 for warnings too"},
    [LT_OPTION_CHECK_DEVICE_AWARE_MPI] = {"check", "--device-aware-mpi", SWITCH, "",
                                          .help = "let the program hand device pointers to MPI"},
    [LT_OPTION_CHECK_JSON] = {"check", "--json", PATH, "FILE",
                              .help = "also write the findings to FILE as JSON"},
    [LT_OPTION_CHECK_SARIF] = {"check", "--sarif", PATH, "FILE",
                               .help = "also write them as SARIF 2.1.0"},
    [LT_OPTION_CHECK_SUPPRESSIONS] =
        {"check", "--suppressions", PATHS, "FILE",
         .help = "silence what its lines match: KIND FILE[:LINE] [VARIABLE]"},
    [LT_OPTION_CHECK_WRITE_SUPPRESSIONS] =
        {"check", "--write-suppressions", PATH, "FILE",
         .help = "write rules that silence all of this run's findings"},
    [LT_OPTION_CHECK_COLOR] = {"check", "--color", TEXT, "WHEN", .help = "auto, always or never"},
    [LT_OPTION_PROFILE_JSON] = {"profile", "--json", PATH, "FILE",
                                .help = "also write all figures and findings to FILE as JSON"},
    [LT_OPTION_PROFILE_TRACE] =
        {"profile", "--trace", PATH, "FILE",
         .help = "also write a timeline in Chrome's format, which Perfetto opens"},
    [LT_OPTION_PROFILE_HTML] = {"profile", "--html", PATH, "FILE",
                                .help = "also write a page with the timeline and the findings"},
    [LT_OPTION_PROFILE_TOP] = {"profile", "--top", TEXT, "N",
                               .help = "list N kernels, variables and fixes, however small"},
    [LT_OPTION_PROFILE_LATENCY] =
        {"profile", "--gpu-latency", TEXT, "US",
         .help = "estimate savings on a GPU with US microseconds a copy (default 10)"},
    [LT_OPTION_PROFILE_BANDWIDTH] = {"profile", "--gpu-bandwidth", TEXT, "GB",
                                     .help = "and with GB gigabytes a second (default 25)"},
    [LT_OPTION_RECORD_OUTPUT] = {"record", "--output", PATH, "DIR",
                                 "the folder to write; each MPI rank gets one in it", "-o"},
    [LT_OPTION_RECORD_KERNEL] =
        {"record", "--kernel", TEXT, "PATTERN",
         .help = "only kernels with this in their symbol, or at this FILE:LINE"},
    [LT_OPTION_RECORD_LAUNCH] = {"record", "--launch", TEXT, "N",
                                 .help = "save each kernel's Nth launch (default 1)"},
    [LT_OPTION_RECORD_ALL_DATA] = {"record", "--all-data", SWITCH, "",
                                   .help = "save device data that no pointer leads to as well"},
    [LT_OPTION_REPLAY_KERNEL] =
        {"replay", "--kernel", TEXT, "PATTERN",
         .help = "only kernels with this in their symbol, or at this FILE:LINE"},
    [LT_OPTION_REPLAY_TEAMS] = {"replay", "--teams", TEXT, "LIST",
                                .help = "try these numbers of teams, such as 1,2,4"},
    [LT_OPTION_REPLAY_THREADS] =
        {"replay", "--threads", TEXT, "LIST",
         .help = "and of threads: in all on a CPU, and for each team on a GPU"},
    [LT_OPTION_REPLAY_REPEAT] = {"replay", "--repeat", TEXT, "N",
                                 .help = "run each N times, from the same data (default 3)"},
    [LT_OPTION_REPLAY_TOLERANCE] =
        {"replay", "--tolerance", TEXT, "X",
         .help = "allow floating-point results this relative difference, such as 1e-12"},
    [LT_OPTION_REPLAY_PRECISION] = {"replay", "--precision", TEXT, "NAME",
                                    .help =
                                        "of those results: single or double, which is the default"},
    [LT_OPTION_REPLAY_CHECK] = {"replay", "--check", SWITCH, "",
                                .help =
                                    "run the kernels as 'lighter check' does, and exit likewise"},
    [LT_OPTION_DEVICES_JSON] = {"devices", "--json", SWITCH, "",
                                .help = "print JSON instead of a table"},
    [LT_OPTION_INSPECT_SELECT] =
        {"inspect", "--select", TEXT, "ARCH",
         .help = "print only the architecture of the image that such a device gets," NEXT_LINE
                 "a line for each descriptor; exit with 1 if one has none"},
    [LT_OPTION_INSPECT_MACHINE] =
        {"inspect", "--machine", TEXT, "LIST",
         .help = "ask about these devices, such as sm_90,x86-64-v3, not the local ones"},
    [LT_OPTION_INSPECT_EXTRACT] = {"inspect", "--extract", TEXT, "DIR",
                                   .help = "also write the images to DIR"},
    [LT_OPTION_INSPECT_JSON] = {"inspect", "--json", SWITCH, "",
                                .help = "print JSON instead of text"},
    [LT_OPTION_WRAP_OUTPUT] = {"wrap", "--output", TEXT, "OUT.o", "the object to write", "-o"},
};

const char *lt_option_flag(lt_option option) { return options[option].flag; }

bool lt_option_is_help(const char *argument) {
  return strcmp(argument, "--help") == 0 || strcmp(argument, "-h") == 0;
}

static void print_option(const char *short_flag, const char *flag, const char *placeholder,
                         const char *help) {
  char usage[48];
  snprintf(usage, sizeof usage, "%s%s%s %s", short_flag ? short_flag : "", short_flag ? ", " : "",
           flag, placeholder);
  printf("  %-19s %s\n", usage, help);
}

static int print_help(const lt_syntax *syntax) {
  static const char *const placeholders[] = {[LT_VALUE_COUNT] = "N",  [LT_VALUE_SIZE] = "SIZE",
                                             [LT_VALUE_SWITCH] = "",  [LT_VALUE_KINDS] = "KINDS",
                                             [LT_VALUE_MPI] = "NAME", [LT_VALUE_PATH] = "PATH"};
  printf("Usage: lighter %s %s\n\nOptions:\n", syntax->command, syntax->help);
  for (lt_option i = 0; i < LT_OPTION_COUNT; i++)
    if (strcmp(options[i].command, syntax->command) == 0)
      print_option(options[i].short_flag, options[i].flag, options[i].placeholder, options[i].help);
  for (lt_setting_id i = 0; i < LT_SETTING_COUNT; i++) {
    const lt_setting *setting = &lt_settings[i];
    if (!setting->flag || syntax->unlisted_settings & 1U << i) continue;
    print_option(NULL, setting->flag, placeholders[setting->kind], setting->help);
    printf("  %-19s (%s; default %s)\n", "", setting->variable, setting->preset);
  }
  print_option("-h", "--help", "", "show this text");
  return lt_command_finish_output();
}

// Alone, or as FLAG=VALUE.
static bool has_flag(const char *word, const char *flag) {
  return flag && strcspn(word, "=") == strlen(flag) && strncmp(word, flag, strlen(flag)) == 0;
}

static bool is_option(const char *word, lt_option option) {
  if (options[option].short_flag && strcmp(word, options[option].short_flag) == 0) return true;
  return has_flag(word, options[option].flag) &&
         !(options[option].kind == SWITCH && strchr(word, '='));
}

// Null if the arguments have ended.
static const char *take_value(const char *word, char ***rest) {
  return strchr(word, '=') ? strchr(word, '=') + 1 : *(*rest)++;
}

static lt_status take_option(lt_option option, const char *word, char ***rest, lt_options *given) {
  value_kind kind = options[option].kind;
  int length = (int)strcspn(word, "=");
  const char *value = kind == SWITCH ? word : take_value(word, rest);
  if (!value || !*value) return lt_fail("%.*s needs a value", length, word);
  if (given->values[option] && (kind == TEXT || kind == PATH))
    return lt_fail("%.*s was given twice", length, word);
  // With its value forgotten, the option would take the next one for a file's name.
  if ((kind == PATH || kind == PATHS) && !word[length] && strncmp(value, "--", 2) == 0)
    return lt_fail("%s needs a file", word);
  given->values[option] = value;
  if (kind != PATHS) return LT_OK;
  if (!LT_VECTOR_RESERVE(given->repeated, 1)) return lt_out_of_memory();
  LT_VECTOR_NEXT(given->repeated) = value;
  return LT_OK;
}

static lt_status take_setting(const lt_setting *setting, const char *word, char ***rest) {
  const char *text =
      setting->kind == LT_VALUE_SWITCH && !strchr(word, '=') ? "on" : take_value(word, rest);
  if (!text) return lt_fail("%s needs a value", setting->flag);
  lt_status status = lt_setting_parse(setting, text, &(uint64_t){0});
  if (status) return lt_status_wrap(status, "%s", setting->flag);
  return setenv(setting->variable, text, 1) == 0 ? LT_OK : lt_out_of_memory();
}

static lt_status take_flag(const lt_syntax *syntax, const char *word, char ***rest,
                           lt_options *given) {
  for (lt_option i = 0; i < LT_OPTION_COUNT; i++)
    if (strcmp(options[i].command, syntax->command) == 0 && is_option(word, i))
      return take_option(i, word, rest, given);
  size_t dashes = strspn(word, "-");
  lt_nearest search = {.typed = word + dashes, .length = strcspn(word, "=") - dashes};
  for (size_t i = 0; syntax->unlisted_settings != LT_ALL_SETTINGS && i < LT_SETTING_COUNT; i++) {
    const char *flag = lt_settings[i].flag;
    if (has_flag(word, flag)) return take_setting(&lt_settings[i], word, rest);
    if (flag) lt_nearest_offer_as(&search, flag + 2, flag);
  }
  const char *meant = search.length > 1 ? lt_nearest_suggestion(&search) : NULL;
  return meant ? lt_fail("unknown option '%s'; did you mean %s?", word, meant)
               : lt_fail("unknown option '%s'", word);
}

// Gathers the operands at the front of the arguments.
static lt_status take_all(const lt_syntax *syntax, char **rest, lt_options *given,
                          bool *wants_help) {
  char **next_operand = given->operands = rest;
  lt_operands operands = syntax->operands;
  for (bool takes_options = true; *rest && !*wants_help;) {
    char *word = *rest++;
    if (takes_options && *word == '-') {
      if (lt_option_is_help(word)) *wants_help = true;
      else if (operands != LT_TAKES_NOTHING && strcmp(word, "--") == 0) takes_options = false;
      else LT_TRY(take_flag(syntax, word, &rest, given));
    } else if (operands == LT_TAKES_PROGRAM) {
      given->operands = rest - 1;
      return LT_OK;
    } else if (operands == LT_TAKES_NOTHING) {
      return lt_fail("unexpected argument '%s'", word);
    } else if (operands == LT_TAKES_FILE && next_operand != given->operands) {
      return lt_fail("unexpected argument '%s'; %s takes one file", word, syntax->command);
    } else {
      *next_operand++ = word;
    }
  }
  *next_operand = NULL;
  return LT_OK;
}

lt_options lt_options_read(const lt_syntax *syntax, char **arguments) {
  lt_options given = {0};
  bool wants_help = false;
  lt_status status = take_all(syntax, arguments, &given, &wants_help);
  if (!status && !wants_help) return given;
  LT_VECTOR_FREE(given.repeated);
  exit(status ? lt_command_misused(syntax->command, status) : print_help(syntax));
}
