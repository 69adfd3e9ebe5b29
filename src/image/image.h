// A device image: the code of one executable or library, built for one target.
#ifndef LIGHTER_IMAGE_IMAGE_H
#define LIGHTER_IMAGE_IMAGE_H

#include "image/container.h"
#include "image/target.h"

enum { LT_MOST_IMAGES = 4096 }; // of one executable or library

typedef enum { LT_IMAGE_ELF, LT_IMAGE_PTX, LT_IMAGE_BITCODE, LT_IMAGE_FOREIGN } lt_image_format;

// The bits for a range of versions, in `clang_versions`.
#define LT_CLANG(first, last) (((uint64_t)2 << (last)) - ((uint64_t)1 << (first)))

typedef struct {
  lt_bytes bytes; // never a container, but its payload
  lt_image_format format;
  lt_target target;
  lt_elf elf;                // for that format
  uint64_t clang_versions;   // bit N is set if it says that clang or flang N compiled part of it
  uint64_t implied_versions; // those that a cubin, which names none, may be from
  bool has_container;        // the program points at that, as those from clang 15 to 17 do
  bool is_twin;              // for the caller to set; see twin.h
  bool is_compiled;          // for the caller to set: it was made from bitcode at run time
  bool awaits_link; // for the caller to set: it is part of an object, so any format will do
  const struct lt_shared_object *tables; // likewise, if it has opened them
} lt_image;

static inline bool lt_image_has_bitcode_magic(lt_bytes bytes) {
  return lt_bytes_start_with(bytes, "BC\xc0\xde");
}

// `bytes` are an image, or a container with one. `area` holds them, and is all that may be read in
// search of a container around them. `image` points into the bytes.
LT_MUST_USE lt_status lt_image_open(lt_bytes bytes, lt_bytes area, lt_image *image);

LT_MUST_USE lt_status lt_image_open_record(const lt_container_record *record, lt_image *image);

// The same image in a copy of its bytes, which need not be parsed again.
lt_image lt_image_moved(lt_image image, const unsigned char *copy);

// The target's fit, unless the format rules the image out.
lt_fit lt_image_fit(const lt_image *image, lt_target device);

#endif
