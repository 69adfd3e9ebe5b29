#include "map/section.h"

enum { LARGEST_STEP_TRIED = 4096 };

// The least room that the dimensions from `first` on take up.
static size_t least_extent(const lt_section *section, size_t first) {
  size_t extent = section->element_size;
  for (size_t i = first; i < section->rank; i++) {
    const lt_dimension *dimension = &section->dimensions[i];
    extent += dimension->first * dimension->unit + (dimension->count - 1) * dimension->stride;
  }
  return extent;
}

static size_t guess_unit(const lt_section *section, size_t index, size_t room) {
  const lt_dimension *dimension = &section->dimensions[index];
  size_t inner = least_extent(section, index + 1), extent = least_extent(section, index);
  if (!room || extent + dimension->first * dimension->stride <= room) return dimension->stride;
  for (size_t step = 2; step <= LARGEST_STEP_TRIED && dimension->stride / step >= inner; step++) {
    size_t unit = dimension->stride / step;
    if (dimension->stride % step == 0 && unit % section->element_size == 0 && room % unit == 0 &&
        extent + dimension->first * unit <= room)
      return unit;
  }
  return dimension->stride;
}

void lt_section_settle_units(lt_section *section, size_t array_size) {
  size_t room = array_size;
  for (size_t i = 0; i < section->rank; i++) {
    lt_dimension *dimension = &section->dimensions[i];
    if (!dimension->unit) dimension->unit = guess_unit(section, i, room);
    room = dimension->unit;
  }
}

bool lt_section_to_grid(const lt_section *section, uintptr_t base, lt_grid *grid) {
  *grid = (lt_grid){.first = base, .width = section->element_size, .span = section->element_size};
  for (size_t i = 0; i < section->rank; i++) {
    const lt_dimension *dimension = &section->dimensions[i];
    size_t reach;
    grid->first += dimension->first * dimension->unit; // wraps for a negative index, as it should
    if (__builtin_mul_overflow(dimension->count - 1, dimension->stride, &reach) ||
        __builtin_add_overflow(grid->span, reach, &grid->span))
      return false;
    if (dimension->count == 1) continue;
    grid->axes[grid->axis_count].count = dimension->count;
    grid->axes[grid->axis_count++].stride = dimension->stride;
  }
  while (grid->axis_count && grid->axes[grid->axis_count - 1].stride == grid->width)
    grid->width *= grid->axes[--grid->axis_count].count;
  if (grid->axis_count == 0) grid->axes[grid->axis_count++].count = 1;
  return true;
}

bool lt_grid_advance(const lt_grid *grid, size_t axis_count, size_t *indices, uintptr_t *address) {
  for (size_t axis = axis_count; axis-- > 0;) {
    *address += grid->axes[axis].stride;
    if (++indices[axis] < grid->axes[axis].count) return true;
    *address -= grid->axes[axis].count * grid->axes[axis].stride;
    indices[axis] = 0;
  }
  return false;
}
