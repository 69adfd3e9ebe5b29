// Finds the line of the user's own code that a frame stands for.
#ifndef LIGHTER_TOOLS_SOURCE_LOCATOR_H
#define LIGHTER_TOOLS_SOURCE_LOCATOR_H

#include "../journal_file.h"
#include "sources.h"
#include "symbolizer.h"

// Starts zeroed, and then its symbolizer is opened.
typedef struct {
  lt_symbolizer symbolizer;
  lt_sources sources;
  lt_dictionary images, objects_by_path, objects_by_contents, places;
  lt_inline_chain chain, neighbour;
  bool has_met_debug_info; // in a file of the user's, since the caller last cleared this
} lt_locator;

// The record's bytes must stay until the locator is freed.
LT_MUST_USE lt_status lt_locator_add_image(lt_locator *locator, const lt_record *record);

// `name` is an object in a finding of that process, and must stay too. The place is empty if the
// address has no line, or only lines of the system's code.
LT_MUST_USE lt_status lt_locator_find(lt_locator *locator, uint64_t process, const char *name,
                                      uint64_t address, lt_source_place *place);

void lt_locator_free(lt_locator *locator);

#endif
