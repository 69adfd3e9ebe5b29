// Texts that outlast the library that they came from.
#ifndef LIGHTER_BASE_INTERN_H
#define LIGHTER_BASE_INTERN_H

#include "base/compiler.h"

// Equal texts give one copy, which lasts. Null for null, or when out of memory.
const char *lt_intern(const char *text);

// Neither 0 nor all ones, so that it can be a tree's key.
uint64_t lt_hash(const void *bytes, size_t size);

// In the child of a fork, where another thread may have been adding one. Earlier copies stay valid.
void lt_intern_forget(void);

#endif
