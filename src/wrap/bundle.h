// The images that go into one wrapped object, checked against each other.
#ifndef LIGHTER_WRAP_BUNDLE_H
#define LIGHTER_WRAP_BUNDLE_H

#include "binary/image_set.h"

// More would not link under the default code model.
#define LT_BUNDLE_MOST_BYTES (2 * LT_GIB)

typedef struct {
  const char *file; // for messages
  const lt_image_set *set;
  const lt_image *image;
  const lt_names *names;
} lt_bundle_member;

// Starts zeroed, and points into the sets that it is given.
typedef struct {
  LT_VECTOR(lt_bundle_member) members;

  // Set by lt_bundle_settle.
  lt_names names;        // that are entries, or may be
  uint64_t requirements; // as far as the inputs tell
  unsigned clang;        // the compiler's version; 0 if no image tells
} lt_bundle;

LT_MUST_USE lt_status lt_bundle_add(lt_bundle *bundle, const char *file, const lt_image_set *set);

// Refuses images that are not of one program. Leaves each image once, in an order that depends on
// the images alone, with the most portable of each kind first. There must be at least one.
LT_MUST_USE lt_status lt_bundle_settle(lt_bundle *bundle);

void lt_bundle_free(lt_bundle *bundle);

#endif
