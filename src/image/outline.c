#include "image/outline.h"

#include "image/symbols.h"

static lt_status add(lt_landmarks *places, lt_landmark place) {
  if (!LT_VECTOR_RESERVE(*places, 1)) return lt_out_of_memory();
  LT_VECTOR_NEXT(*places) = place;
  return LT_OK;
}

static lt_status add_symbols(const lt_elf *elf, lt_outline *outline) {
  lt_symbol_table table;
  LT_TRY(lt_symbols_of_section(elf, SHT_SYMTAB, &table));
  bool has_locals = false;
  if (!lt_symbols_count(&table)) LT_TRY(lt_symbols_of_section(elf, SHT_DYNSYM, &table));
  for (size_t i = 0; i < lt_symbols_count(&table); i++) {
    lt_elf_symbol symbol;
    LT_TRY(lt_symbols_read(&table, i, &symbol));
    bool is_function = symbol.type == STT_FUNC;
    has_locals |= is_function && symbol.binding == STB_LOCAL;
    if (symbol.section && symbol.size && (is_function || symbol.type == STT_OBJECT) &&
        lt_elf_loads(elf, symbol.value, symbol.size, is_function ? PF_X : PF_R))
      LT_TRY(add(is_function ? &outline->functions : &outline->variables,
                 (lt_landmark){symbol.value, symbol.value + symbol.size, symbol.name}));
  }
  outline->is_stripped = !has_locals;
  return LT_OK;
}

// In the one encoding that linkers give the table, and compilers all but the largest programs.
static lt_status add_unwound(const lt_elf *elf, const Elf64_Phdr *segment,
                             lt_landmarks *functions) {
  enum { HEADER_SIZE = 12, START_IN_RECORD = 8 };
  typedef struct {
    int32_t start, record;
  } row;
  lt_bytes table = lt_elf_segment_bytes(elf, segment);
  if (!lt_bytes_start_with(table, "\x01\x1b\x03\x3b")) return LT_OK;
  LT_ELF_FOR_EACH(row, next, lt_bytes_from(table, HEADER_SIZE)) {
    uint64_t begin = segment->p_vaddr + (uint64_t)(int64_t)next.start;
    uint64_t field = segment->p_vaddr + (uint64_t)(int64_t)next.record + START_IN_RECORD;
    int32_t range[2];
    if (lt_elf_read(elf, field, range, sizeof range) && range[1] > 0 &&
        field + (uint64_t)(int64_t)range[0] == begin &&
        lt_elf_loads(elf, begin, (uint64_t)range[1], PF_X))
      LT_TRY(add(functions, (lt_landmark){begin, begin + (uint64_t)range[1], ""}));
  }
  return LT_OK;
}

// Of those with one start, the longest comes first, and then one with a name.
static int compare(const void *left, const void *right) {
  const lt_landmark *one = left, *other = right;
  if (one->begin != other->begin) return one->begin < other->begin ? -1 : 1;
  if (one->end != other->end) return one->end > other->end ? -1 : 1;
  return strcmp(other->name, one->name);
}

static void sort_without_aliases(lt_landmarks *places) {
  size_t kept = 0;
  if (places->count) qsort(places->at, places->count, sizeof *places->at, compare);
  LT_FOR_EACH(const lt_landmark, next, *places)
    if (!kept || next->begin >= places->at[kept - 1].end) places->at[kept++] = *next;
  places->count = kept;
}

lt_status lt_outline_read(const lt_elf *elf, lt_outline *outline) {
  LT_TRY(add_symbols(elf, outline));
  LT_ELF_FOR_EACH(Elf64_Phdr, segment, lt_elf_segments(elf))
    if (segment.p_type == PT_GNU_EH_FRAME) LT_TRY(add_unwound(elf, &segment, &outline->functions));
  sort_without_aliases(&outline->functions);
  sort_without_aliases(&outline->variables);
  return LT_OK;
}

void lt_outline_free(lt_outline *outline) {
  LT_VECTOR_FREE(outline->functions);
  LT_VECTOR_FREE(outline->variables);
}

size_t lt_landmarks_rank(const lt_landmarks *places, uint64_t address) {
  size_t low = 0;
  for (size_t high = places->count; low < high;) {
    size_t middle = low + (high - low) / 2;
    if (places->at[middle].end <= address) low = middle + 1;
    else high = middle;
  }
  return low;
}

const lt_landmark *lt_landmarks_find(const lt_landmarks *places, uint64_t address) {
  size_t at = lt_landmarks_rank(places, address);
  return at < places->count && places->at[at].begin <= address ? &places->at[at] : NULL;
}
