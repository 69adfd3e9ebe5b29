// Giving data and images the addresses that they had. The process has one thread meanwhile.
#ifndef LIGHTER_REPLAY_PLACEMENT_H
#define LIGHTER_REPLAY_PLACEMENT_H

#include "base/batch.h"

enum { LT_PLACEMENT_LAYOUTS = 8 };

// Before an exec: has Linux put the next program's own mappings elsewhere than it puts a program's
// or a worker's. A pointer to the host's memory then faults.
void lt_placement_choose_layout(int layout);

// After it: gives stacks this limit, as far as that is allowed.
void lt_placement_size_stacks(size_t limit);

lt_range lt_placement_pages(lt_range range);

// Maps zeroed pages, as for mmap's `access`. Sets `*is_taken` if that is why it fails.
LT_MUST_USE lt_status lt_placement_claim(lt_range pages, int access, bool *is_taken);

// The loader takes no address for a library, but it takes what Linux gives it. So this frees pages
// that were claimed, and leaves no other room while it calls `load`.
LT_MUST_USE lt_status lt_placement_load_at(lt_range pages, lt_status (*load)(void *argument),
                                           void *argument);

#endif
