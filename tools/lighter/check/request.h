// The options of `lighter check`.
#ifndef LIGHTER_TOOLS_CHECK_REQUEST_H
#define LIGHTER_TOOLS_CHECK_REQUEST_H

#include "../options.h"
#include "base/output.h"

// Starts zeroed.
typedef struct {
  lt_options options;
  bool has_color;
  lt_output json, sarif, baseline;
} lt_check_request;

// Puts the settings in the environment, with those that checking needs.
LT_MUST_USE lt_status lt_check_request_read(char **arguments, lt_check_request *request);

#endif
