#include "wrap/container_writer.h"

#include <stdio.h>

enum { PAYLOAD_OBJECT = 1, PAYLOAD_BITCODE = 2, PAYLOAD_PTX = 5 };

typedef struct {
  lt_container_stored_header header;
  lt_container_stored_record record;
  struct {
    uint64_t key, value;
  } strings[2];
  char triple_key[8], arch_key[8], triple[56], arch[64];
} prefix;

_Static_assert(sizeof(prefix) % LT_CONTAINER_ALIGNMENT == 0, "the payload must be aligned");

static uint16_t payload_kind(const lt_image *image) {
  return image->format == LT_IMAGE_PTX       ? PAYLOAD_PTX
         : image->format == LT_IMAGE_BITCODE ? PAYLOAD_BITCODE
                                             : PAYLOAD_OBJECT;
}

lt_place lt_container_write(lt_object_file *object, size_t section, const lt_image *image) {
  size_t size = image->bytes.size, padded = lt_round_up(size + 1, LT_CONTAINER_ALIGNMENT);
  prefix written = {.header = {.version = 1,
                               .size = sizeof written + padded,
                               .first_record = offsetof(prefix, record),
                               .records = sizeof written.record},
                    .record = {.payload_kind = payload_kind(image),
                               .producer = LT_CONTAINER_PRODUCER_OPENMP,
                               .first_string = offsetof(prefix, strings),
                               .string_count = LT_COUNT_OF(written.strings),
                               .payload_offset = sizeof written,
                               .payload_size = size},
                    .strings = {{offsetof(prefix, triple_key), offsetof(prefix, triple)},
                                {offsetof(prefix, arch_key), offsetof(prefix, arch)}},
                    .triple_key = "triple",
                    .arch_key = "arch"};
  memcpy(written.header.magic, LT_CONTAINER_MAGIC, sizeof written.header.magic);
  lt_target target = image->target;
  if (image->format == LT_IMAGE_PTX) target.is_ptx = false; // clang's name for it is sm_80 too
  snprintf(written.triple, sizeof written.triple, "%s", lt_target_triple(target));
  snprintf(written.arch, sizeof written.arch, "%.63s", lt_target_name(target).text);
  lt_object_append(object, section, &written, sizeof written);
  lt_place payload = lt_object_append(object, section, image->bytes.at, size);
  lt_object_append(object, section, NULL, padded - size);
  return payload;
}
