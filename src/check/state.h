// What the checker knows. All of it is guarded by one lock, which is not held while a kernel runs.
#ifndef LIGHTER_CHECK_STATE_H
#define LIGHTER_CHECK_STATE_H

#include "backend/remote/device.h"
#include "backend/remote/shared_memory.h"
#include "map/plan.h"

#define LT_PAGE ((size_t)LT_WORKER_PAGE)

typedef enum {
  LT_BLOCK_MAPPED,
  LT_BLOCK_PRIVATE,
  LT_BLOCK_ALLOCATED,
  LT_BLOCK_GLOBAL,
} lt_block_kind;

// A construct, or else the program's call of a routine. Strings here and below are interned.
typedef struct {
  const char *site;
  uintptr_t caller;
  const struct lt_checked_device *device; // if `caller` is the start of a kernel there
} lt_origin;

typedef struct lt_check_block {
  uintptr_t begin, end;
  uintptr_t host; // the original of `begin`; 0 if there is none
  lt_range slot;  // with its gaps or canaries
  const char *name;
  lt_origin origin, ending;
  struct lt_shadow *shadow;    // null unless it has pages of its own, or is a global
  struct lt_check_block *next; // once freed
  struct lt_host_mark *mark;   // on its original, once a kernel has written it
  uint8_t kind;
  pid_t mapper; // the thread that mapped it, or that made the task which did
  bool is_lent_to_mpi, has_atomics;
  bool comes_back;   // all of it, so it will not stay sparse
  bool is_explained; // a finding has said that the host lacks its values
  bool is_freed, is_named_for_part, is_of_heap;
  bool is_descriptor; // flang maps copies of those, from stack frames that the host uses again
  bool is_passing;    // it lasts for one target construct, so the host cannot change it
} lt_check_block;

typedef struct lt_check_image {
  const lt_remote_image *remote;
  lt_wire_image place;
  uint64_t id;
  bool is_in_journal;
  struct lt_variables *variables; // null unless it has arrays
  struct lt_check_image *next;
  size_t size;
  unsigned char bytes[];
} lt_check_image;

typedef struct {
  const char *name;
  uint64_t launches;
  uint64_t written_items; // a bit for each of the first items that it wrote when last watched
} lt_check_kernel;

typedef struct lt_checked_device {
  const lt_backend *inner; // of `remote`
  lt_remote_device *remote;
  lt_shared_memory *memory;
  struct lt_checked_device *next;
  pid_t opener;
  bool is_inherited; // from the parent of a fork, and so of no use
  bool is_lost, has_reported_crash;
  lt_origin last_construct; // that launched a kernel

  lt_btree blocks; // by the end of the slot
  struct lt_placement *placement;
  LT_VECTOR(lt_check_block *) globals;
  lt_check_image *images;
  lt_btree kernels; // the back end's kernel -> lt_check_kernel
  lt_btree lent;    // the host's page -> a copy from when it was lent
  size_t lent_count;

  uint64_t launches;     // the latest launch's serial number
  uint64_t epoch;        // counts the times that all pages were closed
  uint64_t last_unseen;  // the latest launch that may have used pages without a fault
  uint64_t last_fetched; // the latest launch that the host has had a result of
  int running;
  int64_t credit; // how many more faults the checks may cost
  bool is_saving;
  uint64_t credited_at_us;
  uint64_t fault_ns, last_fault_at_ns; // the former is a running mean
  size_t open_ranges, open_host_ranges;
  bool must_close_all;
  LT_VECTOR(lt_range) must_close;
  LT_VECTOR(lt_check_block *) lent_to_mpi;
} lt_checked_device;

// How much of a launch is seen.
typedef enum {
  LT_LOOK_BLIND,   // pages stay as they are, and only guards and new blocks fault
  LT_LOOK_WATCHED, // the first read and the first write of each part of a block
  LT_LOOK_CLOSE,   // also single accesses, where a page holds more than plain data
} lt_look;

typedef struct {
  lt_checked_device *device;
  const lt_plan *plan;
  lt_origin construct;
  lt_check_kernel *kernel;
  uint64_t serial;
  lt_look look;
  unsigned steps, stray_steps, global_steps;
  LT_VECTOR(uintptr_t) touched; // an address in each block that faulted
  LT_VECTOR(lt_range) closed_globals;
  struct lt_variables *variables; // if they are closed for this launch
  lt_btree stepped;               // what overruns.c knows of its accesses to those
  lt_btree reported;              // what this launch has been counted for
} lt_check_launch;

extern lt_mutex lt_check_mutex;
extern LT_THREAD_LOCAL bool lt_check_is_locked; // by this thread, which a signal may interrupt

static inline void lt_check_lock(void) {
  lt_check_is_locked = true;
  lt_mutex_lock(&lt_check_mutex);
}

static inline void lt_check_unlock(void) {
  lt_mutex_unlock(&lt_check_mutex);
  lt_check_is_locked = false;
}

extern lt_checked_device *_Atomic lt_checked_devices;

// What this thread is doing, if anything.
extern LT_THREAD_LOCAL const lt_plan *lt_check_plan;
extern LT_THREAD_LOCAL lt_origin lt_check_construct;
extern LT_THREAD_LOCAL const void *lt_check_caller; // of a routine
extern LT_THREAD_LOCAL lt_check_launch *lt_check_launching;

static inline uintptr_t lt_page_of(uintptr_t address) { return address - address % LT_PAGE; }

static inline lt_range lt_pages_around(uintptr_t begin, uintptr_t end) {
  return (lt_range){lt_page_of(begin), lt_round_up(end, LT_PAGE) - lt_page_of(begin)};
}

// For memory that is not a global's.
static inline unsigned char *lt_check_window(const lt_checked_device *device, uintptr_t address) {
  return (unsigned char *)(address + device->memory->own.window);
}

// The block whose slot holds the address, or null.
static inline lt_check_block *lt_check_block_at(const lt_checked_device *device,
                                                uintptr_t address) {
  lt_check_block *block = lt_btree_above(&device->blocks, address).value;
  return block && block->slot.address <= address ? block : NULL;
}

static inline lt_check_image *lt_check_image_at(const lt_checked_device *device,
                                                uintptr_t address) {
  lt_check_image *image = device->images;
  while (image && (address < image->place.begin || address >= image->place.end))
    image = image->next;
  return image;
}

// Needs no lock. Null if the address is no device's.
static inline lt_checked_device *lt_check_device_of(uintptr_t address) {
  lt_checked_device *device = lt_checked_devices;
  while (device && !lt_range_holds(device->memory->all, address, 1)) device = device->next;
  return device;
}

#endif
