// Anonymous memory straight from the kernel.
#ifndef LIGHTER_BASE_PAGES_H
#define LIGHTER_BASE_PAGES_H

#include "base/compiler.h"

#define LT_HUGE_PAGE (2 * LT_MIB)

// Zeroed. From LT_HUGE_PAGE bytes on, it is aligned to that and backed by huge pages where the
// kernel allows. Null on failure.
void *lt_pages_map(size_t size);

// `size` is what was asked for.
void lt_pages_unmap(void *pages, size_t size);

// Lets the kernel take the contents when memory runs short. The pages stay usable.
void lt_pages_offer(void *pages, size_t size);

// Whether the process has a mapping, of whatever access, at every byte of the range. Keeps errno.
bool lt_pages_are_mapped(uintptr_t address, size_t size);

// Writes to pages that have this `access`, as for mprotect, and keep it. False if that is refused.
bool lt_pages_patch(uintptr_t address, const void *bytes, size_t size, int access);

size_t lt_page_size(void);

#endif
