// Puts an image in an offload container of version 1, which every reader of containers knows.
#ifndef LIGHTER_WRAP_CONTAINER_WRITER_H
#define LIGHTER_WRAP_CONTAINER_WRITER_H

#include "image/image.h"
#include "wrap/object_file.h"

// The container's size and the payload's offset are multiples of this.
enum { LT_CONTAINER_ALIGNMENT = 16 };

// Returns the place of the payload, after which comes at least one null byte: PTX needs that.
lt_place lt_container_write(lt_object_file *object, size_t section, const lt_image *image);

#endif
