// The note is MessagePack. This reader shares nothing with the back end's, so that a mistake in
// one shows against the other.
#include "metadata.h"

#include <stdio.h>

typedef struct {
  lt_bytes rest;
  bool damaged;
} reader;

typedef struct {
  enum { NUMBER, TEXT, ARRAY, MAP } kind;
  uint64_t value; // of a container, how many entries follow
  lt_bytes text;
} token;

static lt_bytes take(reader *in, uint64_t size) {
  lt_bytes taken = lt_bytes_part(in->rest, 0, size);
  in->damaged |= taken.size != size;
  in->rest = lt_bytes_from(in->rest, size);
  return taken;
}

static uint64_t big_endian(reader *in, unsigned size) {
  lt_bytes bytes = take(in, size);
  uint64_t value = 0;
  for (size_t i = 0; i < bytes.size; i++) value = value << 8 | bytes.at[i];
  return value;
}

static token text_of(reader *in, uint64_t size) { return (token){TEXT, 0, take(in, size)}; }

static token next(reader *in) {
  unsigned tag = (unsigned)big_endian(in, 1);
  if (tag < 0x80 || tag >= 0xe0) return (token){.kind = NUMBER, .value = tag};
  if (tag < 0xa0) return (token){.kind = tag < 0x90 ? MAP : ARRAY, .value = tag & 15};
  if (tag < 0xc0) return text_of(in, tag & 31);
  if (tag <= 0xc3) return (token){.kind = NUMBER, .value = tag == 0xc3};
  if (tag >= 0xcc && tag <= 0xd3)
    return (token){.kind = NUMBER, .value = big_endian(in, 1U << (tag & 3))};
  if (tag >= 0xd9 && tag <= 0xdb) return text_of(in, big_endian(in, 1U << (tag - 0xd9)));
  in->damaged |= tag < 0xdc;
  return (token){.kind = tag < 0xde ? ARRAY : MAP, .value = big_endian(in, tag & 1 ? 4 : 2)};
}

static void skip(reader *in) {
  for (uint64_t left = 1; left && !in->damaged; left--) {
    token item = next(in);
    if (item.kind == ARRAY) left += item.value;
    if (item.kind == MAP) left += 2 * item.value;
  }
}

static bool is(token item, const char *text) {
  return item.text.size == strlen(text) && lt_bytes_start_with(item.text, text);
}

// Stands at the value of `key` in the map at which `in` stands; damaged if there is none.
static reader field(reader in, const char *key) {
  for (uint64_t left = next(&in).value; left && !in.damaged; left--) {
    if (is(next(&in), key)) return in;
    skip(&in);
  }
  return (reader){.damaged = true};
}

static token value_of(reader map, const char *key) {
  reader in = field(map, key);
  return next(&in);
}

static void read_arguments(reader in, kernel_metadata *found) {
  for (uint64_t left = next(&in).value; left && !in.damaged; left--, skip(&in)) {
    kernel_argument argument = {.offset = value_of(in, ".offset").value,
                                .size = value_of(in, ".size").value};
    lt_bytes kind = value_of(in, ".value_kind").text;
    if (!lt_bytes_start_with(kind, "hidden_")) {
      found->explicit_size = argument.offset + argument.size;
    } else if (found->hidden_count < MOST_HIDDEN_ARGUMENTS) {
      snprintf(argument.kind, sizeof argument.kind, "%.*s", (int)kind.size, kind.at);
      found->hidden[found->hidden_count++] = argument;
    }
  }
}

bool read_kernel_metadata(lt_bytes note, const char *symbol, kernel_metadata *found) {
  reader in = field((reader){.rest = note}, "amdhsa.kernels");
  for (uint64_t left = next(&in).value; left && !in.damaged; left--, skip(&in)) {
    if (!is(value_of(in, ".symbol"), symbol)) continue;
    *found = (kernel_metadata){.segment_size = value_of(in, ".kernarg_segment_size").value,
                               .segment_alignment = value_of(in, ".kernarg_segment_align").value,
                               .most_threads = value_of(in, ".max_flat_workgroup_size").value,
                               .uniform_groups = value_of(in, ".uniform_work_group_size").value};
    read_arguments(field(in, ".args"), found);
    return true;
  }
  return false;
}
