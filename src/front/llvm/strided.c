#include "front/llvm/strided.h"

#include "base/source.h"
#include "front/llvm/clang_version.h"
#include "front/llvm/subscripts.h"
#include "map/permanent.h"

// One for each dimension, outermost first, and then one for the element. Up to clang 22 `first`
// is an index and the last is (0, 1, size). From 23 on it counts bytes and the last is (0, size,
// 1).
typedef struct {
  uint64_t first, count, stride;
} record;

typedef struct {
  size_t rank, element_size;
  bool counts_bytes;
} layout;

typedef struct {
  size_t first, count; // in elements of this dimension
  size_t stride;       // bytes between the selected elements: the step times `unit`
  size_t unit;         // bytes between neighbouring elements; 0 if the compiler did not tell
} dimension;

// Outermost dimension first.
typedef struct {
  size_t element_size, rank;
  dimension dimensions[LT_MAX_RANK];
} section;

// The item's size is the number of records, except that up to clang 22 it is the innermost length
// in bytes if that is no constant. Stopping at the first record that fits never reads too far.
static size_t find_rank(const record *records, size_t size, lt_clang_range versions) {
  for (size_t rank = 1; rank <= LT_MAX_RANK; rank++) {
    const record *last = &records[rank], *innermost = last - 1;
    if (versions != LT_CLANG_UP_TO_22 && size == rank + 1 && last->first == 0 && last->stride == 1)
      return rank;
    if (versions == LT_CLANG_FROM_23 || last->first != 0 || last->count != 1 || last->stride == 0)
      continue;
    if (size == rank + 1 ||
        (size == innermost->count * last->stride && innermost->stride % last->stride == 0))
      return rank;
  }
  return 0;
}

static bool has_outer_start(const record *records, size_t rank) {
  for (size_t i = 0; i < rank; i++)
    if (records[i].first && (i + 1 < rank || records[rank].count > 1)) return true;
  return false;
}

// Returns why the records cannot be read, or null.
static const char *read_layout(const record *records, size_t size, lt_clang_range versions,
                               layout *found) {
  size_t rank = find_rank(records, size, versions);
  if (rank == 0) return "it has too many dimensions";
  const record *last = &records[rank];
  bool has_byte_form = size == rank + 1 && last->stride == 1;
  if (versions == LT_CLANG_UNKNOWN && has_byte_form && (last->count == 1 || last->count == size) &&
      has_outer_start(records, rank))
    return "clang 22 and 23 mean different things by its start, and the device image does not say "
           "which built it; build with one of them, and without -fno-ident";
  *found =
      (layout){rank, last->count * last->stride, has_byte_form && versions != LT_CLANG_UP_TO_22};
  return NULL;
}

// With -g, the clause's text tells the steps that the records do not.
static void read_units_from_text(const lt_subscripts *text, section *named) {
  for (size_t i = 0; i < named->rank && text->count >= named->rank; i++) {
    const lt_subscript *written = &text->at[text->count - named->rank + i];
    dimension *along = &named->dimensions[i];
    int64_t step = written->step.kind == LT_TERM_ABSENT ? 1 : written->step.number;
    if (!along->unit && step > 0 && along->stride % (size_t)step == 0 &&
        (!written->is_unclear || along->count == 1))
      along->unit = along->stride / (size_t)step;
  }
}

// clang gives a dimension's start as an index, but only the product of its step and its unit. So
// each way to factor that product is a reading of the section, with a start of its own.
typedef struct {
  const section *named;
  lt_table *table;
  lt_grid grid;
  size_t total, by_coverage[LT_COVERS_ALL + 1];
  uintptr_t any_start, mapped_start;
} readings;

static size_t count_mapped(const readings *found) {
  return found->by_coverage[LT_COVERS_ALL] + found->by_coverage[LT_COVERS_PIECES];
}

// The dimensions from `left` on are read. They start at `start`, and need `room` bytes.
static void try_readings(readings *found, size_t left, uintptr_t start, size_t room,
                         size_t inner_unit) {
  if (!left) {
    found->grid.first = found->any_start = start;
    lt_coverage coverage = lt_map_coverage(found->table, &found->grid);
    found->total++;
    found->by_coverage[coverage]++;
    if (coverage >= LT_COVERS_PIECES) found->mapped_start = start;
    return;
  }
  const dimension *along = &found->named->dimensions[left - 1];
  size_t reach = (along->count - 1) * along->stride;
  bool is_open = !along->unit && along->first;
  for (size_t step = 1; step == 1 || (is_open && along->stride / step >= room); step++) {
    size_t unit = is_open ? along->stride / step : along->unit, skipped = along->first * unit;
    if (step == 1 || (along->stride % step == 0 && unit % inner_unit == 0))
      try_readings(found, left - 1, start + skipped, room + skipped + reach,
                   unit ? unit : inner_unit);
    if (count_mapped(found) > 1) return;
  }
}

// False if more than one reading is possible. One that runs off the end of a mapping is not.
static bool find_start(const section *named, lt_table *table, lt_grid *grid) {
  uintptr_t start = grid->first;
  bool is_open = false;
  for (size_t i = 0; i < named->rank; i++) {
    const dimension *along = &named->dimensions[i];
    start += along->first * along->unit; // wraps for a negative index, as it should
    is_open |= along->first && !along->unit;
  }
  if (is_open) {
    readings found = {named, table, *grid, .total = 0};
    try_readings(&found, named->rank, grid->first, named->element_size, named->element_size);
    size_t absent = found.by_coverage[LT_COVERS_NOTHING];
    if (found.total == 1 || found.total == absent) start = found.any_start;
    else if (count_mapped(&found) == 1 && !absent) start = found.mapped_start;
    else return false;
  }
  grid->first = start;
  return true;
}

// clang leaves out the subscripts before the first section, unless they lead through a pointer.
// The text does not show types. But an array of rows would have room for a second one.
static bool has_lost_subscript(const lt_subscripts *text, size_t rank, lt_table *table,
                               uintptr_t base, const lt_grid *grid) {
  bool has_any = false;
  for (size_t i = 0; i + rank < text->count; i++) has_any |= !lt_term_is(text->at[i].start, 0);
  if (!has_any) return false;
  lt_presence row = lt_map_presence(table, base);
  return !row.end || (row.end - base) / 2 >= grid->first + grid->span - base ||
         !lt_map_is_pointed_at(table, base + row.offset);
}

// For a member array, clang gives the struct as the base and leaves out the member's offset. But
// the parent item reaches from the lowest member's first element to the end of the highest one's.
static bool find_member(const lt_llvm_maps *maps, size_t index, size_t element_size,
                        uintptr_t *first) {
  size_t parent = lt_map_parent(maps->types[index]) - 1;
  uintptr_t begin = (uintptr_t)maps->begins[parent], end = begin + (size_t)maps->sizes[parent];
  bool other_begins = false, other_ends = false;
  for (size_t i = 0; i < maps->count; i++) {
    if (i == index || lt_map_parent(maps->types[i]) != parent + 1) continue;
    bool is_pointer = maps->types[i] & LT_MAP_POINTER_AND_OBJECT;
    if (!is_pointer && (maps->types[i] & LT_MAP_STRIDED)) return false;
    uintptr_t other = (uintptr_t)(is_pointer ? maps->bases[i] : maps->begins[i]);
    other_begins |= other == begin;
    other_ends |=
        other < end && other + (is_pointer ? sizeof other : (size_t)maps->sizes[i]) >= end;
  }
  *first = other_begins ? end - element_size : begin;
  return !other_begins || !other_ends;
}

// Up to 21, clang's records go to the wrong items once there is one for a struct.
static bool follows_struct(const lt_llvm_maps *maps, size_t index) {
  for (size_t i = 0; i <= index; i++)
    if (lt_map_parent(maps->types[i])) return true;
  return false;
}

// There is nothing to refuse where the device uses the host's storage.
static lt_status refuse(lt_table *table, const lt_item *item, lt_grid *grid, const char *reason) {
  lt_presence array = lt_map_presence(table, item->base);
  lt_grid_of_range(grid, 0, 0);
  if (table->sharing != LT_SHARES_NOTHING && (!array.end || array.is_shared)) return LT_OK;
  lt_label name = lt_source_expression(item->name);
  return lt_fail("cannot update the strided section%s%s%s: %s", *name.text ? " '" : "", name.text,
                 *name.text ? "'" : "", reason);
}

// Returns why the section cannot be read, or null. An empty one gets no rank.
static const char *read_section(const lt_llvm_maps *maps, size_t index, lt_item *item,
                                bool is_member, section *named) {
  lt_clang clang = lt_clang_at((uintptr_t)maps->types);
  if (clang.has_before_22 && follows_struct(maps, index))
    return "clang 21 and earlier garble it in or after a struct; give it a target update "
           "directive of its own, and name a member through a pointer variable";
  if (item->size == 0) return NULL;
  const record *records = (const record *)item->begin;
  layout form;
  const char *obstacle = read_layout(records, item->size, clang.versions, &form);
  if (obstacle) return obstacle;
  if (is_member && !find_member(maps, index, form.element_size, &item->base))
    return "clang does not say where this member lies among the others; give it a target update "
           "directive of its own";
  for (size_t i = 0; i < form.rank; i++) {
    if (records[i].count == 0 || form.element_size == 0) return NULL;
    if (records[i].count > PTRDIFF_MAX) return "it has a negative length";
    if (records[i].stride - 1 >= PTRDIFF_MAX) return "it has a step that is not positive";
    named->dimensions[i] =
        (dimension){is_member ? 0 : records[i].first, records[i].count, records[i].stride,
                    form.counts_bytes    ? 1
                    : i + 1 == form.rank ? form.element_size
                                         : 0};
  }
  named->element_size = form.element_size;
  named->rank = form.rank;
  return NULL;
}

lt_status lt_strided_place(const lt_llvm_maps *maps, size_t index, lt_table *table, lt_item *item,
                           lt_grid *grid) {
  int64_t type = maps->types[index];
  bool is_member =
      lt_map_parent(type) && lt_map_parent(type) <= index && !(type & LT_MAP_POINTER_AND_OBJECT);
  section named;
  named.rank = 0;
  const char *obstacle = read_section(maps, index, item, is_member, &named);
  if (obstacle) return refuse(table, item, grid, obstacle);
  lt_grid_of_range(grid, item->base, named.rank ? named.element_size : 0);
  for (size_t i = named.rank; i-- > 0;)
    lt_grid_repeat(grid,
                   (lt_axis){named.dimensions[i].count, (ptrdiff_t)named.dimensions[i].stride});
  if (is_member || !named.rank) return LT_OK;
  lt_subscripts text;
  lt_subscripts_read(item->name, &text);
  read_units_from_text(&text, &named);
  if (!find_start(&named, table, grid))
    return refuse(table, item, grid,
                  text.has_text
                      ? "clang does not say where it starts; write its steps as numbers, or start "
                        "it at 0 from a pointer to its first row"
                      : "clang does not say where it starts; build with -g or -gline-tables-only, "
                        "or start it at 0 from a pointer to its first row");
  if (has_lost_subscript(&text, named.rank, table, item->base, grid))
    return refuse(table, item, grid,
                  "clang leaves out a subscript before the section; write [i:1] for an array's "
                  "[i], or put a row's pointer in a variable");
  return LT_OK;
}

// The last subscript, if it has a step that matters.
static const lt_subscript *find_step(const lt_subscripts *text) {
  const lt_subscript *last = text->count ? &text->at[text->count - 1] : NULL;
  return last && last->step.kind != LT_TERM_ABSENT && !lt_term_is(last->step, 1) &&
                 !lt_term_is(last->extent, 1)
             ? last
             : NULL;
}

bool lt_strided_is_named(const char *name) {
  lt_subscripts text;
  lt_subscripts_read(name, &text);
  return find_step(&text);
}

lt_status lt_strided_restore_step(lt_table *table, const lt_item *item, lt_grid *grid) {
  lt_subscripts text;
  lt_subscripts_read(item->name, &text);
  const lt_subscript *written = find_step(&text);
  if (!written || item->size > PTRDIFF_MAX) return LT_OK;
  if (written->step.kind != LT_TERM_NUMBER)
    return refuse(table, item, grid,
                  "clang leaves out its step; write the step as a number, or update each element "
                  "in a loop");
  if (written->step.number <= 0)
    return refuse(table, item, grid, "it has a step that is not positive");
  size_t count = (size_t)LT_MAX(written->extent.number, 0);
  ptrdiff_t stride;
  if (!count || item->size % count ||
      __builtin_mul_overflow(item->size / count, written->step.number, &stride))
    return refuse(table, item, grid,
                  "clang 21 and earlier leave out its step; write the length as a number too, or "
                  "update each element in a loop");
  lt_grid_of_range(grid, item->begin, item->size / count);
  lt_grid_repeat(grid, (lt_axis){count, stride});
  return LT_OK;
}
