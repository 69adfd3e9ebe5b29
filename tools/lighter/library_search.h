// Finds a library where glibc's loader would, without running anything.
#ifndef LIGHTER_TOOLS_LIBRARY_SEARCH_H
#define LIGHTER_TOOLS_LIBRARY_SEARCH_H

#include "survey.h"

#include <limits.h>

enum { LT_SEARCH_MOST_TRIES = 1 << 18 };

typedef struct {
  const lt_survey *survey; // whose first file is the program
  char program[PATH_MAX];  // with no links in it
  lt_mapped_file cache;
  int level; // the processor's, for the glibc-hwcaps folders
  size_t tries_left;
  char path[PATH_MAX]; // the result
} lt_library_search;

void lt_library_search_start(lt_library_search *search, const lt_survey *survey);
void lt_library_search_end(lt_library_search *search);

// `requester` is an index of the survey's files. Also false when no tries are left.
bool lt_library_search_find(lt_library_search *search, size_t requester, const char *name);

#endif
