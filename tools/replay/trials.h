// Running a launch for each choice of teams and threads, and printing how it went.
#ifndef LIGHTER_REPLAY_TRIALS_H
#define LIGHTER_REPLAY_TRIALS_H

#include "stage.h"

// Also fails for the first difference in the results, once all is printed.
LT_MUST_USE lt_status lt_trials_run(const lt_stage *stage);

#endif
