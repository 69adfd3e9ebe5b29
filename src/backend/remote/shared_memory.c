#include "backend/remote/shared_memory.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

// Linux places nothing here by itself, in the host or in a worker, and nor does AddressSanitizer.
#define FIRST_ADDRESS ((uintptr_t)0x20 << 40)
#define LAST_ADDRESS ((uintptr_t)0x3c << 40)
#define LARGEST_SIZE (2048 * LT_GIB)
#define SMALLEST_SIZE (16 * LT_MIB)

static struct {
  lt_area *area;
  int descriptor;
  ino_t inode;
} common;

static size_t limit_of(__rlimit_resource_t resource) {
  struct rlimit limit;
  return getrlimit(resource, &limit) == 0 ? limit.rlim_cur : SIZE_MAX;
}

// Addresses are cheap unless a limit says otherwise, and gaps between blocks need many.
static size_t choose_size(void) {
  size_t size = 256 * LT_GIB, file_limit = limit_of(RLIMIT_FSIZE);
  while (size < LARGEST_SIZE && size < 8 * lt_area_machine_bytes()) size *= 2;
  while (size && (size > limit_of(RLIMIT_AS) / 4 || size + LT_SHARED_MEMORY_OFFSET > file_limit))
    size /= 2;
  return size;
}

// Above the descriptors that the worker takes it under, and the standard ones.
static int create_file(const char *name, size_t size) {
  int first = memfd_create(name, MFD_CLOEXEC);
  if (first < 0) return -1;
  int file = ftruncate(first, (off_t)size) == 0
                 ? fcntl(first, F_DUPFD_CLOEXEC, LT_COMMON_DESCRIPTOR + 1)
                 : -1;
  close(first);
  return file;
}

static void *map_at_first_gap(int descriptor, size_t offset, size_t size, int access) {
  for (uintptr_t at = FIRST_ADDRESS; at + size <= LAST_ADDRESS; at += 32 * LT_GIB) {
    void *got = mmap((void *)at, size, access, MAP_SHARED | MAP_NORESERVE | MAP_FIXED_NOREPLACE,
                     descriptor, (off_t)offset);
    if (got == (void *)at) {
      madvise(got, size, MADV_DONTDUMP);
      return got;
    }
    if (got != MAP_FAILED) munmap(got, size); // an old kernel takes the address as a hint
    else if (errno != EEXIST) return NULL;
  }
  errno = ENOMEM;
  return NULL;
}

void lt_shared_memory_forget_common(void) { common.area = NULL; }

// If the program has closed the descriptor, later workers share another file.
static bool provide_common(size_t size) {
  struct stat file;
  if (common.area && fstat(common.descriptor, &file) == 0 && file.st_ino == common.inode)
    return true;
  int descriptor = create_file("lighter-pinned", size);
  if (descriptor < 0) return false;
  void *mapped = map_at_first_gap(descriptor, 0, size, PROT_READ | PROT_WRITE);
  lt_area *area = calloc(1, sizeof *area);
  if (mapped && area && fstat(descriptor, &file) == 0 &&
      lt_area_init(area, (lt_range){(uintptr_t)mapped, size}, 0)) {
    common.area = area;
    common.descriptor = descriptor;
    common.inode = file.st_ino;
    return true;
  }
  if (mapped) munmap(mapped, size);
  free(area);
  close(descriptor);
  return false;
}

static bool map_device_file(lt_shared_memory *memory, size_t size) {
  size_t offset = LT_SHARED_MEMORY_OFFSET;
  char *closed = map_at_first_gap(memory->descriptor, offset, size, PROT_NONE);
  if (!closed) return false;
  char *window = map_at_first_gap(memory->descriptor, 0, offset + size, PROT_READ | PROT_WRITE);
  uintptr_t first = (uintptr_t)closed;
  if (!window || !lt_area_init(&memory->own, (lt_range){first, size / 2},
                               (uintptr_t)window + offset - first)) {
    if (window) munmap(window, offset + size);
    munmap(closed, size);
    return false;
  }
  // A child that outlives this process must not keep the device's memory in use.
  madvise(closed, size, MADV_DONTFORK);
  madvise(window, offset + size, MADV_DONTFORK);
  memory->header = (void *)window;
  memory->all = (lt_range){first, size};
  memory->spare = (lt_range){first + size / 2, size / 2};
  return true;
}

lt_status lt_shared_memory_create(lt_shared_memory *memory) {
  size_t size = choose_size();
  if (size < SMALLEST_SIZE)
    return lt_fail("the limits on file size and address space leave no room for its memory");
  memory->descriptor =
      provide_common(size / 4) ? create_file("lighter-device", LT_SHARED_MEMORY_OFFSET + size) : -1;
  memory->common = common.area;
  memory->common_descriptor = common.descriptor;
  while (memory->descriptor >= 0 && !map_device_file(memory, size) && size > SMALLEST_SIZE)
    size /= 2;
  if (memory->header) return LT_OK;
  lt_status failure = lt_fail("cannot make the memory of its worker: %s", strerror(errno));
  if (memory->descriptor >= 0) close(memory->descriptor);
  return failure;
}

void lt_shared_memory_destroy(lt_shared_memory *memory) {
  if (!memory->header) return;
  munmap((void *)memory->all.address, memory->all.size);
  munmap(memory->header, LT_SHARED_MEMORY_OFFSET + memory->all.size);
  lt_btree_clear(&memory->own.free_pages);
}
