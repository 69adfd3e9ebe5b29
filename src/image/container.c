#include "image/container.h"

#include <inttypes.h>

enum { LONGEST_STRING = 63 };

bool lt_container_has_magic(lt_bytes bytes) {
  return lt_bytes_start_with(bytes, LT_CONTAINER_MAGIC);
}

lt_status lt_container_open(lt_bytes bytes, lt_container *container) {
  lt_container_stored_header header;
  if (!lt_container_has_magic(bytes)) return lt_fail("it is not an offload container");
  if (!lt_bytes_read(bytes, 0, &header, sizeof header))
    return lt_fail("it ends after %zu bytes, before the end of its container's header", bytes.size);
  if (header.version != 1 && header.version != 2)
    return lt_fail("its container has version %" PRIu32 "; Lighter reads 1 and 2", header.version);
  if (header.size > bytes.size)
    return lt_fail("it ends after %zu bytes, before the end of its container of %" PRIu64 " bytes",
                   bytes.size, header.size);
  uint64_t count = header.version == 1 ? 1 : header.records;
  if (count > LT_CONTAINER_MOST_RECORDS)
    return lt_fail("its container has %" PRIu64 " records, and the limit is %d", count,
                   LT_CONTAINER_MOST_RECORDS);
  if (count == 0 || header.first_record < sizeof header ||
      (header.version == 1 && header.records < sizeof(lt_container_stored_record)) ||
      !lt_fits(header.first_record, count * sizeof(lt_container_stored_record), header.size))
    return lt_fail("its container's header is damaged");
  *container = (lt_container){{bytes.at, header.size}, header.version, header.first_record, count};
  return LT_OK;
}

// Longer strings are cut: no triple or architecture is that long.
static bool copy_string(lt_bytes bytes, bool needs_null, char text[LONGEST_STRING + 1]) {
  size_t most = LT_MIN(bytes.size, LONGEST_STRING);
  size_t length = most ? strnlen((const char *)bytes.at, most) : 0;
  if (length) memcpy(text, bytes.at, length);
  text[length] = '\0';
  return !needs_null || length < bytes.size;
}

static bool read_string(const lt_container *container, uint64_t offset,
                        lt_container_record *record) {
  struct {
    uint64_t key, value, value_length;
  } pair = {0};
  bool has_length = container->version > 1;
  lt_bytes bytes = container->bytes;
  char key[LONGEST_STRING + 1], other[LONGEST_STRING + 1];
  if (!lt_bytes_read(bytes, offset, &pair, has_length ? 24 : 16) ||
      !copy_string(lt_bytes_from(bytes, pair.key), true, key) ||
      !lt_fits(pair.value, pair.value_length, bytes.size))
    return false;
  char *value = strcmp(key, "triple") == 0 ? record->triple
                : strcmp(key, "arch") == 0 ? record->arch
                                           : other;
  return has_length ? copy_string(lt_bytes_part(bytes, pair.value, pair.value_length), false, value)
                    : copy_string(lt_bytes_from(bytes, pair.value), true, value);
}

static lt_container_stored_record record_at(const lt_container *container, size_t index) {
  lt_container_stored_record stored = {0};
  lt_bytes_read(container->bytes, container->first_record + index * sizeof stored, &stored,
                sizeof stored);
  return stored;
}

lt_status lt_container_read(const lt_container *container, size_t index,
                            lt_container_record *record) {
  lt_container_stored_record stored = record_at(container, index);
  if (!lt_fits(stored.payload_offset, stored.payload_size, container->bytes.size))
    return lt_fail("its container's payload reaches past the container's end");
  if (stored.string_count > LT_CONTAINER_MOST_STRINGS)
    return lt_fail("its container has %" PRIu64 " strings, and the limit is %d",
                   stored.string_count, LT_CONTAINER_MOST_STRINGS);
  lt_container_record read = {
      .payload = lt_bytes_part(container->bytes, stored.payload_offset, stored.payload_size),
      .is_openmp = stored.producer == LT_CONTAINER_PRODUCER_OPENMP ||
                   stored.producer == LT_CONTAINER_PRODUCER_NONE};
  size_t pair_size = container->version > 1 ? 24 : 16;
  for (size_t i = 0; i < stored.string_count; i++)
    if (stored.first_string > container->bytes.size ||
        !read_string(container, stored.first_string + i * pair_size, &read))
      return lt_fail("its container's strings are damaged");
  *record = read;
  return LT_OK;
}

static bool holds_payload(lt_bytes bytes, lt_bytes payload, lt_container_record *record) {
  lt_container container = {0};
  lt_status status = lt_container_open(bytes, &container);
  bool is_found = false;
  for (size_t i = 0; !status && !is_found && i < container.record_count; i++) {
    lt_container_stored_record stored = record_at(&container, i);
    is_found = stored.payload_offset == (size_t)(payload.at - bytes.at) &&
               stored.payload_size == payload.size;
    if (is_found) status = lt_container_read(&container, i, record);
  }
  is_found &= !status;
  lt_status_free(status);
  return is_found;
}

// Where there is no container this reads the program's other data, and the gaps that a sanitizer
// keeps between it.
__attribute__((no_sanitize("address"), noinline)) static bool
peek_magic(const volatile unsigned char *at) {
  return at[0] == 0x10 && at[1] == 0xff && at[2] == 0x10 && at[3] == 0xad;
}

bool lt_container_find_around(lt_bytes area, lt_bytes payload, lt_container_record *record) {
  enum { FARTHEST_HEADER = 4096, ALIGNMENT = 8 };
  size_t offset = (size_t)(payload.at - area.at);
  for (size_t back = ALIGNMENT; back <= LT_MIN(offset, FARTHEST_HEADER); back += ALIGNMENT) {
    lt_bytes candidate = lt_bytes_from(area, offset - back);
    if (candidate.at && peek_magic(candidate.at)) return holds_payload(candidate, payload, record);
  }
  return false;
}
