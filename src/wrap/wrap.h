// Turns device images into a host object that registers them.
#ifndef LIGHTER_WRAP_WRAP_H
#define LIGHTER_WRAP_WRAP_H

#include "wrap/bundle.h"
#include "wrap/object_file.h"

// `bundle` is settled. The caller frees `*file`.
LT_MUST_USE lt_status lt_wrap_write(const lt_bundle *bundle, lt_buffer *file);

#endif
