// The options of `lighter check`.
#ifndef LIGHTER_TOOLS_CHECK_REQUEST_H
#define LIGHTER_TOOLS_CHECK_REQUEST_H

#include "base/output.h"
#include "base/vector.h"

// Starts zeroed.
typedef struct {
  char **command;
  bool wants_help, is_strict, has_color;
  lt_output json, sarif;
  LT_VECTOR(const char *) suppression_files;
} lt_check_request;

// Puts the settings in the environment, with those that checking needs.
LT_MUST_USE lt_status lt_check_request_read(char **arguments, lt_check_request *request);

int lt_check_print_help(void);

#endif
