// Which loads need which. All of this needs the registry's lock.
#ifndef LIGHTER_RUNTIME_LINK_NEEDS_H
#define LIGHTER_RUNTIME_LINK_NEEDS_H

#include "runtime/loaded.h"

// Puts it in its device's list, if it is not there yet.
void lt_needs_enlist(lt_load *load);

// `other` then stays loaded for as long as `load` does.
LT_MUST_USE lt_status lt_needs_add(lt_load *load, lt_load *other, bool is_called);

void lt_needs_drop(lt_load *load);

// Calls `check` for the load and then for each that its code can reach, up to the first failure.
LT_MUST_USE lt_status lt_needs_check_callees(lt_load *load,
                                             lt_status (*check)(const lt_load *caller,
                                                                const lt_load *callee));

// Takes the retired loads that nothing needs out of their list, and chains them in the same order.
lt_load *lt_needs_take_unneeded(lt_device *device);

#endif
