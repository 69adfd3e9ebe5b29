#include "shared.h"

#include "backend/remote/spawn.h"
#include "base/pages.h"
#include "last_words.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

lt_shared_header *lt_shared;

static struct part {
  lt_range mapped;
  const _Atomic size_t *wanted;
  int access;
} parts[LT_SHARED_FILES];

static void leave_last_words(const char *text) {
  snprintf(lt_shared->last_words, sizeof lt_shared->last_words, "%s", text);
}

void lt_shared_map_header(void) {
  enum { DESCRIPTOR = LT_FIRST_SHARED_DESCRIPTOR + LT_SHARED_HEADER };
  struct stat file;
  void *header = MAP_FAILED;
  if (fstat(DESCRIPTOR, &file) == 0 && (size_t)file.st_size >= sizeof *lt_shared) {
    header = mmap(NULL, (size_t)file.st_size, PROT_READ | PROT_WRITE, MAP_SHARED, DESCRIPTOR, 0);
    if (header == MAP_FAILED && errno == ENOMEM) _exit(LT_WORKER_LACKS_MEMORY);
  }
  lt_shared = header;
  if (header != MAP_FAILED &&
      strncmp(lt_shared->version, LIGHTER_VERSION, sizeof lt_shared->version) == 0) {
    madvise(header, (size_t)file.st_size, MADV_DONTDUMP);
    lt_last_words_sayer = leave_last_words;
    return;
  }
  fputs("lighter-worker: not started by the runtime of Lighter " LIGHTER_VERSION "\n", stderr);
  _exit(EXIT_FAILURE);
}

static bool resize(struct part *part) {
  size_t before = part->mapped.size, wanted = *part->wanted;
  if (!lt_area_resize_mapping(part->mapped, wanted)) return false;
  part->mapped.size = wanted;
  // New pages are like the last, which the checker may have opened.
  return wanted <= before || part->access != PROT_NONE ||
         mprotect((void *)(part->mapped.address + before), wanted - before, PROT_NONE) == 0;
}

static void map_part(int file, uintptr_t address, const _Atomic size_t *wanted, int access) {
  void *first = (void *)address;
  parts[file] = (struct part){{address, lt_page_size()}, wanted, access};
  if (mmap(first, lt_page_size(), access, MAP_SHARED | MAP_NORESERVE | MAP_FIXED_NOREPLACE,
           LT_FIRST_SHARED_DESCRIPTOR + file, 0) != first ||
      !resize(&parts[file]))
    lt_worker_give_up("cannot map the device's memory");
  madvise(first, parts[file].mapped.size, MADV_DONTDUMP);
}

void lt_shared_map_memory(void) {
  lt_range memory = lt_shared->memory;
  map_part(LT_SHARED_OWN, memory.address, &lt_shared->own_bytes, PROT_READ | PROT_WRITE);
  map_part(LT_SHARED_SPARE, memory.address + memory.size / 2, &lt_shared->spare_bytes, PROT_NONE);
  map_part(LT_SHARED_COMMON, lt_shared->common, (const _Atomic size_t *)lt_shared->common,
           PROT_READ | PROT_WRITE);
  for (int file = 0; file < LT_SHARED_FILES; file++) close(LT_FIRST_SHARED_DESCRIPTOR + file);
}

lt_status lt_shared_catch_up(void) {
  static lt_mutex lock;
  lt_status status = LT_OK;
  lt_mutex_lock(&lock);
  for (int file = LT_SHARED_OWN; !status && file < LT_SHARED_FILES; file++)
    if (!resize(&parts[file]))
      status = lt_fail("its worker cannot map the device's memory: %s", strerror(errno));
  lt_mutex_unlock(&lock);
  return status;
}
