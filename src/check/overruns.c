#include "check/overruns.h"

#include "base/clock.h"
#include "check/bounds.h"
#include "check/provenance.h"
#include "image/shared_object.h"

#include <stdio.h>

enum {
  STEPS_AT_AN_EDGE = 4200, // for a page; enough to read and write every int in it twice
  STEPS_INSIDE = 16,       // for an array's other pages together
  FOREIGN_STEPS = 256,     // for a page, by libraries
  STEPS_OF_A_LAUNCH = 9000,
  // A step takes about 15 µs. They have a credit of their own, which grows with the clock.
  FULL_CREDIT = 30000,
  MICROSECONDS_PER_CREDIT = 250,
  COST_OF_CLOSING = 8,
};

typedef struct {
  uintptr_t begin, end;
  uintptr_t section_begin, section_end;
  const char *symbol; // in the image's bytes
  bool is_users;
} variable;

typedef struct lt_variables {
  LT_VECTOR(variable) list; // by address, and with no overlap
  lt_btree functions;       // from the end of each to its start
  lt_elf elf;
  uintptr_t bias;
  lt_range data, constants;           // the pages that are closed
  uintptr_t copy_slots[2], fill_slot; // of memcpy, memmove and memset
  bool knows_statics, has_been_closed;
  int64_t credit;
  uint64_t credited_at_us;
} variables;

static int compare(const void *one, const void *other) {
  const variable *first = one, *second = other;
  return (first->begin > second->begin) - (first->begin < second->begin);
}

static bool read_symbols(variables *known) {
  const lt_elf *elf = &known->elf;
  lt_bytes table = lt_elf_bytes_of(elf, ".symtab"), names = lt_elf_bytes_of(elf, ".strtab");
  known->knows_statics = table.size;
  if (!table.size) table = lt_elf_bytes_of(elf, ".dynsym"), names = lt_elf_bytes_of(elf, ".dynstr");
  if (!names.size || names.at[names.size - 1]) return false;
  LT_ELF_FOR_EACH(Elf64_Sym, symbol, table) {
    Elf64_Shdr section;
    if (ELF64_ST_TYPE(symbol.st_info) == STT_FUNC && symbol.st_size &&
        lt_fits(symbol.st_value, symbol.st_size, PTRDIFF_MAX) &&
        !lt_btree_put(&known->functions, symbol.st_value + symbol.st_size, (void *)symbol.st_value))
      return false;
    if (ELF64_ST_TYPE(symbol.st_info) != STT_OBJECT || !symbol.st_size ||
        symbol.st_name >= names.size ||
        !lt_bytes_read(lt_elf_sections(elf), (symbol.st_shndx - 1ULL) * sizeof section, &section,
                       sizeof section) ||
        !lt_fits(symbol.st_value - section.sh_addr, symbol.st_size, section.sh_size))
      continue;
    if (!LT_VECTOR_RESERVE(known->list, 1)) return false;
    const char *name = (const char *)names.at + symbol.st_name;
    uintptr_t begin = known->bias + symbol.st_value, floor = known->bias + section.sh_addr;
    LT_VECTOR_NEXT(known->list) =
        (variable){begin, begin + symbol.st_size,         floor, floor + section.sh_size,
                   name,  lt_source_symbol_is_users(name)};
  }
  if (!known->list.count) return false;
  qsort(known->list.at, known->list.count, sizeof(variable), compare);
  variable *last = known->list.at;
  LT_FOR_EACH(const variable, each, known->list) {
    if (each->begin >= last->end) *++last = *each;
    else last->end = LT_MAX(last->end, each->end);
  }
  known->list.count = (size_t)(last + 1 - known->list.at);
  return true;
}

// From the first of the user's arrays in the range to the end of the last.
static lt_range span_of_arrays(const variables *known, uintptr_t begin, uintptr_t end) {
  lt_range span = {0};
  LT_FOR_EACH(const variable, each, known->list) {
    if (!each->is_users || each->end - each->begin <= sizeof(double) || each->begin < begin ||
        each->end > end)
      continue;
    if (!span.address) span.address = each->begin;
    span.size = each->end - span.address;
  }
  return span;
}

// Not code, nor what the loader protects after relocation, nor the headers, which handlers read.
static void choose_pages(variables *known) {
  uintptr_t writable_from = 0;
  LT_ELF_FOR_EACH(Elf64_Phdr, segment, lt_elf_segments(&known->elf))
    if (segment.p_type == PT_GNU_RELRO)
      writable_from = lt_page_of(known->bias + segment.p_vaddr + segment.p_memsz);
  lt_range data = {0};
  LT_ELF_FOR_EACH(Elf64_Phdr, segment, lt_elf_segments(&known->elf)) {
    uintptr_t begin = known->bias + segment.p_vaddr, end = begin + segment.p_memsz;
    if (segment.p_type != PT_LOAD || (segment.p_flags & PF_X)) continue;
    if (segment.p_flags & PF_W) begin = LT_MAX(begin, writable_from);
    lt_range arrays = span_of_arrays(known, begin, end);
    if ((segment.p_flags & PF_W) && begin < end) {
      data = lt_pages_around(begin, end);
      if (arrays.size) known->data = data;
    } else if (arrays.size && segment.p_offset >= LT_PAGE) {
      known->constants = lt_pages_around(arrays.address, arrays.address + arrays.size);
    }
  }
  if (known->constants.size && !known->data.size) known->data = data; // for the slots
}

static void note_import(const lt_import *import, void *argument) {
  variables *known = argument;
  uintptr_t slot = known->bias + import->slot;
  if (strcmp(import->name, "memcpy") == 0) known->copy_slots[0] = slot;
  if (strcmp(import->name, "memmove") == 0) known->copy_slots[1] = slot;
  if (strcmp(import->name, "memset") == 0) known->fill_slot = slot;
}

static bool examine(variables *known, const lt_check_image *image) {
  lt_shared_object shared;
  lt_status damage = lt_elf_open(image->bytes, image->size, &known->elf);
  if (!damage && read_symbols(known)) choose_pages(known);
  if (!known->data.size && !known->constants.size) {
    lt_status_free(damage);
    return false;
  }
  damage = lt_shared_object_open(&known->elf, &shared);
  if (!damage) lt_shared_object_imports(&shared, note_import, known);
  lt_status_free(damage);
  return true;
}

void lt_overruns_add_image(lt_checked_device *device, lt_check_image *image) {
  variables *known = image->variables = calloc(1, sizeof *known);
  if (!known) return;
  known->bias = image->place.bias;
  if (!examine(known, image)) lt_overruns_remove_image(image);
  else lt_status_free(lt_call_once(device->remote, LT_COMMAND(MIRROR, image->place.image, 0)));
}

void lt_overruns_remove_image(lt_check_image *image) {
  if (!image->variables) return;
  LT_VECTOR_FREE(image->variables->list);
  lt_btree_clear(&image->variables->functions);
  free(image->variables);
  image->variables = NULL;
}

// Only the kernel's own image, since another may be unloaded while it runs.
void lt_overruns_close(lt_check_launch *launch, uintptr_t entry, lt_call *call) {
  const lt_check_image *image = lt_check_image_at(launch->device, entry);
  variables *known = image ? image->variables : NULL;
  if (!known || launch->look == LT_LOOK_BLIND) return;
  uint64_t earned = (lt_now_ns() / 1000 - known->credited_at_us) / MICROSECONDS_PER_CREDIT;
  known->credited_at_us += earned * MICROSECONDS_PER_CREDIT;
  known->credit = LT_MIN(known->credit + (int64_t)earned, FULL_CREDIT);
  // A kernel's first launch comes before the repeats of others.
  if (known->credit < (launch->kernel->launches == 1 ? -FULL_CREDIT : FULL_CREDIT / 2)) return;
  known->credit -= COST_OF_CLOSING;
  known->has_been_closed = true;
  launch->variables = known;
  if (known->data.size)
    lt_call_reserve(call, LT_COMMAND(CLOSE, known->data.address, known->data.size));
  if (known->constants.size)
    lt_call_reserve(call, LT_COMMAND(CLOSE, known->constants.address, known->constants.size));
}

void lt_overruns_reopen(lt_check_launch *launch, lt_call *call) {
  const variables *known = launch->variables;
  if (!known) return;
  if (known->data.size)
    lt_call_reserve(call, LT_COMMAND(REOPEN, known->data.address, known->data.size));
  if (known->constants.size)
    lt_call_reserve(call, LT_COMMAND(SEAL, known->constants.address, known->constants.size));
  lt_btree_clear(&launch->stepped);
}

// The position of the first variable that ends above the address.
static size_t position_of(const variables *known, uintptr_t address) {
  size_t low = 0, high = known->list.count;
  while (low < high) {
    size_t middle = low + (high - low) / 2;
    if (known->list.at[middle].end <= address) low = middle + 1;
    else high = middle;
  }
  return low;
}

static const variable *variable_at(const variables *known, uintptr_t address) {
  size_t at = position_of(known, address);
  return at < known->list.count && known->list.at[at].begin <= address ? &known->list.at[at] : NULL;
}

static size_t overlap(const variable *with, lt_range range) {
  uintptr_t begin = LT_MAX(with->begin, range.address);
  return LT_MAX(LT_MIN(with->end, range.address + range.size), begin) - begin;
}

typedef struct {
  const variable *of; // null if there is none
  lt_range access;
  bool writes, is_by_call;
} overrun;

// The C library is handed a range that lies only partly in a variable.
static overrun find_in_range(const variables *known, lt_range range, bool writes) {
  range.size = LT_MIN(range.size, PTRDIFF_MAX);
  size_t at = position_of(known, range.address);
  if (at == known->list.count) return (overrun){0};
  const variable *first = &known->list.at[at];
  const variable *next = at + 1 < known->list.count ? first + 1 : first;
  bool is_early = range.address != first->begin && overlap(next, range) > overlap(first, range);
  const variable *meant = is_early ? next : first;
  size_t within = overlap(meant, range);
  if (!within || within == range.size || (range.address < meant->begin && within < range.size / 2))
    return (overrun){0};
  uintptr_t outside = range.address < meant->begin ? range.address : meant->end;
  return (overrun){meant, {outside, 1}, writes, true};
}

// A loop may have become such a call. It shows as a read of the function's slot.
static overrun find_in_call(const variables *known, const lt_fault *fault) {
  const uintptr_t *arguments = fault->arguments;
  bool copies = fault->address == known->copy_slots[0] || fault->address == known->copy_slots[1];
  if (!copies && fault->address != known->fill_slot) return (overrun){0};
  overrun found = find_in_range(known, (lt_range){arguments[0], arguments[2]}, true);
  if (found.of || !copies) return found;
  return find_in_range(known, (lt_range){arguments[1], arguments[2]}, false);
}

// The code has taken a variable's address. Either the register still holds that, or it has moved
// on from there and the access is close by.
static overrun find_by_code(const lt_check_image *image, const lt_fault *fault,
                            lt_fault_register pointer) {
  enum { CLOSE_BY = 64 };
  const variables *known = image->variables;
  lt_range access = fault->access, rival = {0};
  size_t offset;
  uintptr_t instruction = fault->frames[0] - known->bias;
  uintptr_t start = (uintptr_t)lt_btree_above(&known->functions, instruction).value;
  if (!start || start > instruction ||
      !lt_elf_locate(&known->elf, start, instruction - start, &offset))
    return (overrun){0};
  const variable *hit = variable_at(known, access.address);
  const variable *held = variable_at(known, pointer.value);
  bool is_unmoved = fault->is_indexed && held && held->begin == pointer.value && held != hit;
  // On another path the register may have got a variable whose symbol was stripped.
  if (!hit && !is_unmoved && !known->knows_statics) return (overrun){0};
  if (hit && !is_unmoved) rival = (lt_range){hit->begin, hit->end - hit->begin};
  lt_provenance from = lt_provenance_of((lt_bytes){image->bytes + offset, instruction - start},
                                        fault->frames[0], pointer.number, rival);
  const variable *meant = variable_at(known, from.address);
  if (!meant || meant->begin != from.address || meant == hit) return (overrun){0};
  bool is_outside = (is_unmoved && meant == held) || access.address - meant->end < CLOSE_BY ||
                    (from.is_offset && meant->begin - access.address <= CLOSE_BY);
  return (overrun){is_outside ? meant : NULL, access, fault->writes, false};
}

static uint64_t key_of(uintptr_t first, uintptr_t second) {
  return lt_hash((uintptr_t[]){first, second}, 2 * sizeof first);
}

// One instruction, reached by the same calls, indexes one pointer and gets into two variables. The
// calls count because the end of one array is the start of the next.
static overrun find_crossing(const lt_trial *trial, const lt_check_image *image,
                             uintptr_t pointer) {
  const variables *known = image->variables;
  const lt_fault *fault = trial->fault;
  lt_btree *stepped = &trial->launch->stepped;
  const variable *now = variable_at(known, fault->access.address);
  uint64_t sight = key_of(key_of(fault->frames[0], pointer), (uintptr_t)now), walk = pointer;
  if (lt_btree_find(stepped, sight).key) return (overrun){0};
  if (!fault->is_traced) trial->verdict->action = LT_VERDICT_TRACE;
  if (!fault->is_traced || !lt_btree_put(stepped, sight, NULL)) return (overrun){0};
  for (size_t i = 0; i < fault->frame_count; i++)
    if (lt_check_image_at(trial->launch->device, fault->frames[i]) == image)
      walk = key_of(walk, fault->frames[i]);
    else break;
  uintptr_t earlier = (uintptr_t)lt_btree_find(stepped, walk).value;
  const variable *first = variable_at(known, earlier);
  if (!lt_btree_put(stepped, walk, (void *)fault->access.address) || !earlier) return (overrun){0};
  if (now && (!first || now == variable_at(known, pointer)))
    return (overrun){now, {earlier, 1}, fault->writes, false};
  return (overrun){first, fault->access, fault->writes, false};
}

static overrun find_by_pointer(const lt_trial *trial, const lt_check_image *image) {
  const lt_fault *fault = trial->fault;
  lt_fault_register pointer = fault->pointers[0];
  if (lt_check_image_at(trial->launch->device, pointer.value) != image)
    pointer = fault->pointers[1];
  if (lt_check_image_at(trial->launch->device, pointer.value) != image) return (overrun){0};
  overrun found = find_by_code(image, fault, pointer);
  // GCC folds an index's constant part into the address, which may then be an earlier variable's.
  if (found.of && lt_source_dialect(trial->launch->construct.site) &&
      variable_at(image->variables, fault->access.address) &&
      (found.access.address >= found.of->begin || pointer.value != found.of->begin))
    found.of = NULL;
  if (found.of || !fault->is_indexed || trial->launch->variables != image->variables) return found;
  return find_crossing(trial, image, pointer.value);
}

// Across a variable's end, or in the padding beside it. Constants have neighbours with no symbol.
static overrun find_by_place(const variables *known, const lt_fault *fault) {
  lt_range access = fault->access;
  size_t at = position_of(known, access.address);
  const variable *above = at < known->list.count ? &known->list.at[at] : NULL;
  const variable *below = at ? &known->list.at[at - 1] : NULL;
  if (above && above->begin <= access.address) {
    // Compilers widen a load as far as its alignment makes that safe. Of an access that starts on
    // the page before, the start may be unknown.
    bool may_be_right =
        !fault->is_indexed &&
        (access.address % LT_PAGE == 0 || (!fault->writes && access.address % access.size == 0));
    bool crosses = overlap(above, access) < access.size && !may_be_right;
    return (overrun){crosses ? above : NULL, access, fault->writes, false};
  }
  if (!known->knows_statics || !lt_range_holds(known->data, access.address, 1)) return (overrun){0};
  // Past the last section there is nothing, but between two there may be slots.
  if (below && access.address >= below->section_end && (above || !fault->is_indexed)) below = NULL;
  if (above && access.address < above->section_begin) above = NULL;
  bool is_early = above && (!below || !below->is_users ||
                            above->begin - access.address < access.address - below->end);
  return (overrun){is_early ? above : below, access, fault->writes, false};
}

bool lt_overruns_report(const lt_trial *trial) {
  const lt_fault *fault = trial->fault;
  const lt_check_image *image = lt_check_image_at(trial->launch->device, fault->frames[0]);
  if (!image || !image->variables || !trial->launch->kernel) return false;
  overrun found = find_in_call(image->variables, fault);
  if (!found.of) found = find_by_pointer(trial, image);
  if (lt_trial_awaits_trace(trial)) return true;
  if (!found.of) found = find_by_place(image->variables, fault);
  if (!found.of || !found.of->is_users) return false;
  if (!lt_trial_reports(trial, LT_FINDING_OUT_OF_BOUNDS, fault->frames[0], found.of)) return true;
  lt_check_block block = {.begin = found.of->begin,
                          .end = found.of->end,
                          .name = lt_name_from_symbol(found.of->symbol),
                          .kind = LT_BLOCK_GLOBAL};
  lt_finding finding =
      lt_finding_in_kernel(LT_FINDING_OUT_OF_BOUNDS, block.name, trial->launch, fault);
  // All calls go through one stub.
  if (found.is_by_call && fault->frame_count > 1)
    finding.place.frames++, finding.place.frame_count--;
  lt_finding_say(&finding, "the kernel %s %s, a static or declare target variable of %zu bytes",
                 found.writes ? "writes" : "reads", lt_bounds_describe(&block, found.access).text,
                 (size_t)(block.end - block.begin));
  lt_finding_advise(&finding, "mend the index, or the size");
  lt_finding_report(&finding);
  return true;
}

// Counts one more, and tells whether that is within the limit.
static bool may_step(lt_check_launch *launch, uint64_t key, uintptr_t most) {
  uintptr_t steps = (uintptr_t)lt_btree_find(&launch->stepped, key).value;
  return steps < most && lt_btree_put(&launch->stepped, key, (void *)(steps + 1));
}

// The pages of an array that show neither of its ends, if the address is on one.
static lt_range find_inside(const variables *known, uintptr_t address) {
  const variable *around = variable_at(known, address);
  if (!around) return (lt_range){0};
  uintptr_t begin = lt_page_of(around->begin) + LT_PAGE, end = lt_page_of(around->end - 1);
  return begin <= address && address < end ? (lt_range){begin, end - begin} : (lt_range){0};
}

bool lt_overruns_go_on(const lt_trial *trial) {
  lt_check_launch *launch = trial->launch;
  const lt_fault *fault = trial->fault;
  const lt_check_image *image = lt_check_image_at(launch->device, lt_page_of(fault->address));
  variables *known = image ? image->variables : NULL;
  if (!known || !known->has_been_closed) return false;
  bool is_data = lt_range_holds(known->data, fault->address, 1);
  if (!is_data && (fault->writes || !lt_range_holds(known->constants, fault->address, 1)))
    return false;
  lt_range page = {lt_page_of(fault->address), LT_PAGE};
  lt_range inside = find_inside(known, fault->address), pages = inside.size ? inside : page;
  bool is_own = lt_trial_is_in_image(trial);
  launch->device->credit++; // the other checks do not pay for this
  known->credit--;
  if (launch->variables != known || !may_step(launch, key_of(0, 0), STEPS_OF_A_LAUNCH)) {
    lt_trial_open(trial, launch->variables == known ? pages : page, is_data);
  } else if (may_step(launch, key_of(is_own, pages.address),
                      inside.size ? STEPS_INSIDE
                      : is_own    ? STEPS_AT_AN_EDGE
                                  : FOREIGN_STEPS)) {
    trial->verdict->action = LT_VERDICT_STEP;
    trial->verdict->pages = page;
    trial->verdict->allows_writes = is_data;
  } else {
    lt_trial_open(trial, pages, is_data);
  }
  return true;
}
