#include "backend/remote/shared_memory.h"

#include "backend/cpu/cpu.h"
#include "base/pages.h"
#include "base/rlimit.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

// Linux places nothing here by itself, in the host or in a worker, and nor does AddressSanitizer.
#define FIRST_ADDRESS ((uintptr_t)0x20 << 40)
#define LAST_ADDRESS ((uintptr_t)0x3c << 40)
#define ADDRESS_STEP (4 * LT_GIB)
#define LARGEST_SIZE (1024 * LT_GIB)
#define LEAST_WORKER_STACK (16 * LT_MIB)

// Addresses that are not mapped yet are still taken, so they are given out in a row.
static uintptr_t next_address = FIRST_ADDRESS;

static struct {
  lt_area *area;
  int descriptor;
  ino_t inode;
} common;

// Of one area. Gaps between the checker's blocks need many addresses, and a device has four ranges.
static size_t choose_size(void) {
  size_t size = 128 * LT_GIB, devices = (size_t)lt_cpu_backend.count_devices();
  while (size < LARGEST_SIZE && size < 4 * lt_area_machine_bytes()) size *= 2;
  while (size > ADDRESS_STEP && 4 * size * (devices + 2) > LAST_ADDRESS - FIRST_ADDRESS) size /= 2;
  return size;
}

static size_t within_file_limit(size_t size) {
  return LT_MIN(size, lt_rlimit(RLIMIT_FSIZE) & -lt_page_size());
}

// Above the descriptors that the worker takes it under, and the standard ones.
static int create_file(const char *name, size_t size) {
  int first = memfd_create(name, MFD_CLOEXEC);
  if (first < 0) return -1;
  int file = ftruncate(first, (off_t)size) == 0
                 ? fcntl(first, F_DUPFD_CLOEXEC, LT_FIRST_SHARED_DESCRIPTOR + LT_SHARED_FILES)
                 : -1;
  close(first);
  return file;
}

static bool map_at(lt_range place, int descriptor, int access) {
  void *wanted = (void *)place.address;
  void *got = mmap(wanted, place.size, access, MAP_SHARED | MAP_NORESERVE | MAP_FIXED_NOREPLACE,
                   descriptor, 0);
  if (got == wanted) madvise(got, place.size, MADV_DONTDUMP);
  if (got == wanted || got == MAP_FAILED) return got == wanted;
  munmap(got, place.size); // an old kernel takes the address as a hint
  errno = EEXIST;
  return false;
}

static lt_range window_of(const lt_area *area) {
  return (lt_range){area->addresses.address + area->window,
                    area->grows ? *area->mapped : area->addresses.size};
}

static void unmap(lt_range range) { munmap((void *)range.address, range.size); }

// Calls `map` with one free address after another, until that does not find its range taken.
static bool find_place(size_t size, bool (*map)(uintptr_t address, void *argument),
                       void *argument) {
  for (; next_address + size <= LAST_ADDRESS; next_address += 8 * ADDRESS_STEP) {
    if (map(next_address, argument)) return next_address += size, true;
    if (errno != EEXIST) return false;
  }
  errno = ENOMEM;
  return false;
}

void lt_shared_memory_forget_common(void) { common.area = NULL; }

// Its first page holds its size, for all workers to see.
static bool map_common(uintptr_t address, void *argument) {
  lt_area *area = argument;
  size_t mapped = area->grows ? lt_page_size() : area->addresses.size;
  if (!map_at((lt_range){address, mapped}, common.descriptor, PROT_READ | PROT_WRITE)) return false;
  area->addresses.address = address;
  area->mapped = (_Atomic size_t *)address;
  *area->mapped = mapped;
  return true;
}

// If the program has closed the descriptor, later workers share another file.
static bool provide_common(size_t size, bool grows) {
  struct stat file;
  if (common.area && fstat(common.descriptor, &file) == 0 && file.st_ino == common.inode)
    return true;
  common.area = NULL;
  common.descriptor = create_file("lighter-pinned", within_file_limit(size));
  if (common.descriptor < 0) return false;
  lt_area *area = malloc(sizeof *area);
  if (area) *area = (lt_area){.addresses.size = within_file_limit(size), .grows = grows};
  if (area && fstat(common.descriptor, &file) == 0 && find_place(size, map_common, area)) {
    if (lt_extents_give(&area->free_pages, (lt_range){area->addresses.address + lt_page_size(),
                                                      area->addresses.size - lt_page_size()})) {
      common.area = area;
      common.inode = file.st_ino;
      return true;
    }
    unmap(window_of(area));
  }
  free(area);
  close(common.descriptor);
  return false;
}

static void unmap_area(const lt_area *area) {
  unmap(window_of(area));
  if (!area->grows) unmap(area->addresses);
}

static bool map_area(const lt_area *area, int descriptor) {
  lt_range window = window_of(area);
  if (!map_at(window, descriptor, PROT_READ | PROT_WRITE)) return false;
  if (!area->grows && !map_at(area->addresses, descriptor, PROT_NONE)) {
    unmap(window);
    return false;
  }
  // A child that outlives this process must not keep the device's memory in use.
  madvise((void *)window.address, window.size, MADV_DONTFORK);
  if (!area->grows) madvise((void *)area->addresses.address, area->addresses.size, MADV_DONTFORK);
  return true;
}

static bool map_areas(uintptr_t address, void *argument) {
  lt_shared_memory *memory = argument;
  memory->all.address = memory->own.addresses.address = address;
  memory->spare.address = memory->spare_area.addresses.address = address + memory->all.size / 2;
  if (!map_area(&memory->own, memory->descriptors[LT_SHARED_OWN])) return false;
  if (map_area(&memory->spare_area, memory->descriptors[LT_SHARED_SPARE])) return true;
  unmap_area(&memory->own);
  return false;
}

static bool provide_areas(lt_shared_memory *memory, size_t size, bool grows) {
  lt_shared_header *header = memory->header;
  size_t usable = within_file_limit(size);
  memory->all.size = 2 * size;
  memory->own = memory->spare_area =
      (lt_area){.addresses.size = usable, .window = 2 * size, .grows = grows};
  memory->own.mapped = &header->own_bytes;
  memory->spare_area.mapped = &header->spare_bytes;
  header->own_bytes = header->spare_bytes = memory->spare.size = grows ? lt_page_size() : usable;
  int *files = memory->descriptors;
  files[LT_SHARED_OWN] = create_file("lighter-device", usable);
  if (files[LT_SHARED_OWN] >= 0) files[LT_SHARED_SPARE] = create_file("lighter-checked", usable);
  if (files[LT_SHARED_SPARE] < 0 || !find_place(4 * size, map_areas, memory)) return false;
  if (lt_extents_give(&memory->own.free_pages, memory->own.addresses)) return true;
  unmap_area(&memory->own);
  unmap_area(&memory->spare_area);
  return false;
}

static bool provide_header(lt_shared_memory *memory, size_t channels) {
  size_t size = lt_shared_header_size(channels);
  int file = memory->descriptors[LT_SHARED_HEADER] = create_file("lighter-channels", size);
  void *header =
      file < 0 ? MAP_FAILED : mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  if (header == MAP_FAILED) return false;
  madvise(header, size, MADV_DONTDUMP);
  madvise(header, size, MADV_DONTFORK);
  memory->header = header;
  memory->header->channel_count = (unsigned)channels;
  return true;
}

static void unmap_header(lt_shared_memory *memory) {
  if (memory->header) munmap(memory->header, lt_shared_header_size(memory->header->channel_count));
  memory->header = NULL;
}

// Each channel has a thread in the worker, so more than have room for their stacks are of no use.
static size_t count_channels(void) {
  size_t room = within_file_limit(lt_shared_header_size(LT_MOST_CHANNELS) + lt_page_size());
  room -= LT_MIN(room, sizeof(lt_shared_header));
  return LT_MIN(LT_MIN(room / sizeof(lt_shared_channel), LT_MOST_CHANNELS),
                lt_rlimit(RLIMIT_AS) / LEAST_WORKER_STACK + 1);
}

lt_status lt_shared_memory_create(lt_shared_memory *memory) {
  size_t size = choose_size(), channels = count_channels();
  bool grows = lt_rlimit(RLIMIT_AS) != SIZE_MAX;
  if (!channels)
    return lt_fail("its worker needs a memory file of %zu KiB, and 'ulimit -f' limits the file "
                   "size to %zu bytes",
                   lt_round_up(lt_shared_header_size(1), lt_page_size()) / LT_KIB,
                   lt_rlimit(RLIMIT_FSIZE));
  for (size_t i = 0; i < LT_SHARED_FILES; i++) memory->descriptors[i] = -1;
  if (provide_common(size, grows) && provide_header(memory, channels) &&
      provide_areas(memory, size, grows)) {
    memory->common = common.area;
    memory->descriptors[LT_SHARED_COMMON] = common.descriptor;
    return LT_OK;
  }
  lt_status failure = lt_fail("cannot make the memory of its worker: %s", strerror(errno));
  lt_shared_memory_close_descriptors(memory);
  unmap_header(memory);
  return failure;
}

void lt_shared_memory_close_descriptors(const lt_shared_memory *memory) {
  for (size_t i = 0; i < LT_SHARED_FILES; i++)
    if (i != LT_SHARED_COMMON && memory->descriptors[i] >= 0) close(memory->descriptors[i]);
}

void lt_shared_memory_destroy(lt_shared_memory *memory) {
  if (!memory->header) return;
  unmap_area(&memory->own);
  unmap_area(&memory->spare_area);
  unmap_header(memory);
  lt_btree_clear(&memory->own.free_pages);
  if (next_address == memory->all.address + 2 * memory->all.size)
    next_address = memory->all.address;
}

lt_range lt_shared_memory_widen_spare(lt_shared_memory *memory, size_t size) {
  lt_area *area = &memory->spare_area;
  size_t before = memory->spare.size;
  if (area->grows && lt_area_grow(area, LT_MIN(before + size, area->addresses.size)))
    memory->spare.size = *area->mapped;
  return (lt_range){memory->spare.address + before, memory->spare.size - before};
}

bool lt_shared_memory_let_host_in(const lt_shared_memory *memory, lt_range pages) {
  void *wanted = (void *)pages.address;
  if (!memory->own.grows) return mprotect(wanted, pages.size, PROT_READ | PROT_WRITE) == 0;
  // With no size of its own, the window is not moved but shown a second time.
  return mremap((void *)(pages.address + memory->own.window), 0, pages.size,
                MREMAP_MAYMOVE | MREMAP_FIXED, wanted) == wanted;
}

void lt_shared_memory_shut_host_out(const lt_shared_memory *memory) {
  if (memory->own.grows) {
    munmap((void *)memory->all.address, memory->all.size);
    return;
  }
  mprotect((void *)memory->own.addresses.address, memory->own.addresses.size, PROT_NONE);
  mprotect((void *)memory->spare.address, memory->spare.size, PROT_NONE);
}
