#include "placement.h"

#include "base/pages.h"

#include <errno.h>
#include <inttypes.h>
#include <malloc.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>

enum { UNBACKED = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED_NOREPLACE };

static void limit_stack(rlim_t wanted) {
  struct rlimit limit;
  if (getrlimit(RLIMIT_STACK, &limit) != 0) return;
  limit.rlim_cur = LT_MIN(wanted, limit.rlim_max);
  setrlimit(RLIMIT_STACK, &limit);
}

// Mappings start below the room that the stack may take.
void lt_placement_choose_layout(LT_UNUSED int layout) {
#ifndef LIGHTER_ADDRESS_SANITIZER // it wants everything in the usual places
  limit_stack((rlim_t)(layout + 2) << 42);
#endif
}

void lt_placement_size_stacks(size_t limit) {
  pthread_attr_t attributes;
  limit = LT_MAX(limit, 8 * LT_MIB);
  limit_stack(limit);
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, LT_MIN(limit, LT_GIB));
  pthread_setattr_default_np(&attributes);
  pthread_attr_destroy(&attributes);
}

lt_range lt_placement_pages(lt_range range) {
  uintptr_t first = range.address & -lt_page_size();
  return (lt_range){first, lt_round_up(range.address + range.size, lt_page_size()) - first};
}

static bool map_at(lt_range pages, int access) {
  void *wanted = (void *)pages.address, *got = mmap(wanted, pages.size, access, UNBACKED, -1, 0);
  if (got == wanted || got == MAP_FAILED) return got == wanted;
  munmap(got, pages.size); // an old kernel takes the address as a hint
  errno = EEXIST;
  return false;
}

lt_status lt_placement_claim(lt_range pages, int access, bool *is_taken) {
  if (!map_at(pages, access)) {
    *is_taken = errno == EEXIST;
    return lt_fail("cannot map %zu bytes at their recorded address, %#" PRIxPTR ": %s", pages.size,
                   pages.address, *is_taken ? "it is taken" : strerror(errno));
  }
  if (access && pages.size >= LT_HUGE_PAGE)
    madvise((void *)pages.address, pages.size, MADV_HUGEPAGE);
  return LT_OK;
}

typedef LT_VECTOR(lt_range) ranges;

// The stack needs the last gap, which Linux tries last.
static lt_status list_gaps(ranges *gaps) {
  enum { LOWEST_ADDRESS = 0x10000 };
  FILE *maps = fopen("/proc/self/maps", "re");
  if (!maps) return lt_fail("cannot read /proc/self/maps: %s", strerror(errno));
  char *line = NULL, *rest = NULL;
  size_t size = 0;
  bool has_room = true;
  for (uintptr_t floor = LOWEST_ADDRESS;
       has_room && getline(&line, &size, maps) > 0 && !strstr(line, " [stack]");) {
    uintptr_t begin = strtoull(line, &rest, 16);
    has_room = LT_VECTOR_RESERVE(*gaps, 1);
    if (has_room && begin > floor) LT_VECTOR_NEXT(*gaps) = (lt_range){floor, begin - floor};
    floor = strtoull(rest + 1, NULL, 16);
  }
  free(line);
  fclose(maps);
  return has_room ? LT_OK : lt_out_of_memory();
}

// The heap cannot grow while the gaps are filled.
static void make_room_in_heap(void) {
  mallopt(M_MMAP_MAX, 0);
  mallopt(M_TRIM_THRESHOLD, INT32_MAX);
  void *volatile room = malloc(64 * LT_MIB);
  free(room);
}

lt_status lt_placement_load_at(lt_range pages, lt_status (*load)(void *argument), void *argument) {
  enum { USUAL_MOST_MAPPINGS = 65536 };
  ranges gaps = {0};
  make_room_in_heap();
  lt_status status = list_gaps(&gaps);
  LT_FOR_EACH(lt_range, gap, gaps) {
    if (!status && map_at(*gap, PROT_NONE)) continue;
    if (!status && errno == ENOMEM)
      status = lt_fail("cannot give an image its recorded address; is 'ulimit -v' set?");
    gap->size = 0;
  }
  munmap((void *)pages.address, pages.size);
  if (!status) status = load(argument);
  LT_FOR_EACH(const lt_range, gap, gaps)
    if (gap->size) munmap((void *)gap->address, gap->size);
  LT_VECTOR_FREE(gaps);
  mallopt(M_MMAP_MAX, USUAL_MOST_MAPPINGS);
  return status;
}
