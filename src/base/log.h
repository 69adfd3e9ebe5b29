// Messages for users. Each is one line on stderr, written in one piece.
#ifndef LIGHTER_BASE_LOG_H
#define LIGHTER_BASE_LOG_H

#include "base/status.h"

// `site` is the construct's source string, or null outside a construct.
void lt_log_error(const char *site, const char *text);

// Consumes `failure`. Prints once for each pair of `site` and `topic`, which is any constant
// address that stands for this kind of warning, so a mistake inside a loop gives one line.
void lt_log_warning(const char *site, const void *topic, lt_status failure);

// Stands for a site that takes time to find, and locks. The thread's first warning there is held
// back, for whoever passed it to give again with the real one.
extern const char lt_log_site_to_come[];

typedef struct {
  const void *topic;
  lt_status failure;
} lt_held_warning;

extern LT_THREAD_LOCAL lt_held_warning lt_log_held;

// For good: something else can tell better whether the program was built with -g.
void lt_log_omit_build_advice(void);

// Output that the program asked for.
void lt_log_report(const char *format, ...) LT_PRINTF(1, 2);

#endif
