#include "abi/strided.h"

#include "base/parse.h"
#include "base/source.h"
#include "runtime/era.h"

#include <string.h>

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

// The item's size is the number of records, except that up to clang 22 it is the innermost length
// in bytes if that is no constant. Stopping at the first record that fits never reads too far.
static size_t find_rank(const record *records, size_t size, lt_clang_era era) {
  for (size_t rank = 1; rank <= LT_SECTION_MAX_RANK; rank++) {
    const record *last = &records[rank], *innermost = last - 1;
    if (era != LT_CLANG_UP_TO_22 && size == rank + 1 && last->first == 0 && last->stride == 1)
      return rank;
    if (era == LT_CLANG_FROM_23 || last->first != 0 || last->count != 1 || last->stride == 0)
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
static const char *read_layout(const record *records, size_t size, lt_clang_era era,
                               layout *found) {
  size_t rank = find_rank(records, size, era);
  if (rank == 0) return "it has too many dimensions";
  const record *last = &records[rank];
  bool has_byte_form = size == rank + 1 && last->stride == 1;
  if (era == LT_CLANG_UNKNOWN && has_byte_form && (last->count == 1 || last->count == size) &&
      has_outer_start(records, rank))
    return "clang 22 and 23 mean different things by its start, and the device image does not say "
           "which built it; build with one of them, and without -fno-ident";
  *found = (layout){rank, last->count * last->stride, has_byte_form && era != LT_CLANG_UP_TO_22};
  return NULL;
}

// The step in one "[first:count:step]" if it is absent or a number, else 0.
static uint64_t written_step(const char *open, const char *close) {
  const char *after_second_colon = NULL;
  int depth = 0, colons = 0;
  for (const char *at = open + 1; at < close; at++) {
    depth += (*at == '[' || *at == '(') - (*at == ']' || *at == ')');
    if (depth == 0 && *at == '?') return 0;
    if (*at == ':' && at[1] == ':' && at[-1] != '[') return 0; // a C++ scope, perhaps
    if (depth == 0 && *at == ':' && ++colons == 2) after_second_colon = at + 1;
  }
  if (!after_second_colon) return 1;
  uint64_t step;
  return lt_parse_leading_count(after_second_colon, &step) == close ? step : 0;
}

// With -g, the clause's text tells the steps that the records do not.
static void read_units_from_name(const char *name, lt_section *section) {
  lt_label expression = lt_source_expression(name);
  const char *text = expression.text, *end = text + strlen(text);
  for (size_t i = section->rank; i-- > 0 && end > text && end[-1] == ']';) {
    const char *close = end - 1, *open = close;
    for (int depth = 1; depth > 0 && open > text;) {
      open--;
      depth += (*open == ']') - (*open == '[');
    }
    lt_dimension *dimension = &section->dimensions[i];
    uint64_t step = *open == '[' ? written_step(open, close) : 0;
    if (!dimension->unit && step && dimension->stride % step == 0)
      dimension->unit = dimension->stride / step;
    end = open;
  }
}

// For a member array, clang gives the struct as the base and leaves out the member's offset. But
// the parent item reaches from the lowest member's first element to the end of the highest one's.
static bool find_member(const lt_abi_maps *maps, size_t index, size_t element_size,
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

static lt_status cannot_decode(const lt_item *item, const char *reason) {
  lt_label name = lt_source_expression(item->name);
  return lt_fail("cannot update the strided section%s%s%s: %s", *name.text ? " '" : "", name.text,
                 *name.text ? "'" : "", reason);
}

lt_status lt_abi_add_strided(const lt_abi_maps *maps, size_t index, lt_item item, lt_plan *plan) {
  if (item.size == 0) return LT_OK;
  const record *records = (const record *)item.begin;
  layout form;
  const char *obstacle =
      read_layout(records, item.size, lt_clang_era_at((uintptr_t)maps->types), &form);
  if (obstacle) return cannot_decode(&item, obstacle);
  size_t rank = form.rank;
  if (!LT_VECTOR_RESERVE(plan->sections, 1)) return lt_out_of_memory();
  lt_section *section = &plan->sections.at[plan->sections.count];
  section->element_size = form.element_size;
  section->rank = rank;
  int64_t type = maps->types[index];
  bool is_member =
      lt_map_parent(type) && lt_map_parent(type) <= index && !(type & LT_MAP_POINTER_AND_OBJECT);
  if (is_member && !find_member(maps, index, section->element_size, &item.base))
    return cannot_decode(&item, "clang does not say where this member lies among the others; give "
                                "it a target update directive of its own");
  for (size_t i = 0; i < rank; i++) {
    if (records[i].count == 0) return LT_OK;
    if (records[i].count > PTRDIFF_MAX) return cannot_decode(&item, "it has a negative length");
    section->dimensions[i] =
        (lt_dimension){is_member ? 0 : records[i].first, records[i].count, records[i].stride,
                       form.counts_bytes ? 1
                       : i + 1 == rank   ? section->element_size
                                         : 0};
  }
  if (item.name && rank > 1) read_units_from_name(item.name, section);
  item.flags |= LT_ITEM_STRIDED;
  item.begin = plan->sections.count++;
  lt_plan_add(plan, item);
  return LT_OK;
}
