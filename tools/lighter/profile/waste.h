// What a finding is called, and how to mend it.
#ifndef LIGHTER_TOOLS_PROFILE_WASTE_H
#define LIGHTER_TOOLS_PROFILE_WASTE_H

#include "base/dialect.h"
#include "digest.h"

// Wastes of one kind are neighbours, and give one address.
const char *lt_waste_kind(lt_waste waste);

// Of the wastes in a finding, the one to mend first.
lt_waste lt_waste_foremost(const lt_row *finding);

// "to-device", "from-device" or "both"; null for an allocation.
const char *lt_waste_direction(const lt_row *finding);

// At most 90 characters.
lt_sentence lt_waste_fix(const lt_row *finding);

// Has the same address for findings that one change mends, if they are about one variable.
const char *lt_waste_remedy(const lt_row *finding);

#endif
