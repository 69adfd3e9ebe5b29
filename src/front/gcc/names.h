// GCC passes no source line and no names. They are looked up only for a watcher or a message.
#ifndef LIGHTER_FRONT_GCC_NAMES_H
#define LIGHTER_FRONT_GCC_NAMES_H

#include "front/gcc/naming.h"

// Sets the call's site and names, as far as they can be found. It is called on the thread that met
// the construct, below the frame of the program's call, with no lock held.
void lt_gcc_find_names(lt_gcc_call *call);

// The same, with the call left as it is.
const lt_gcc_naming *lt_gcc_naming_of(const lt_gcc_call *call);

// That of base/log.h, now with the call's site.
LT_COLD void lt_gcc_give_held_warning(const lt_gcc_call *call);

#endif
