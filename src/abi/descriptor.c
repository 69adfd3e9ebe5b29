#include "abi/descriptor.h"

#include "base/source.h"

#include <string.h>

// CFI_cdesc_t and CFI_dim_t, with the values of flang's ISO_Fortran_binding.h.
typedef struct {
  uintptr_t data;
  size_t element_size;
  int32_t version;
  uint8_t rank;
  int8_t type;
  uint8_t attribute, extra;
} header;

typedef struct {
  ptrdiff_t lower_bound, extent, stride;
} dimension;

enum { VERSION = 20240719, CHARACTER = 40, CHARACTER_2 = 43, CHARACTER_4 = 44 };

static header header_at(uintptr_t address) {
  header read;
  memcpy(&read, (const void *)address, sizeof read);
  return read;
}

bool lt_descriptor_is_at(uintptr_t address, size_t room) {
  if (!address || room < sizeof(header)) return false;
  header found = header_at(address);
  return found.version == VERSION && found.rank <= (room - sizeof found) / sizeof(dimension);
}

// 0 for other types.
static size_t character_size(int8_t type) {
  return type == CHARACTER ? 1 : type == CHARACTER_2 ? 2 : type == CHARACTER_4 ? 4 : 0;
}

static bool is_section(const lt_item *item) {
  lt_label expression = lt_source_expression(item->name);
  size_t length = strlen(expression.text);
  return length && expression.text[length - 1] == ')';
}

void lt_descriptor_widen(uintptr_t address, size_t room, lt_item *data, bool is_entry) {
  if (!data->size || !lt_descriptor_is_at(address, room)) return;
  header whole = header_at(address);
  if (whole.data != data->begin) return;
  size_t count = 1, before = 0, after = whole.element_size;
  for (size_t i = 0; i < whole.rank; i++) {
    dimension along;
    memcpy(&along, (const char *)address + sizeof whole + i * sizeof along, sizeof along);
    if (along.extent <= 0) return;
    count *= (size_t)along.extent;
    size_t reach = (size_t)(along.extent - 1) * (size_t)along.stride;
    if (along.stride < 0) before -= reach;
    else after += reach;
  }
  bool is_whole = data->size == count * whole.element_size ||
                  (data->size == count * character_size(whole.type) && !is_section(data));
  if (!is_whole) return;
  data->begin -= before;
  data->size = before + after;
  // What lies between the elements will be copied back with them, so it must be copied in.
  if (is_entry && data->size > count * whole.element_size) data->flags |= LT_ITEM_TO;
}
