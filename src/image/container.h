// LLVM's offload container, versions 1 and 2: payloads, each with a triple and an architecture.
#ifndef LIGHTER_IMAGE_CONTAINER_H
#define LIGHTER_IMAGE_CONTAINER_H

#include "base/status.h"
#include "image/bytes.h"

#define LT_CONTAINER_MAGIC "\x10\xff\x10\xad"

enum { LT_CONTAINER_MOST_RECORDS = 4096, LT_CONTAINER_MOST_STRINGS = 256 };
enum { LT_CONTAINER_PRODUCER_NONE, LT_CONTAINER_PRODUCER_OPENMP };

typedef struct {
  char magic[4];
  uint32_t version;
  uint64_t size, first_record;
  uint64_t records; // their size in version 1, which has one; their count in version 2
} lt_container_stored_header;

typedef struct {
  uint16_t payload_kind, producer;
  uint32_t flags;
  uint64_t first_string, string_count, payload_offset, payload_size;
} lt_container_stored_record;

typedef struct {
  lt_bytes bytes; // up to the size that its header gives
  uint32_t version;
  uint64_t first_record;
  size_t record_count; // at least 1
} lt_container;

typedef struct {
  lt_bytes payload;
  bool is_openmp;            // not CUDA's, HIP's or SYCL's
  char triple[64], arch[64]; // empty where absent
} lt_container_record;

bool lt_container_has_magic(lt_bytes bytes);

// Other bytes may follow it, such as the next container.
LT_MUST_USE lt_status lt_container_open(lt_bytes bytes, lt_container *container);

LT_MUST_USE lt_status lt_container_read(const lt_container *container, size_t index,
                                        lt_container_record *record);

// From clang 18 on a program points at the payload alone, with the container's header just before
// it. `area` is memory that may be read, and holds the payload.
bool lt_container_find_around(lt_bytes area, lt_bytes payload, lt_container_record *record);

#endif
