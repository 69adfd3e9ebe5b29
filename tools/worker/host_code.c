#include "host_code.h"

#include "backend/cpu/counterparts.h"
#include "base/mutex.h"
#include "base/pages.h"
#include "device.h"

#include <sys/mman.h>

static lt_mutex lock;
static lt_btree provided_pages;

static lt_counterpart next_counterpart(uintptr_t host) {
  if (!lt_served_cpu) return (lt_counterpart){0};
  return lt_cpu_counterpart_from((lt_cpu_device *)lt_served_cpu, host);
}

uintptr_t lt_host_code_function(uintptr_t host) {
  lt_counterpart pair = next_counterpart(host);
  // A twin has all of its code as one.
  return host - pair.host < pair.size ? pair.device + (host - pair.host) : 0;
}

// Filled elsewhere and then moved, so that no other thread sees it empty.
static bool provide_page(uintptr_t page) {
  size_t size = lt_page_size();
  char *filled = lt_pages_map(size);
  uintptr_t end = page + size;
  if (!filled) return false;
  for (lt_counterpart table = next_counterpart(page); table.size && table.host < end;
       table = next_counterpart(table.host + table.size)) {
    uintptr_t first = LT_MAX(table.host, page), last = LT_MIN(table.host + table.size, end);
    memcpy(filled + (first - page), (const char *)table.device + (first - table.host),
           last - first);
  }
  return mremap(filled, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, (void *)page) != MAP_FAILED &&
         lt_btree_put(&provided_pages, page, NULL);
}

bool lt_host_code_provide_table(uintptr_t host) {
  lt_counterpart table = next_counterpart(host);
  uintptr_t page = host - host % lt_page_size();
  if (table.size <= 1 || table.host > host) return false;
  lt_mutex_lock(&lock);
  bool is_there = lt_btree_find(&provided_pages, page).key ||
                  (!lt_pages_are_mapped(page, 1) && provide_page(page));
  lt_mutex_unlock(&lock);
  return is_there;
}

void lt_host_code_forget(void) {
  lt_mutex_lock(&lock);
  for (uintptr_t page = 0; (page = lt_btree_above(&provided_pages, page).key);)
    lt_pages_unmap((void *)page, lt_page_size());
  lt_btree_clear(&provided_pages);
  lt_mutex_unlock(&lock);
}
