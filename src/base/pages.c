#include "base/pages.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

size_t lt_page_size(void) { return (size_t)getpagesize(); }

static char *map_anywhere(size_t size) {
  void *pages = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  return pages == MAP_FAILED ? NULL : pages;
}

void *lt_pages_map(size_t size) {
  if (size < LT_HUGE_PAGE) return map_anywhere(size);
  if (size > PTRDIFF_MAX) return NULL;
  size = lt_round_up(size, lt_page_size());
  char *loose = map_anywhere(size + LT_HUGE_PAGE);
  if (!loose) return NULL;
  size_t lead = lt_round_up((uintptr_t)loose, LT_HUGE_PAGE) - (uintptr_t)loose;
  if (lead) munmap(loose, lead);
  munmap(loose + lead + size, LT_HUGE_PAGE - lead);
  madvise(loose + lead, size, MADV_HUGEPAGE);
  return loose + lead;
}

void lt_pages_unmap(void *pages, size_t size) { munmap(pages, size); }

void lt_pages_offer(void *pages, size_t size) {
  // Whole huge pages only: advice on a part of one would split it.
  madvise(pages, size & ~(LT_HUGE_PAGE - 1), MADV_FREE);
}

// Other threads may be running code on the same pages.
bool lt_pages_patch(uintptr_t address, const void *bytes, size_t size, int access) {
  uintptr_t first = address - address % lt_page_size();
  // NOLINTNEXTLINE(clang-analyzer-security.MmapWriteExec): for that reason
  if (mprotect((void *)first, address + size - first, access | PROT_WRITE) != 0) return false;
  memcpy((void *)address, bytes, size);
  __builtin___clear_cache((char *)address, (char *)address + size);
  mprotect((void *)first, address + size - first, access);
  return true;
}

bool lt_pages_are_mapped(uintptr_t address, size_t size) {
  size_t lead = address % lt_page_size();
  int saved_errno = errno;
  // This form writes nothing, and only fails on a hole.
  bool are_mapped = msync((void *)(address - lead), lead + size, MS_ASYNC) == 0;
  errno = saved_errno;
  return are_mapped;
}
