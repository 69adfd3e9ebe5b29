// The names and places that findings speak of. Under the checker's lock.
#ifndef LIGHTER_CHECK_NAMES_H
#define LIGHTER_CHECK_NAMES_H

#include "base/intern.h"
#include "base/source.h"
#include "check/state.h"

// A map item's name, for a variable that only has a symbol.
const char *lt_name_from_symbol(const char *symbol);

// That of "s" for the item s.x, and of "p" for p->x.
const char *lt_name_of_whole(const char *name);

// "'a[0:n]'", or `otherwise` if the name is unknown.
lt_label lt_name_quoted(const char *name, const char *otherwise);

// The item as it was written, or a stand-in, for a suggested clause.
lt_label lt_name_in_clause(const char *name);

// The variable with a section whose length is for the user to fill in.
lt_label lt_name_with_section(const char *name);

// `kernel` is null for a data construct.
lt_origin lt_origin_of(const lt_checked_device *device, const lt_plan *plan,
                       const lt_remote_kernel *kernel);

// The construct in progress on this thread, or else the program's call that led here.
lt_origin lt_origin_here(void);

// Added to a `pc` that follows the instruction meant, as after a trap.
#define LT_AFTER_INSTRUCTION ((uintptr_t)1 << 63)

// The program's frames that led here, or from `pc` on if that is not 0. Returns how many.
size_t lt_host_frames(uintptr_t pc, uintptr_t frames[LT_MOST_FRAMES]);

#endif
