#include "front/llvm/fortran_section.h"

#include "base/source.h"
#include "front/llvm/open_arrays.h"
#include "front/llvm/subscripts.h"
#include "map/permanent.h"

#define UNKNOWN SIZE_MAX

// A section, in elements from each dimension's lower bound.
typedef struct {
  size_t starts[LT_MAX_RANK], counts[LT_MAX_RANK];
} box;

// The search for the sections that flang would have passed as it did.
typedef struct {
  const lt_array *array;
  const lt_subscript *subscripts;
  size_t weights[LT_MAX_RANK];     // what flang multiplies each start by
  size_t reaches[LT_MAX_RANK + 1]; // the most that the dimensions before can add to that
  box written, tried, found;       // the first has UNKNOWN where the text has a variable
  size_t found_count;
} search;

static size_t extent_of(const search *seek, size_t i) {
  return (size_t)seek->array->dimensions[i].extent;
}

static bool is_whole_dimension(const lt_subscript *written) {
  return written->is_range && written->start.kind == LT_TERM_ABSENT &&
         written->extent.kind == LT_TERM_ABSENT;
}

static size_t written_count(const lt_subscript *written) {
  if (!written->is_range || written->has_equal_terms) return 1;
  if (written->start.kind != LT_TERM_NUMBER || written->extent.kind != LT_TERM_NUMBER)
    return UNKNOWN;
  return (size_t)written->extent.number - (size_t)written->start.number + 1;
}

// After a subscript that is no range, flang 22 takes that dimension's extent for 1.
static void read_text(search *seek, bool trusts_bounds) {
  size_t weight = 1;
  seek->reaches[0] = 0;
  for (size_t i = 0; i < seek->array->rank; i++) {
    const lt_subscript *written = &seek->subscripts[i];
    size_t lowest = (size_t)seek->array->dimensions[i].lower_bound, start = UNKNOWN;
    size_t count = written_count(written);
    if (written->start.kind == LT_TERM_ABSENT) start = 0;
    if (trusts_bounds && written->start.kind == LT_TERM_NUMBER)
      start = (size_t)written->start.number - lowest;
    if (trusts_bounds && written->start.kind == LT_TERM_ABSENT &&
        written->extent.kind == LT_TERM_NUMBER)
      count = (size_t)written->extent.number - lowest + 1;
    seek->written.starts[i] = start;
    seek->written.counts[i] = count;
    seek->weights[i] = weight;
    seek->reaches[i + 1] =
        seek->reaches[i] + weight * (start == UNKNOWN ? extent_of(seek, i) - 1 : start);
    if (written->is_range) weight *= extent_of(seek, i);
  }
}

static bool is_tried_contiguous(const search *seek) {
  size_t i = 0, rank = seek->array->rank;
  while (i < rank && seek->tried.counts[i] == extent_of(seek, i)) i++;
  while (++i < rank)
    if (seek->tried.counts[i] != 1) return false;
  return true;
}

// Shares out `elements` among the dimensions from `i` on. Returns true to end the search. A
// contiguous section is tried first, and then stands alone: it is all that OpenMP lets one map.
static bool try_counts(search *seek, size_t i, size_t elements, size_t found_before) {
  if (i == seek->array->rank) {
    if (elements != 1) return false;
    seek->found = seek->tried;
    return ++seek->found_count > found_before + 1 || is_tried_contiguous(seek);
  }
  const lt_subscript *written = &seek->subscripts[i];
  size_t room = extent_of(seek, i) - seek->tried.starts[i], count = seek->written.counts[i];
  if (written->is_range && written->extent.kind == LT_TERM_ABSENT) count = room;
  if (count == UNKNOWN && i + 1 == seek->array->rank) count = elements;
  size_t least = count == UNKNOWN ? 1 : count;
  for (size_t tried = LT_MIN(LT_MIN(count, room), elements); tried && tried >= least; tried--) {
    seek->tried.counts[i] = tried;
    if (elements % tried == 0 && try_counts(seek, i + 1, elements / tried, found_before))
      return true;
  }
  return false;
}

// Shares out `offset` among the first `left` dimensions.
static void try_starts(search *seek, size_t left, size_t offset, size_t elements) {
  if (!left) {
    if (!offset) try_counts(seek, 0, elements, seek->found_count);
    return;
  }
  size_t i = left - 1, weight = seek->weights[i], written = seek->written.starts[i];
  size_t start = offset > seek->reaches[i] ? (offset - seek->reaches[i] - 1) / weight + 1 : 0;
  size_t last = LT_MIN(offset / weight, extent_of(seek, i) - 1);
  if (written != UNKNOWN) start = LT_MAX(start, written), last = LT_MIN(last, written);
  for (; start <= last && seek->found_count < 2; start++) {
    seek->tried.starts[i] = start;
    try_starts(seek, i, offset - start * weight, elements);
  }
}

static void grid_of_box(const lt_array *array, const box *section, lt_grid *grid) {
  lt_array part = *array;
  for (size_t i = 0; i < array->rank; i++) {
    part.data += section->starts[i] * (size_t)array->dimensions[i].stride;
    part.dimensions[i].extent = (ptrdiff_t)section->counts[i];
  }
  lt_array_to_grid(&part, grid);
}

// Returns how many sections fit, up to 2, and sets the grid if that is 1. `text` may be null.
static size_t find_section(const lt_array *array, const lt_subscript *text, const lt_item *item,
                           lt_grid *grid) {
  lt_subscript any[LT_MAX_RANK];
  for (size_t i = 0; !text && i < array->rank; i++)
    any[i] = (lt_subscript){{LT_TERM_VARIABLE, 0}, {LT_TERM_VARIABLE, 0}, .is_range = true};
  search seek;
  seek.array = array;
  seek.subscripts = text ? text : any;
  seek.found_count = 0;
  size_t offset = item->begin - array->data;
  // flang takes a deferred length for 1. A dummy argument may have other bounds than were noted.
  for (int attempt = 0; attempt < 4 && !seek.found_count; attempt++) {
    size_t unit = attempt % 2 ? array->character_size : array->element_size;
    if (!unit || offset % unit || item->size % unit) continue;
    read_text(&seek, attempt < 2);
    try_starts(&seek, array->rank, offset / unit, item->size / unit);
  }
  if (seek.found_count == 1) grid_of_box(array, &seek.found, grid);
  return seek.found_count;
}

// An item in the wrong place does no harm if it only counts a mapping that is there.
static bool would_move(lt_table *table, const lt_plan *plan, const lt_item *item) {
  bool copies = item->flags & (LT_ITEM_TO | LT_ITEM_FROM);
  lt_presence found = lt_map_presence(table, item->begin);
  if (!found.end || found.begin > item->begin || item->size > found.end - item->begin)
    return lt_sharing_copies(table->sharing, item->flags & LT_ITEM_CLOSE) &&
           (copies || lt_plan_is_entry(plan));
  if (found.is_shared || !copies) return false;
  if (plan->kind == LT_CONSTRUCT_UPDATE || (item->flags & LT_ITEM_ALWAYS)) return true;
  return plan->kind == LT_CONSTRUCT_EXIT && (item->flags & LT_ITEM_FROM) &&
         (found.has_last_reference || (item->flags & LT_ITEM_DELETE));
}

static lt_status refuse(lt_table *table, const lt_plan *plan, const lt_item *item,
                        const char *reason) {
  if (table && !would_move(table, plan, item)) return LT_OK;
  return lt_fail("cannot %s %s: %s", plan->kind == LT_CONSTRUCT_UPDATE ? "update" : "map",
                 lt_source_describe(item->name, item->begin, item->size).text, reason);
}

static bool is_whole(const lt_array *array, const lt_item *item, size_t element_size) {
  return item->begin == array->data && item->size == array->element_count * element_size;
}

// Nearly every item is a contiguous array, or a run of its elements.
static bool is_right_as_passed(const lt_array *array, const lt_fortran_item *data) {
  const lt_item *item = data->item;
  size_t offset = item->begin - array->data, each = array->element_size;
  if (!array->is_contiguous) return false;
  if (is_whole(array, item, each)) return true;
  // All of an array whose elements flang took for smaller, or what it makes of a stride.
  bool is_suspect = !offset && (item->size % array->element_count == 0 || item->size == each);
  return !data->may_be_misplaced && !is_suspect && offset % each == 0 && item->size % each == 0;
}

static LT_NOINLINE lt_status place_in_array(const lt_array *array, lt_fortran_item *data,
                                            lt_grid *grid) {
  const lt_item *item = data->item;
  if (!array->is_contiguous && data->table)
    LT_TRY(lt_open_arrays_note(data->table, data->plan, item, array));
  lt_subscripts text;
  lt_subscripts_read(data->text, &text);
  // flang counts too few bytes for a polymorphic array, and for a deferred length. For `a%y` of an
  // assumed-shape `a` it counts one element.
  bool is_variable = text.has_text || (item->flags & LT_ITEM_IMPLICIT);
  size_t counted = is_variable ? item->size / array->element_count : array->character_size;
  bool is_component = text.is_in_struct && !array->is_pointer_or_allocatable;
  if (is_whole(array, item, array->element_size) ||
      (!text.count && (is_component || is_whole(array, item, counted)))) {
    if (!array->character_size && !is_component && counted && counted < array->element_size)
      data->elements = (lt_elements){array->element_size, counted};
    lt_array_to_grid(array, grid);
    return LT_OK;
  }
  bool has_subscripts = text.count && text.count == array->rank;
  if (!has_subscripts && array->is_contiguous) return LT_OK;
  size_t count = find_section(array, has_subscripts ? text.at : NULL, item, grid);
  if (count == 1) return LT_OK;
  return refuse(data->table, data->plan, item,
                count ? "flang does not say which elements these are; write i:i for a subscript i, "
                        "or name a pointer to the section"
                      : "what flang passes does not fit the array; check the bounds, or name a "
                        "pointer to the section");
}

lt_status lt_fortran_place_described(lt_fortran_item *data, lt_grid *grid) {
  lt_array array;
  lt_descriptor_read(data->item->base, &array);
  if (!data->item->size || data->item->size > PTRDIFF_MAX || !array.data || !array.element_count ||
      !array.element_size || is_right_as_passed(&array, data))
    return LT_OK;
  return place_in_array(&array, data, grid);
}

// A struct and a descriptor get the text of the data that follows them.
static bool is_bare_data(const lt_llvm_maps *maps, size_t index) {
  enum { NOT_DATA = LT_ITEM_ROLES | LT_ITEM_RETURNED | LT_ITEM_IMPLICIT, MOST_PIECES = 4 };
  if (maps->types[index] & ((NOT_DATA & 0xffff) | LT_MAP_POINTER_AND_OBJECT)) return false;
  for (size_t i = index + 1; i < maps->count && i <= index + MOST_PIECES; i++)
    if (lt_map_parent(maps->types[i]) == index + 1 ||
        ((maps->types[i] & LT_MAP_POINTER_AND_OBJECT) &&
         (uintptr_t)maps->begins[index] - (uintptr_t)maps->begins[i - 1] <= sizeof(void *)))
      return false;
  return true;
}

// 1 + the last dimension that may have several elements.
static size_t count_spanned(const lt_subscripts *text) {
  size_t count = text->count;
  while (count && written_count(&text->at[count - 1]) == 1) count--;
  return count;
}

// With no descriptor, extents are unknown. But a contiguous section takes all of each dimension
// before its last, and so starts at a multiple of their size.
static bool shows_gaps(const lt_subscripts *text, size_t offset, size_t size) {
  size_t spanned = count_spanned(text);
  if (spanned < 2) return false;
  for (size_t i = 0; i + 1 < spanned; i++)
    if (written_count(&text->at[i]) == 1) return true;
  const lt_subscript *last = &text->at[spanned - 1];
  size_t count = is_whole_dimension(last) ? 1 : written_count(last);
  return !text->is_in_struct && count && count <= size && offset % (size / count);
}

bool lt_fortran_may_be_misplaced(const lt_llvm_maps *maps, size_t index) {
  lt_subscripts text;
  lt_subscripts_read(maps->names[index], &text);
  size_t spanned = count_spanned(&text);
  bool has_early_subscript = false, has_part = false, has_variable_start = false;
  for (size_t i = 0; i + 1 < text.count; i++) {
    has_early_subscript |= !text.at[i].is_range;
    has_part |= i + 1 < spanned && !is_whole_dimension(&text.at[i]);
    has_variable_start |= i + 1 < spanned && text.at[i].start.kind == LT_TERM_VARIABLE;
  }
  if (!is_bare_data(maps, index)) return has_early_subscript || has_part;
  return has_variable_start ||
         shows_gaps(&text, (uintptr_t)maps->begins[index] - (uintptr_t)maps->bases[index],
                    (size_t)maps->sizes[index]);
}

// Sets `*is_settled` if the item is taken for an array that was mapped with its descriptor.
static lt_status place_in_open_array(lt_table *table, const lt_plan *plan, const lt_item *item,
                                     const lt_subscripts *text, lt_grid *grid, bool *is_settled) {
  lt_array array;
  lt_grid elements;
  lt_open_match match = lt_open_arrays_find(table, item, &array);
  if (!match) return LT_OK;
  if (!text->count && is_whole(&array, item, array.element_size))
    lt_array_to_grid(&array, &elements);
  else if (text->count != array.rank || find_section(&array, text->at, item, &elements) != 1)
    return LT_OK;
  if (lt_map_coverage(table, &elements) != LT_COVERS_ALL) return LT_OK;
  if (match == LT_OPEN_UNDER_OTHER_NAME && lt_map_coverage(table, grid) == LT_COVERS_ALL)
    return text->count ? LT_OK
                       : refuse(table, plan, item,
                                "flang does not say whether this is the array with gaps that was "
                                "mapped at the same address; name a pointer to it");
  *grid = elements;
  *is_settled = true;
  return lt_open_arrays_note(table, plan, item, &array);
}

lt_status lt_fortran_place_bare(const lt_llvm_maps *maps, size_t index, lt_table *table,
                                const lt_plan *plan, const lt_item *item, lt_grid *grid) {
  if (!is_bare_data(maps, index) || item->size > PTRDIFF_MAX) return LT_OK;
  lt_subscripts text;
  lt_subscripts_read(item->name, &text);
  bool is_settled = false;
  if (plan->kind != LT_CONSTRUCT_TARGET)
    LT_TRY(place_in_open_array(table, plan, item, &text, grid, &is_settled));
  if (is_settled || !shows_gaps(&text, item->begin - item->base, item->size)) return LT_OK;
  // The only row of a matrix is all of it.
  lt_presence found = lt_map_presence(table, item->begin);
  if (found.begin == item->begin && found.end - found.begin == item->size) return LT_OK;
  return refuse(table, plan, item,
                "flang passes this section as if it were contiguous; name a pointer to it");
}
