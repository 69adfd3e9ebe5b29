#include "backend/remote/area.h"

#include "base/pages.h"

#include <sys/mman.h>
#include <sys/sysinfo.h>
#include <unistd.h>

enum { ADVICE_COLLAPSE = 25 }; // MADV_COLLAPSE, from Linux 6.1 on

size_t lt_area_machine_bytes(void) {
  struct sysinfo machine;
  return sysinfo(&machine) == 0 ? (machine.totalram + machine.totalswap) * machine.mem_unit : 0;
}

bool lt_area_is_possible(size_t size) { return size <= LT_GIB || size <= lt_area_machine_bytes(); }

// Memory files seldom get huge pages unasked, and each small page costs a fault on both sides.
// A block that is large for the machine may be meant to stay sparse.
void lt_area_back(const lt_area *area, lt_range pages) {
  uintptr_t at = lt_round_up(pages.address, LT_HUGE_PAGE), end = pages.address + pages.size;
  if (at + LT_HUGE_PAGE > end ||
      pages.size > (size_t)sysconf(_SC_AVPHYS_PAGES) * lt_page_size() / 2)
    return;
  for (; at + LT_HUGE_PAGE <= end; at += LT_HUGE_PAGE) {
    volatile char *page = (char *)(at + area->window);
    *page = 0; // the kernel passes over a range with no page at all
    if (madvise((void *)page, LT_HUGE_PAGE, ADVICE_COLLAPSE) != 0) return;
  }
}

void lt_area_drop(const lt_area *area, lt_range pages) {
  madvise((void *)(pages.address + area->window), pages.size, MADV_REMOVE);
}

// Only the last page is named, since the rest may have several protections.
bool lt_area_resize_mapping(lt_range mapping, size_t size) {
  size_t page = lt_page_size();
  if (size < mapping.size) munmap((void *)(mapping.address + size), mapping.size - size);
  return size <= mapping.size || mremap((void *)(mapping.address + mapping.size - page), page,
                                        page + size - mapping.size, 0) != MAP_FAILED;
}

static bool resize(lt_area *area, size_t size) {
  size = size ? LT_MIN(lt_round_up(size, LT_HUGE_PAGE), area->addresses.size) : lt_page_size();
  if (!lt_area_resize_mapping((lt_range){area->addresses.address + area->window, *area->mapped},
                              size))
    return false;
  *area->mapped = size;
  return true;
}

bool lt_area_grow(lt_area *area, size_t size) {
  return size <= *area->mapped || resize(area, size);
}

static void shrink(lt_area *area) {
  uintptr_t first = area->addresses.address;
  lt_btree_pair last_gap = lt_btree_find(&area->free_pages, first + area->addresses.size);
  size_t used = (uintptr_t)last_gap.value - first;
  if (last_gap.key && used + 2 * LT_HUGE_PAGE <= *area->mapped) resize(area, used);
}

bool lt_area_allocate(lt_area *area, lt_memory *wanted) {
  if (!lt_area_is_possible(wanted->size)) return false;
  lt_range pages = {0, lt_round_up(wanted->size, lt_page_size())};
  size_t alignment = pages.size >= LT_HUGE_PAGE ? LT_HUGE_PAGE : wanted->alignment;
  lt_mutex_lock(&area->lock);
  bool is_found = lt_extents_take(&area->free_pages, alignment, &pages);
  if (is_found && area->grows &&
      !lt_area_grow(area, pages.address + pages.size - area->addresses.address)) {
    lt_extents_give(&area->free_pages, pages);
    is_found = false;
  }
  lt_mutex_unlock(&area->lock);
  if (!is_found) return false;
  lt_area_back(area, pages);
  wanted->address = pages.address;
  return true;
}

void lt_area_release(lt_area *area, lt_memory given) {
  lt_range pages = {given.address, lt_round_up(given.size, lt_page_size())};
  lt_area_drop(area, pages);
  lt_mutex_lock(&area->lock);
  lt_extents_give(&area->free_pages, pages);
  if (area->grows) shrink(area);
  lt_mutex_unlock(&area->lock);
}
