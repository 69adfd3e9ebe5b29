#include "check/clauses.h"

#include "check/canaries.h"
#include "check/finding.h"
#include "check/host_memory.h"
#include "check/placement.h"
#include "check/shadow.h"
#include "check/stack.h"

// How far before its variable a section may start and still be told from a shifted pointer's.
enum { NEAR_START = 64 };

// Only a pointer of C's can be named in is_device_ptr, and the compiler does not map one unasked.
static void advise_on_device_pointer(lt_finding *finding, const lt_item *item,
                                     const lt_check_block *block) {
  lt_label variable = lt_source_variable(finding->name);
  const char *name = *variable.text ? variable.text : "VARIABLE";
  bool is_copy = block && block->kind == LT_BLOCK_MAPPED;
  if (lt_check_plan->kind != LT_CONSTRUCT_TARGET)
    lt_finding_advise(finding, is_copy ? "move the directive out of the region of "
                                         "use_device_addr or use_device_ptr"
                                       : "it needs no mapping; name it in the kernel's "
                                         "is_device_ptr or has_device_addr");
  else if (lt_source_is_fortran(finding->name) || (item->flags & LT_ITEM_IMPLICIT))
    lt_finding_advise(finding, "%sgive the construct has_device_addr(%s), and no map of it",
                      is_copy ? "inside use_device_addr, " : "", name);
  else if (is_copy)
    lt_finding_advise(finding,
                      "instead, use has_device_addr(%s) inside use_device_addr, or "
                      "is_device_ptr(%s) inside use_device_ptr",
                      lt_name_in_clause(finding->name).text, name);
  else lt_finding_advise(finding, "use is_device_ptr(%s) instead", name);
}

static bool has_name(const lt_item *item) { return *lt_source_expression(item->name).text; }

static void report_device_pointer(const lt_item *item, const lt_checked_device *owner) {
  uintptr_t frames[LT_MOST_FRAMES];
  const lt_check_block *block = lt_check_block_at(owner, item->begin);
  const char *name = has_name(item) || !block || !block->name ? item->name : block->name;
  lt_finding finding = lt_finding_here(LT_FINDING_HOST_ACCESS, name, frames);
  lt_finding_say(&finding, "%s takes %s for host memory, but it is memory of device %d",
                 item->flags & LT_ITEM_IMPLICIT ? "an implicit map" : "the clause",
                 lt_name_quoted(name, "an item").text, owner->remote->place.number);
  if (block) lt_finding_note_block(&finding, block);
  advise_on_device_pointer(&finding, item, block);
  lt_finding_report(&finding);
}

static void report_overreach(const lt_item *item, lt_range object, size_t within) {
  uintptr_t frames[LT_MOST_FRAMES];
  lt_finding finding = lt_finding_here(LT_FINDING_MAP_OUT_OF_BOUNDS, item->name, frames);
  lt_label name = lt_name_quoted(item->name, "an item");
  if (item->begin < object.address)
    lt_finding_say(&finding, "%s starts %zu bytes before the host's own %zu bytes", name.text,
                   (size_t)(object.address - item->begin), object.size);
  else
    lt_finding_say(&finding, "%s has %zu bytes, but the host's own memory ends after %s%zu",
                   name.text, item->size, object.size ? "" : "at most ", within);
  lt_finding_advise(&finding, "a section gives a length in elements, not an end or bytes: map(%s)",
                    lt_name_with_section(item->name).text);
  lt_finding_report(&finding);
}

static void check_item(lt_item *item, bool is_reported) {
  const lt_checked_device *owner = lt_check_device_of(item->begin);
  if (owner) {
    if (is_reported) report_device_pointer(item, owner);
    item->size = 0;
    return;
  }
  lt_range object = lt_host_object_at(item->begin);
  size_t within = object.size ? LT_MIN(item->size, object.address + object.size - item->begin)
                              : lt_host_mapped_bytes(item->begin, item->size);
  if (!object.size)
    within = lt_stack_bytes_within((lt_range){item->begin, within}, lt_check_construct.site);
  bool starts_early = !object.size && item->base - item->begin - 1 < NEAR_START &&
                      (object = lt_host_object_at(item->base)).address == item->base;
  if (!starts_early && within == item->size) return;
  if (!starts_early && object.address > item->begin) object = (lt_range){0};
  if (is_reported) report_overreach(item, object, within);
  item->size = within;
}

void lt_clauses_check_host_memory(const lt_plan *plan) {
  LT_FOR_EACH(lt_item, item, plan->items) {
    if ((item->flags & (LT_ITEM_ROLES | LT_ITEM_ENCLOSES)) || !item->size || !item->base ||
        !lt_match_is_range(item->begin, item->size) ||
        ((item->flags & LT_ITEM_IMPLICIT) && !lt_check_device_of(item->begin)))
      continue;
    // A program may free its memory first and release the mapping after.
    bool uses_host = lt_plan_is_entry(plan) || (item->flags & (LT_ITEM_TO | LT_ITEM_FROM));
    if (uses_host || lt_host_object_at(item->begin).size) check_item(item, uses_host);
  }
}

static void explain_extension(lt_finding *finding, const lt_item *item, const lt_entry *entry) {
  const lt_check_block *block = NULL;
  uintptr_t copy = entry->begin + entry->offset;
  for (const lt_checked_device *device = lt_checked_devices; device && !block;
       device = device->next)
    block = lt_check_block_at(device, copy);
  lt_finding_say(finding, "%s has %zu bytes, and is only in part within the %zu that are mapped",
                 lt_name_quoted(item->name, "an item").text, item->size,
                 (size_t)(entry->end - entry->begin));
  if (block) lt_finding_note_block(finding, block);
  lt_finding_advise(finding, "map all of it the first time, with map(%s), or stay within that part",
                    lt_name_in_clause(item->name).text);
}

void lt_clauses_report_misuse(lt_misuse misuse, const lt_item *item, const lt_entry *entry) {
  static const lt_finding_kind kinds[] = {[LT_MISUSE_BAD_RANGE] = LT_FINDING_MAP_OUT_OF_BOUNDS,
                                          [LT_MISUSE_NOT_PRESENT] = LT_FINDING_NOT_PRESENT,
                                          [LT_MISUSE_EXTENDS] = LT_FINDING_MAP_EXTENDS};
  uintptr_t frames[LT_MOST_FRAMES];
  lt_check_lock();
  lt_finding finding = lt_finding_here(kinds[misuse], item->name, frames);
  lt_label name = lt_name_quoted(item->name, "an item");
  if (misuse == LT_MISUSE_EXTENDS) {
    explain_extension(&finding, item, entry);
  } else if (misuse == LT_MISUSE_NOT_PRESENT) {
    lt_finding_say(&finding, "%s must be present, but is not mapped", name.text);
    lt_finding_advise(&finding, "map it first, with 'target enter data map(to: %s)'",
                      lt_name_in_clause(item->name).text);
  } else {
    lt_finding_say(&finding, "%s %s", name.text,
                   item->size > PTRDIFF_MAX    ? "has a negative length"
                   : item->base && item->begin ? "lies outside the address space"
                                               : "is a section of a null pointer");
    lt_finding_advise(&finding, "allocate it before the construct, and check its length");
  }
  lt_finding_report(&finding);
  lt_findings_flush();
  lt_check_unlock();
}

static bool is_plain_section(const lt_item *item) {
  lt_label variable = lt_source_variable(item->name);
  return *variable.text && !strpbrk(variable.text, ".>%*[") &&
         strcmp(variable.text, lt_source_expression(item->name).text) != 0;
}

// Compiled code knows how a declared array or a struct is aligned, and relies on it. Of what a
// pointer leads to it knows only the type, unless the program asked its allocator for more.
size_t lt_clauses_least_alignment(const lt_operation *allocation) {
  enum { LEAST_ELEMENT = 4 }; // bytes may be a pool that the kernel cuts into other types
  size_t size = allocation->size, usual = allocation->alignment;
  size_t of_type = lt_alignment_of(allocation->host | size, usual);
  if (!lt_host_heap || allocation->item->size != size || of_type < LEAST_ELEMENT ||
      of_type == usual)
    return usual;
  lt_heap_block heap = lt_host_heap->find(allocation->host);
  if (!heap.bytes.size || (heap.bytes.size != size && !is_plain_section(allocation->item)))
    return usual;
  return LT_MIN(LT_MAX(of_type, heap.alignment), usual);
}

static void settle_block(const lt_checked_device *device, lt_check_block *block, size_t size,
                         bool will_be_filled) {
  block->begin = block->end - size;
  lt_shadow_begin(device, block, will_be_filled);
  lt_canaries_set(device, block);
}

// A block takes its name from the first item that covers it, else from the first that has one.
static void describe_mapped(lt_checked_device *device, const lt_plan *plan, const lt_item *item) {
  const lt_entry *entry = plan->touches.at[item->touch].entry;
  lt_check_block *block = lt_check_block_at(device, entry->block.address);
  size_t size = entry->end - entry->begin;
  bool is_whole = item->size == size;
  if (!block) return;
  if ((!block->name || (is_whole && block->is_named_for_part)) && has_name(item)) {
    block->name = lt_intern(item->name);
    block->is_named_for_part = !is_whole || (item->flags & LT_ITEM_ENCLOSES);
  }
  block->comes_back |= is_whole && (item->flags & LT_ITEM_FROM);
  block->is_descriptor |= is_whole && (item->flags & LT_ITEM_DESCRIBES);
  if (block->host) return;
  block->host = entry->begin;
  block->is_of_heap = lt_range_holds(lt_host_allocation_at(entry->begin), entry->begin, size);
  block->is_passing = plan->kind == LT_CONSTRUCT_TARGET;
  settle_block(device, block, size, is_whole && (item->flags & LT_ITEM_TO));
}

void lt_clauses_describe_blocks(lt_checked_device *device, const lt_plan *plan) {
  LT_FOR_EACH(const lt_item, item, plan->items)
    if (!(item->flags & LT_ITEM_ROLES) && item->size && item->touch != LT_NO_TOUCH &&
        lt_touch_has_need(&plan->touches.at[item->touch]))
      describe_mapped(device, plan, item);
  LT_FOR_EACH(const lt_private, storage, plan->privates) {
    lt_check_block *block = lt_check_block_at(device, storage->block.address);
    if (!block) continue;
    block->kind = LT_BLOCK_PRIVATE;
    if (!(storage->item->flags & LT_ITEM_ATTACH)) block->name = lt_intern(storage->item->name);
    settle_block(device, block, LT_MAX(storage->item->size, 1), true);
  }
}

void lt_clauses_note_present(lt_checked_device *device, const lt_plan *plan) {
  if (plan->kind == LT_CONSTRUCT_UPDATE) return;
  LT_FOR_EACH(const lt_item, item, plan->items) {
    if ((item->flags & (LT_ITEM_ROLES | LT_ITEM_IMPLICIT | LT_ITEM_ALWAYS)) || !item->size ||
        !(item->flags & (LT_ITEM_TO | LT_ITEM_FROM)) || item->touch == LT_NO_TOUCH)
      continue;
    const lt_touch *touch = &plan->touches.at[item->touch];
    if (!touch->entry || (touch->flags & LT_TOUCH_CREATED)) continue;
    lt_check_block *block = lt_check_block_at(device, item->begin + touch->entry->offset);
    if (!block || !block->shadow) continue;
    if ((item->flags & LT_ITEM_TO) && lt_plan_is_entry(plan))
      block->shadow->idle_to = lt_check_construct;
    // If it does end the mapping, the copy that follows tells so.
    if ((item->flags & LT_ITEM_FROM) && plan->kind != LT_CONSTRUCT_ENTER) {
      block->shadow->idle_from = lt_check_construct;
      block->shadow->idle_from_after = device->launches + (plan->kind == LT_CONSTRUCT_TARGET);
    }
  }
}
