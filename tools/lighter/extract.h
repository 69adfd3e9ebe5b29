// `lighter inspect --extract`
#ifndef LIGHTER_TOOLS_EXTRACT_H
#define LIGHTER_TOOLS_EXTRACT_H

#include "survey.h"

// Writes each image to a file of its own. Makes the folder, and those above it, if need be.
LT_MUST_USE lt_status lt_extract_images(const lt_survey *survey, const char *folder);

#endif
