// The options of `lighter replay`. The command reads them to refuse mistakes, and the replayer to
// follow them.
#ifndef LIGHTER_TOOLS_REPLAY_REQUEST_H
#define LIGHTER_TOOLS_REPLAY_REQUEST_H

#include "base/status.h"

#define LT_REPLAYER_FILE "lighter-replay"

enum { LT_REPLAY_MOST_CHOICES = 64 };

// One 0 stands for what was recorded.
typedef struct {
  int at[LT_REPLAY_MOST_CHOICES];
  size_t count;
} lt_replay_choices;

typedef struct {
  const char *path, *pattern;
  lt_replay_choices teams, threads;
  size_t repeats;
  double tolerance; // relative; 0 if every bit must match
  bool has_floats;  // as opposed to doubles
  bool checks;
} lt_replay_request;

// Leaves the arguments as they are, and points into them.
LT_MUST_USE lt_status lt_replay_request_read(char *const *arguments, lt_replay_request *request);

#endif
