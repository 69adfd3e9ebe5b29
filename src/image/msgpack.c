#include "image/msgpack.h"

typedef enum { INVALID, UNSIGNED, SIGNED, STRING, ARRAY, MAP, OTHER } value_kind;

typedef struct {
  value_kind kind;
  uint64_t number; // its value, or its count of elements
  lt_bytes bytes;
} value_head;

// The formats from 0xc0 to 0xdf: the width of the number that follows, how many bytes come after
// that, and whether the number counts yet more bytes.
static const struct {
  uint8_t kind, width, fixed, is_length;
} formats[32] = {
    {OTHER, 0, 0, 0},    {INVALID, 0, 0, 0},  {UNSIGNED, 0, 0, 0}, {UNSIGNED, 0, 0, 0},
    {OTHER, 1, 0, 1},    {OTHER, 2, 0, 1},    {OTHER, 4, 0, 1},    {OTHER, 1, 1, 1},
    {OTHER, 2, 1, 1},    {OTHER, 4, 1, 1},    {OTHER, 0, 4, 0},    {OTHER, 0, 8, 0},
    {UNSIGNED, 1, 0, 0}, {UNSIGNED, 2, 0, 0}, {UNSIGNED, 4, 0, 0}, {UNSIGNED, 8, 0, 0},
    {SIGNED, 1, 0, 0},   {SIGNED, 2, 0, 0},   {SIGNED, 4, 0, 0},   {SIGNED, 8, 0, 0},
    {OTHER, 0, 2, 0},    {OTHER, 0, 3, 0},    {OTHER, 0, 5, 0},    {OTHER, 0, 9, 0},
    {OTHER, 0, 17, 0},   {STRING, 1, 0, 1},   {STRING, 2, 0, 1},   {STRING, 4, 0, 1},
    {ARRAY, 2, 0, 0},    {ARRAY, 4, 0, 0},    {MAP, 2, 0, 0},      {MAP, 4, 0, 0},
};

static value_head give_up(lt_msgpack *reader) {
  *reader = (lt_msgpack){.is_broken = true};
  return (value_head){0};
}

static lt_bytes take(lt_msgpack *reader, uint64_t size) {
  lt_bytes taken = lt_bytes_part(reader->rest, 0, size);
  if (taken.size == size) reader->rest = lt_bytes_from(reader->rest, size);
  else give_up(reader);
  return taken;
}

static uint64_t take_big_endian(lt_msgpack *reader, size_t width) {
  lt_bytes bytes = take(reader, width);
  uint64_t number = 0;
  for (size_t i = 0; i < bytes.size; i++) number = number << 8 | bytes.at[i];
  return number;
}

static value_head take_long_form(lt_msgpack *reader, uint64_t tag) {
  enum { TRUE_TAG = 0xc3 };
  __auto_type format = formats[tag - 0xc0];
  value_head head = {.kind = format.kind};
  head.number = tag == TRUE_TAG ? 1 : take_big_endian(reader, format.width);
  head.bytes = take(reader, format.fixed + (format.is_length ? head.number : 0));
  if (head.kind == SIGNED && head.number >> ((8U * format.width - 1) & 63) == 0)
    head.kind = UNSIGNED;
  return head;
}

static value_head take_head(lt_msgpack *reader) {
  uint64_t tag = take_big_endian(reader, 1);
  value_head head = {.kind = SIGNED};
  if (tag < 0x80) head = (value_head){.kind = UNSIGNED, .number = tag};
  else if (tag < 0xa0) head = (value_head){.kind = tag < 0x90 ? MAP : ARRAY, .number = tag & 0xf};
  else if (tag < 0xc0) head = (value_head){.kind = STRING, .bytes = take(reader, tag & 0x1f)};
  else if (tag < 0xe0) head = take_long_form(reader, tag);
  bool overruns = (head.kind == ARRAY || head.kind == MAP) && head.number > reader->rest.size;
  return reader->is_broken || head.kind == INVALID || overruns ? give_up(reader) : head;
}

static value_head take_kind(lt_msgpack *reader, value_kind kind) {
  value_head head = take_head(reader);
  return head.kind == kind ? head : give_up(reader);
}

size_t lt_msgpack_map(lt_msgpack *reader) { return take_kind(reader, MAP).number; }

size_t lt_msgpack_array(lt_msgpack *reader) { return take_kind(reader, ARRAY).number; }

lt_bytes lt_msgpack_string(lt_msgpack *reader) { return take_kind(reader, STRING).bytes; }

uint32_t lt_msgpack_number(lt_msgpack *reader) {
  value_head head = take_kind(reader, UNSIGNED);
  return (uint32_t)(head.number <= UINT32_MAX ? head : give_up(reader)).number;
}

// Counts instead of recursing, so that no depth of nesting can exhaust the stack.
void lt_msgpack_skip(lt_msgpack *reader) {
  for (uint64_t left = 1; left && !reader->is_broken; left--) {
    value_head head = take_head(reader);
    if (head.kind == ARRAY) left += head.number;
    if (head.kind == MAP) left += 2 * head.number;
    if (left - 1 > reader->rest.size) give_up(reader);
  }
}
