#include "check/shadow.h"

#include "check/host/pages.h"

#include <wchar.h>

// A larger block may be meant to stay sparse, and only has the states of its pages.
#define LARGEST_POISONED (16 * LT_MIB)
#define LARGEST_SHADOWED (256 * LT_KIB)
enum { PIECE = 32 * 1024 }; // comparing this much costs about as much as a fault

bool lt_shadow_create(lt_check_block *block, size_t alignment) {
  lt_range pages = lt_pages_around(block->begin, block->end);
  lt_shadow *shadow = calloc(1, sizeof *shadow + pages.size / LT_PAGE * sizeof *shadow->pages);
  if (!shadow) return false;
  shadow->asked = (lt_need){block->end - block->begin, alignment};
  shadow->first_page = pages.address;
  shadow->page_count = pages.size / LT_PAGE;
  block->shadow = shadow;
  return true;
}

void lt_shadow_destroy(lt_check_block *block) {
  if (block->shadow) free(block->shadow->shadow);
  free(block->shadow);
  block->shadow = NULL;
}

static void mark_all(lt_shadow *shadow, unsigned bits) {
  for (size_t i = 0; i < shadow->page_count; i++) shadow->pages[i].state |= (uint8_t)bits;
}

void lt_shadow_reuse(lt_check_block *block) {
  lt_shadow *shadow = block->shadow;
  free(shadow->shadow);
  *shadow = (lt_shadow){.asked = shadow->asked,
                        .first_page = shadow->first_page,
                        .page_count = shadow->page_count,
                        .epoch = shadow->epoch,
                        .writable_since = 1,
                        .is_reused = true};
  mark_all(shadow, LT_PAGE_DEFINED | LT_PAGE_DIRTY);
}

static unsigned char poison_at(uintptr_t address) {
  return (unsigned char)(lt_poison >> 8 * (address % sizeof lt_poison));
}

void lt_shadow_begin(const lt_checked_device *device, lt_check_block *block, bool will_be_filled) {
  lt_shadow *shadow = block->shadow;
  size_t size = block->end - block->begin;
  if (!shadow || shadow->is_reused) return;
  if (block->kind == LT_BLOCK_PRIVATE || block->kind == LT_BLOCK_GLOBAL)
    mark_all(shadow, LT_PAGE_DEFINED);
  else shadow->is_poisoned = !will_be_filled && (size <= LARGEST_POISONED || block->comes_back);
  if (block->host && !block->is_passing && size <= LARGEST_SHADOWED)
    shadow->shadow = calloc(1, size);
  if (!shadow->is_poisoned) return;
  // Canaries are set after this.
  uintptr_t first = block->begin - block->begin % sizeof lt_poison;
  wmemset((wchar_t *)lt_check_window(device, first), (wchar_t)lt_poison,
          (block->end - first + sizeof lt_poison - 1) / sizeof lt_poison);
}

static uintptr_t host_address(const lt_check_block *block, uintptr_t address) {
  return block->host + (address - block->begin);
}

void lt_shadow_note_write(lt_check_block *block, lt_range range) {
  lt_shadow *shadow = block->shadow;
  range = lt_block_part(block, range);
  if (!range.size) return;
  for (lt_page *page = lt_shadow_page(block, range.address);
       page <= lt_shadow_page(block, range.address + range.size - 1); page++)
    page->state |= LT_PAGE_DEFINED | LT_PAGE_DIRTY;
  // What the host changed there before no longer matters.
  if (shadow->shadow)
    lt_host_read(shadow->shadow + (range.address - block->begin),
                 host_address(block, range.address), range.size);
}

void lt_shadow_note_agreement(lt_check_block *block, lt_range range, const void *bytes) {
  lt_shadow *shadow = block->shadow;
  if (shadow->shadow) memcpy(shadow->shadow + (range.address - block->begin), bytes, range.size);
  if (range.size == block->end - block->begin) {
    shadow->agreed_at = lt_check_plan ? lt_check_construct.site : NULL;
    shadow->idle_to = (lt_origin){0};
  }
  uintptr_t end = range.address + range.size;
  for (uintptr_t at = lt_page_of(range.address); at < end; at += LT_PAGE) {
    lt_page *page = lt_shadow_page(block, at);
    lt_range part = lt_block_part(block, (lt_range){at, LT_PAGE});
    if (range.address <= part.address && part.address + part.size <= end)
      page->state &= (uint8_t)~LT_PAGE_DIRTY;
    else if (!(page->state & LT_PAGE_DEFINED)) page->state |= LT_PAGE_DIRTY;
    page->state |= LT_PAGE_DEFINED;
  }
}

void lt_shadow_catch_up(const lt_checked_device *device, lt_check_block *block) {
  lt_shadow *shadow = block->shadow;
  if (shadow->epoch == device->epoch) return;
  if (shadow->writable_since && device->last_unseen >= shadow->writable_since)
    lt_shadow_note_write(block, (lt_range){block->begin, block->end - block->begin});
  for (size_t i = 0; i < shadow->page_count; i++)
    shadow->pages[i] = (lt_page){shadow->pages[i].state & (uint8_t)~LT_PAGE_OPEN, 0};
  shadow->epoch = device->epoch;
  shadow->writable_since = 0;
}

// Most pages have none, and this loop becomes vector code.
static bool may_hold_poison(const lt_checked_device *device, uintptr_t page) {
  const uint32_t *words = (const uint32_t *)lt_check_window(device, page);
  uint32_t matches = 0;
  for (size_t i = 0; i < LT_PAGE / sizeof *words; i++) matches += words[i] == lt_poison;
  return matches;
}

uintptr_t lt_shadow_find_poison(const lt_checked_device *device, const lt_check_block *block,
                                lt_range range) {
  range = lt_block_part(block, range);
  if (!block->shadow->is_poisoned) return 0;
  for (uintptr_t at = range.address - range.address % sizeof lt_poison;
       at < range.address + range.size; at += sizeof lt_poison) {
    while (at % LT_PAGE == 0 && lt_range_holds(range, at, LT_PAGE + 1) &&
           !may_hold_poison(device, at))
      at += LT_PAGE;
    if (at >= block->begin && memcmp(lt_check_window(device, at), &lt_poison, 2) != 0) continue;
    lt_range word = lt_block_part(block, (lt_range){at, sizeof lt_poison});
    // One byte alone may equal it by chance.
    if (word.size > 1 && memcmp(lt_check_window(device, word.address),
                                (const char *)&lt_poison + (word.address - at), word.size) == 0)
      return word.address;
  }
  return 0;
}

// The kernel's other threads may be writing meanwhile.
void lt_shadow_cure(const lt_checked_device *device, const lt_check_block *block) {
  uint32_t values[LT_PAGE / sizeof lt_poison];
  for (uintptr_t page = lt_page_of(block->begin); page < block->end; page += LT_PAGE) {
    lt_range part = lt_block_part(block, (lt_range){page, LT_PAGE});
    if (!lt_shadow_find_poison(device, block, part)) continue;
    _Atomic uint32_t *words = (_Atomic uint32_t *)lt_check_window(device, page);
    unsigned char *first = (unsigned char *)values + (part.address - page);
    for (size_t i = 0; i < LT_COUNT_OF(values); i++) values[i] = lt_poison;
    if (!block->host || !lt_host_read(first, host_address(block, part.address), part.size))
      memset(first, 0, part.size);
    for (size_t i = 0; i < LT_COUNT_OF(values); i++)
      atomic_compare_exchange_strong(&words[i], &(uint32_t){lt_poison}, values[i]);
  }
}

bool lt_shadow_differs(const lt_checked_device *device, const lt_check_block *block,
                       uintptr_t address, unsigned char on_host) {
  unsigned char here = *lt_check_window(device, address);
  if (here == on_host || (block->shadow->is_poisoned && here == poison_at(address))) return false;
  uintptr_t word;
  memcpy(&word, lt_check_window(device, address - address % sizeof word), sizeof word);
  // A pointer that was attached, or that a kernel set, means nothing to the host. An attached one
  // may also lead to an image, which lies above device memory.
  return !lt_range_holds(device->memory->all, word, 1) &&
         (!block->shadow->holds_pointers || word < device->memory->all.address || word >> 47);
}

static bool is_stale(const lt_checked_device *device, const lt_check_block *block,
                     uintptr_t address, unsigned char on_host) {
  const lt_shadow *shadow = block->shadow;
  unsigned state = lt_shadow_page(block, address)->state;
  if (shadow->shadow ? shadow->shadow[address - block->begin] == on_host : state & LT_PAGE_DIRTY)
    return false;
  return (state & LT_PAGE_DEFINED) &&
         (block->kind == LT_BLOCK_GLOBAL || lt_shadow_differs(device, block, address, on_host));
}

static bool may_be_stale(const lt_check_block *block, lt_range range) {
  for (const lt_page *page = lt_shadow_page(block, range.address);
       page <= lt_shadow_page(block, range.address + range.size - 1); page++)
    if ((page->state & LT_PAGE_DEFINED) &&
        (block->shadow->shadow || !(page->state & LT_PAGE_DIRTY)))
      return true;
  return false;
}

uintptr_t lt_shadow_find_stale(lt_checked_device *device, const lt_check_block *block,
                               lt_range range) {
  const lt_shadow *shadow = block->shadow;
  unsigned char on_host[PIECE];
  range = lt_block_part(block, range);
  if (!block->host || block->is_passing || (block->kind == LT_BLOCK_GLOBAL && !shadow->shadow) ||
      block->is_descriptor)
    return 0;
  for (size_t done = 0; done < range.size; done += PIECE) {
    lt_range piece = {range.address + done, LT_MIN(range.size - done, PIECE)};
    if (!may_be_stale(block, piece)) continue;
    if (!lt_host_read(on_host, host_address(block, piece.address), piece.size)) return 0;
    device->credit -= piece.size > LT_PAGE;
    const unsigned char *before = shadow->shadow ? shadow->shadow + (piece.address - block->begin)
                                                 : lt_check_window(device, piece.address);
    if (memcmp(before, on_host, piece.size) == 0) continue;
    for (size_t i = 0; i < piece.size; i++)
      if (before[i] != on_host[i] && is_stale(device, block, piece.address + i, on_host[i]))
        return piece.address + i;
  }
  return 0;
}

uintptr_t lt_shadow_find_unfetched(const lt_checked_device *device, const lt_check_block *block,
                                   lt_range range) {
  unsigned char on_host[LT_PAGE];
  range = lt_block_part(block, range);
  uintptr_t end = range.address + range.size;
  for (uintptr_t at = range.address, next; at < end; at = next) {
    next = LT_MIN(lt_page_of(at) + LT_PAGE, end);
    if (!(lt_shadow_page(block, at)->state & LT_PAGE_DIRTY)) continue;
    if (!block->host || !lt_host_read(on_host, host_address(block, at), next - at))
      memset(on_host, 0, sizeof on_host);
    if (memcmp(on_host, lt_check_window(device, at), next - at) == 0) continue;
    for (uintptr_t address = at; address < next; address++)
      if (lt_shadow_differs(device, block, address, on_host[address - at])) return address;
  }
  return 0;
}
