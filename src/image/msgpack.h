// Reads MessagePack from front to back. A reader that meets something malformed or unexpected is
// broken from then on and yields only zeros, so callers check once, at the end.
#ifndef LIGHTER_IMAGE_MSGPACK_H
#define LIGHTER_IMAGE_MSGPACK_H

#include "image/bytes.h"

typedef struct {
  lt_bytes rest;
  bool is_broken;
} lt_msgpack;

// How many pairs or elements follow, which is never more than there are bytes left.
size_t lt_msgpack_map(lt_msgpack *reader);
size_t lt_msgpack_array(lt_msgpack *reader);

// It has no null byte at its end.
lt_bytes lt_msgpack_string(lt_msgpack *reader);

// An integer from 0 to UINT32_MAX, or a boolean.
uint32_t lt_msgpack_number(lt_msgpack *reader);

// One value of any kind, with all that it holds.
void lt_msgpack_skip(lt_msgpack *reader);

#endif
