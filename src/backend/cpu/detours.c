#include "backend/cpu/detours.h"

#include "backend/cpu/thunk.h"
#include "base/log.h"
#include "base/mutex.h"
#include "base/object.h"
#include "base/pages.h"

#include <errno.h>
#include <sys/mman.h>

enum { AREA_SIZE = 64 * 1024, MOST_DETOURS = 1 << 17 };

// It outlives its library, and serves whatever is next loaded at that address.
typedef struct {
  lt_cpu_thunk thunk;
  lt_cpu_patch patch; // empty until it is made
  const char *problem;
} detour;

typedef struct area {
  uintptr_t begin, used;
  struct area *next;
} area;

static lt_mutex lock;
static lt_btree detours; // by the address of a function, or of a slot in a table
static uint32_t detour_count;
static area *areas;
static atomic_bool has_lost_one; // for want of memory

static bool is_near(uintptr_t one, uintptr_t other) {
  return LT_MAX(one, other) - LT_MIN(one, other) < LT_CPU_THUNK_REACH;
}

// Below first, since the heap grows above the program.
static uintptr_t map_near(uintptr_t address) {
  enum { STEPS = 256 };
  for (uintptr_t step = 1; step < (uintptr_t)2 * STEPS; step++) {
    uintptr_t distance = step % STEPS * (LT_CPU_THUNK_REACH / STEPS);
    uintptr_t hint =
        (step < STEPS ? address - distance : address + distance) & -(uintptr_t)AREA_SIZE;
    void *pages =
        mmap((void *)hint, AREA_SIZE, PROT_READ | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pages == MAP_FAILED) return 0;
    if (is_near((uintptr_t)pages, address)) return (uintptr_t)pages;
    munmap(pages, AREA_SIZE);
  }
  return 0;
}

static uintptr_t take_room_near(uintptr_t address) {
  area *found = areas;
  while (found && (found->used == AREA_SIZE || !is_near(found->begin, address)))
    found = found->next;
  if (!found) {
    area fresh = {map_near(address), 0, areas};
    found = fresh.begin ? malloc(sizeof *found) : NULL;
    if (!found) return 0;
    *found = fresh;
    areas = found;
  }
  found->used += LT_CPU_THUNK_SIZE;
  return found->begin + found->used - LT_CPU_THUNK_SIZE;
}

static bool apply(const lt_object *object, const lt_cpu_patch *patch) {
  if (!lt_object_holds(object, patch->address, patch->size, PF_W))
    return lt_pages_patch(patch->address, patch->bytes, patch->size,
                          lt_object_holds(object, patch->address, 1, PF_X) ? PROT_READ | PROT_EXEC
                                                                           : PROT_READ);
  lt_status status = lt_object_unprotect(object);
  if (!status) memcpy((void *)patch->address, patch->bytes, patch->size);
  lt_object_protect(object);
  lt_status_free(status);
  return !status;
}

static detour *detour_at(uintptr_t address) {
  detour *found = lt_btree_find(&detours, address).value;
  if (found || detour_count == MOST_DETOURS) return found;
  found = calloc(1, sizeof *found);
  if (found && lt_btree_put(&detours, address, found)) {
    found->thunk.number = detour_count++;
    return found;
  }
  free(found);
  return NULL;
}

// To the end of its segment; empty if it is no code.
static lt_bytes code_from(uintptr_t address) {
  lt_object object;
  const ElfW(Phdr) *text =
      lt_object_containing(address, &object) ? lt_object_segment(&object, address, 1, PF_X) : NULL;
  return (lt_bytes){(const unsigned char *)address,
                    text ? object.bias + text->p_vaddr + text->p_memsz - address : 0};
}

static const char *build(detour *made, const lt_object *object, uintptr_t address, bool is_slot) {
  lt_cpu_thunk *thunk = &made->thunk;
  unsigned char code[LT_CPU_THUNK_SIZE] = {0};
  lt_cpu_patch patch = {.address = address, .size = sizeof thunk->address}, relay = {0};
  if (!thunk->address) thunk->address = take_room_near(address);
  if (!thunk->address) return "no address near it is free";
  if (is_slot) {
    lt_cpu_thunk_for_slot(*thunk, *(const uintptr_t *)address, code);
    memcpy(patch.bytes, &thunk->address, sizeof thunk->address);
  } else {
    const char *problem =
        lt_cpu_thunk_for_function(*thunk, code_from(address), code, &patch, &relay);
    if (problem) return problem;
  }
  if (!lt_pages_patch(thunk->address, code, sizeof code, PROT_READ | PROT_EXEC) ||
      (relay.size && !apply(object, &relay)) || !apply(object, &patch))
    return "the system does not let code be changed";
  made->patch = patch;
  return NULL;
}

static void prepare(const lt_object *object, uintptr_t address, bool is_slot) {
  detour *found = detour_at(address);
  if (!found) has_lost_one = true;
  else if (!found->patch.size ||
           memcmp((const void *)found->patch.address, found->patch.bytes, found->patch.size) != 0)
    found->problem = build(found, object, address, is_slot);
}

void lt_cpu_detours_prepare(lt_range host) {
  lt_object object;
  if (!lt_object_containing(host.address, &object) ||
      !lt_object_holds(&object, host.address, host.size, host.size == 1 ? PF_X : PF_R))
    return;
  int error = errno;
  lt_mutex_lock(&lock);
  if (host.size == 1) prepare(&object, host.address, false);
  // A table also has offsets, and the address of the class's description.
  for (size_t at = 0; at + sizeof(uintptr_t) <= host.size; at += sizeof(uintptr_t))
    if (code_from(*(const uintptr_t *)(host.address + at)).size)
      prepare(&object, host.address + at, true);
  lt_mutex_unlock(&lock);
  errno = error;
}

static lt_status explain(const char *problem, uintptr_t host) {
  lt_object object = {.path = ""};
  lt_object_containing(host, &object);
  return lt_fail("kernels cannot be kept out of the host's function at %#zx in %s: %s",
                 (size_t)(host - object.bias), *object.path ? object.path : program_invocation_name,
                 problem);
}

static lt_status lead(lt_cpu_device *device, uintptr_t host, uintptr_t target) {
  const detour *found = lt_btree_find(&detours, host).value;
  if (!found) return LT_OK;
  if (found->problem)
    return !target || lt_cpu_code_is_alike(code_from(host), code_from(target))
               ? LT_OK
               : explain(found->problem, host);
  if (!device->detour_targets) device->detour_targets = lt_pages_map(MOST_DETOURS * sizeof target);
  if (!device->detour_targets) return lt_out_of_memory();
  device->detour_targets[found->thunk.number] = target;
  return LT_OK;
}

lt_status lt_cpu_detours_lead(lt_cpu_device *device, lt_counterpart pair) {
  if (has_lost_one && pair.device)
    return lt_fail("out of memory, or more than %d indirect and virtual functions", MOST_DETOURS);
  lt_mutex_lock(&lock);
  lt_status status = pair.size == 1 ? lead(device, pair.host, pair.device) : LT_OK;
  for (size_t at = 0; !status && at + sizeof(uintptr_t) <= pair.size; at += sizeof(uintptr_t))
    status = lead(device, pair.host + at, pair.device ? *(const uintptr_t *)(pair.device + at) : 0);
  lt_mutex_unlock(&lock);
  return status;
}

void lt_cpu_detours_unlock(void) { lock = (lt_mutex){0}; }
