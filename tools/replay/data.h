// Restoring a launch's data, and comparing its results.
#ifndef LIGHTER_REPLAY_DATA_H
#define LIGHTER_REPLAY_DATA_H

#include "stage.h"

// Fills the parameters too.
LT_MUST_USE lt_status lt_data_restore(const lt_stage *stage, uintptr_t *parameters);

// From the best to the worst.
typedef enum { LT_UNCOMPARED, LT_SAME, LT_WITHIN_TOLERANCE, LT_DIFFERENT } lt_likeness;

// `*difference` is set for LT_DIFFERENT: the variable, and the first place where it differs.
LT_MUST_USE lt_status lt_data_compare(const lt_stage *stage, lt_likeness *likeness,
                                      lt_status *difference);

#endif
