// A wrapped object's own table of entries, and the look-ups with which its constructor completes
// it.
//
// An image does not tell whether a cell is a link variable's, whether the host registers a variable
// at all, where an indirect function is, or what the program requires. The host's objects do, in a
// weak symbol for each entry.
#ifndef LIGHTER_WRAP_TABLE_H
#define LIGHTER_WRAP_TABLE_H

#include "binary/wrap_format.h"
#include "wrap/bundle.h"
#include "wrap/sections.h"

typedef struct {
  lt_place begin, end, lookups;
  lt_wrap_header header;
} lt_wrap_table;

// `bundle` is settled.
lt_wrap_table lt_wrap_table_write(lt_object_file *object, const lt_bundle *bundle);

#endif
