#include "front/llvm/descriptor.h"

#include <string.h>

// CFI_cdesc_t, which its dimensions follow, with the values of flang's ISO_Fortran_binding.h.
typedef struct {
  uintptr_t data;
  size_t element_size;
  int32_t version;
  uint8_t rank;
  int8_t type;
  uint8_t attribute, extra;
} header;

enum { VERSION = 20240719, CHARACTER = 40, CHARACTER_2 = 43, CHARACTER_4 = 44 };

static header header_at(uintptr_t address) {
  header read;
  memcpy(&read, (const void *)address, sizeof read);
  return read;
}

bool lt_descriptor_is_at(uintptr_t address, size_t room) {
  if (!address || room < sizeof(header)) return false;
  header found = header_at(address);
  return found.version == VERSION && found.rank <= LT_MAX_RANK &&
         found.rank <= (room - sizeof found) / sizeof(lt_array_dimension);
}

static size_t character_size(int8_t type) {
  return type == CHARACTER ? 1 : type == CHARACTER_2 ? 2 : type == CHARACTER_4 ? 4 : 0;
}

void lt_descriptor_read(uintptr_t address, lt_array *array) {
  header found = header_at(address);
  array->data = found.data;
  array->element_size = found.element_size;
  array->rank = found.rank;
  array->character_size = character_size(found.type);
  array->is_pointer_or_allocatable = found.attribute;
  size_t count = 1;
  bool is_contiguous = true;
  for (size_t i = 0; i < found.rank; i++) {
    lt_array_dimension *along = &array->dimensions[i];
    memcpy(along, (const char *)address + sizeof found + i * sizeof *along, sizeof *along);
    is_contiguous &= along->extent == 1 || (size_t)along->stride == count * found.element_size;
    count *= (size_t)LT_MAX(along->extent, 0);
  }
  array->element_count = count;
  array->is_contiguous = is_contiguous;
}

void lt_array_to_grid(const lt_array *array, lt_grid *grid) {
  lt_grid_of_range(grid, array->data, array->element_count ? array->element_size : 0);
  for (size_t i = 0; grid->span && i < array->rank; i++) {
    const lt_array_dimension *along = &array->dimensions[i];
    if (along->stride) lt_grid_repeat(grid, (lt_axis){(size_t)along->extent, along->stride});
  }
}
