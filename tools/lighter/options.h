// The options of every subcommand, as one table that parsing and --help share. The flags for
// settings come from base/settings.h.
#ifndef LIGHTER_TOOLS_OPTIONS_H
#define LIGHTER_TOOLS_OPTIONS_H

#include "base/vector.h"

// In the order of the help.
typedef enum {
  LT_OPTION_CHECK_STRICT,
  LT_OPTION_CHECK_DEVICE_AWARE_MPI,
  LT_OPTION_CHECK_JSON,
  LT_OPTION_CHECK_SARIF,
  LT_OPTION_CHECK_SUPPRESSIONS,
  LT_OPTION_CHECK_WRITE_SUPPRESSIONS,
  LT_OPTION_CHECK_COLOR,
  LT_OPTION_PROFILE_JSON, // these three are in the order of lt_form
  LT_OPTION_PROFILE_TRACE,
  LT_OPTION_PROFILE_HTML,
  LT_OPTION_PROFILE_TOP,
  LT_OPTION_PROFILE_LATENCY,
  LT_OPTION_PROFILE_BANDWIDTH,
  LT_OPTION_RECORD_OUTPUT,
  LT_OPTION_RECORD_KERNEL,
  LT_OPTION_RECORD_LAUNCH,
  LT_OPTION_RECORD_ALL_DATA,
  LT_OPTION_REPLAY_KERNEL,
  LT_OPTION_REPLAY_TEAMS,
  LT_OPTION_REPLAY_THREADS,
  LT_OPTION_REPLAY_REPEAT,
  LT_OPTION_REPLAY_TOLERANCE,
  LT_OPTION_REPLAY_PRECISION,
  LT_OPTION_REPLAY_CHECK,
  LT_OPTION_DEVICES_JSON,
  LT_OPTION_INSPECT_SELECT,
  LT_OPTION_INSPECT_MACHINE,
  LT_OPTION_INSPECT_EXTRACT,
  LT_OPTION_INSPECT_JSON,
  LT_OPTION_WRAP_OUTPUT,
  LT_OPTION_COUNT
} lt_option;

typedef enum {
  LT_TAKES_NOTHING,
  LT_TAKES_PROGRAM, // with its arguments, so the options end there
  LT_TAKES_FILE,
  LT_TAKES_FILES
} lt_operands;

#define LT_ALL_SETTINGS (~0U)

typedef struct {
  const char *command;
  const char *help; // what follows "Usage: lighter COMMAND", up to the options
  lt_operands operands;
  unsigned unlisted_settings; // a bit for each lt_setting_id; with all, it takes none
} lt_syntax;

typedef struct {
  const char *values[LT_OPTION_COUNT]; // null if not given; a switch has its flag
  LT_VECTOR(const char *) repeated;    // all values of the option that may be repeated
  char **operands;                     // ends with null, and may be empty
} lt_options;

// Puts settings in the environment, and reorders `arguments`. It ends the process after --help or a
// mistake. The caller frees `repeated`.
lt_options lt_options_read(const lt_syntax *syntax, char **arguments);

const char *lt_option_flag(lt_option option);
bool lt_option_is_help(const char *argument);

#endif
