// What a recorded subject is in the user's terms: its line, its variable and its kernel.
#ifndef LIGHTER_TOOLS_PROFILE_ORIGIN_H
#define LIGHTER_TOOLS_PROFILE_ORIGIN_H

#include "../source/locator.h"
#include "base/source.h"
#include "fortran_names.h"
#include "observe/profile/format.h"

// Texts are empty where they are not known, and equal texts have equal addresses.
typedef struct {
  lt_source_place place;
  lt_source_place
      through;            // the construct's own line, where `place` is that of its wrapper's caller
  lt_source_place caller; // the user's line that led to it, if it lies in a header
  bool is_at_declaration; // of a variable, which is all that flang tells without -g
  const char *variable, *item;   // "a" and "a[0:n]"
  const char *symbol, *function; // of a target construct
  lt_dialect dialect;
  lt_place_kind construct;
  uint32_t item_flags, ordinal;
  int device;
} lt_origin;

// Starts zeroed, and then its symbolizer is opened. It serves all processes.
typedef struct {
  lt_locator locator;
  lt_dictionary texts, objects;
  lt_inline_chain chain;
  lt_fortran_names fortran;
  bool wants_all_callers; // else only where wrapped constructs take noticeable time or waste any
  bool skips_callers;     // of the process at hand
  bool wants_source_text; // so that a file's folder is worth a symbolizer's time
} lt_origins;

// Empty if the offset is not that of a text.
const char *lt_origins_text(const lt_profile *profile, lt_profile_text text);

// Before a process's origins are looked for.
void lt_origins_begin(lt_origins *origins, const lt_profile *profile, uint32_t count);

// `earlier` has the origins of the subjects before this one.
LT_MUST_USE lt_status lt_origins_find(lt_origins *origins, const lt_profile *profile,
                                      const lt_origin *earlier, uint32_t index, lt_origin *origin);

// Once all of a process's origins are found, moves those in wrappers to the lines that called them.
LT_MUST_USE lt_status lt_origins_leave_wrappers(lt_origin *all, size_t count);

void lt_origins_free(lt_origins *origins);

#endif
