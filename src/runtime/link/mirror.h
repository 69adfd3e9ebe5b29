// A shared variable in an image whose code cannot be led to the variable's home, as a GPU's cannot.
//
// The image's own copy is filled before its code runs, and what has changed goes home afterwards.
// Meanwhile the home is out of date, so all code that uses such a variable takes turns.
#ifndef LIGHTER_RUNTIME_LINK_MIRROR_H
#define LIGHTER_RUNTIME_LINK_MIRROR_H

#include "runtime/loaded.h"

// For all its variables that have their home elsewhere, once they are located.
LT_MUST_USE lt_status lt_mirrors_create(lt_load *load);

// These two need the registry's lock.

bool lt_mirrors_concern(const lt_load *load);

// Fails if a kernel of `caller` that calls into `callee` could see two copies of a variable.
LT_MUST_USE lt_status lt_mirrors_check_call(const lt_load *caller, const lt_load *callee);

// These go around each run of the load's code. The second takes and returns the outcome so far,
// and is due even after a failure of the first.
LT_MUST_USE lt_status lt_mirrors_begin_turn(const lt_load *load);
LT_MUST_USE lt_status lt_mirrors_end_turn(const lt_load *load, lt_status status);

#endif
