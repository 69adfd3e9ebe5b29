// Follows the libraries that a program needs.
#ifndef LIGHTER_TOOLS_NEEDED_H
#define LIGHTER_TOOLS_NEEDED_H

#include "survey.h"

enum { LT_MOST_NEEDED = 16384 }; // different names, of one program

// Adds them to a survey of one file, in the order in which they would be loaded. One that is
// missing gets a note.
LT_MUST_USE lt_status lt_needed_follow(lt_survey *survey);

#endif
