// Rewrites an x86-64 image so that some of its variables live at other addresses.
//
// Compilers bind an image's code to its own variables, so the loader has nothing to redirect. And
// the other address may be more than 2 GiB away. So each reference gets a few instructions of its
// own, in a segment that is added to the image.
#ifndef LIGHTER_IMAGE_RELINK_H
#define LIGHTER_IMAGE_RELINK_H

#include "image/references.h"
#include "image/shared_object.h"

// `*relinked` is a new file, from malloc. A failure says why this image cannot be rewritten.
LT_MUST_USE lt_status lt_relink(const lt_shared_object *object, const lt_moved_variables *moved,
                                lt_bytes *relinked);

#endif
