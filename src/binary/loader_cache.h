// /etc/ld.so.cache, in which the dynamic loader looks libraries up by name.
#ifndef LIGHTER_BINARY_LOADER_CACHE_H
#define LIGHTER_BINARY_LOADER_CACHE_H

#include "image/bytes.h"

// The next path for `name`, of any machine. `*position` starts at 0. Null after the last; like the
// loader, it finds nothing in a damaged cache.
const char *lt_loader_cache_next(lt_bytes cache, const char *name, size_t *position);

#endif
