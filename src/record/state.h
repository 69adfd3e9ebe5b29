// What the recorder knows of a device, and how its files call each other.
#ifndef LIGHTER_RECORD_STATE_H
#define LIGHTER_RECORD_STATE_H

#include "record/folder.h"
#include "record/format.h"
#include "record/recorder.h"
#include "record/turn.h"
#include "watch/watch.h"

typedef struct lt_tracked_image lt_tracked_image;

// Memory that a kernel may reach: a block, a GPU's variable, or all of a CPU's image.
typedef struct {
  lt_range range;
  lt_region_kind kind;
  uint64_t serial;
  uint64_t reached_by; // the last snapshot to take it
  uintptr_t block;     // as in lt_operation
  lt_tracked_image *image;
  bool is_private;  // to one launch
  bool is_cell;     // of a GPU: so far it has held only the address of code, which the driver sets
  const char *name; // follows it
} lt_tracked_region;

typedef struct {
  uintptr_t value, anchor;
} lt_tracked_pointer;

typedef struct lt_tracked_device {
  struct lt_tracked_device *earlier;
  const lt_backend *inner;
  lt_backend_device *handle;
  int index;
  lt_device_place place;
  lt_turn turn;

  // Over the rest. It is held while data is saved, and never across a call of the loader.
  lt_mutex lock;
  lt_btree regions;  // by their ends
  lt_btree pointers; // by their slots
  uint64_t serials;
  bool is_incomplete; // memory ran out while it was being noted
} lt_tracked_device;

typedef struct {
  char *path;
  bool is_copied; // else any machine with Lighter has it
} lt_tracked_library;

struct lt_tracked_image {
  lt_tracked_device *device;
  lt_image file; // in `bytes`
  uintptr_t bias;
  uint64_t reached_by, index;    // in that snapshot
  const lt_image_extras *extras; // once it has started
  LT_VECTOR(lt_tracked_library) libraries;
  LT_VECTOR(struct lt_tracked_kernel *) kernels;
  unsigned char bytes[];
};

// All devices and images share one for each symbol. It lasts as long as the process.
typedef struct {
  _Atomic uint64_t launches;
} lt_launch_count;

typedef struct lt_tracked_kernel {
  void *handle;
  lt_tracked_image *image;
  lt_launch_count *count;
  char name[];
} lt_tracked_kernel;

// The region that holds the address, or null. Under the device's lock.
static inline lt_tracked_region *lt_tracked_region_at(const lt_tracked_device *device,
                                                      uintptr_t address) {
  lt_tracked_region *region = lt_btree_above(&device->regions, address).value;
  return region && region->range.address <= address ? region : NULL;
}

// code.c

// Lists what a CPU's image needs, and strikes the rest from its file. Takes the loader's lock.
LT_MUST_USE lt_status lt_code_find_libraries(lt_tracked_image *image);

// These put a copy in the folder, unless it is there.
LT_MUST_USE lt_status lt_code_save(const char *folder, lt_bytes bytes, lt_recorded_code *code);
LT_MUST_USE lt_status lt_code_save_file(const char *folder, const char *path,
                                        lt_recorded_code *code);

// A new file in the folder, for the caller to rename or remove.
LT_MUST_USE lt_status lt_code_start_file(const char *folder, char path[PATH_MAX], int *descriptor);

// snapshot.c

typedef struct {
  const lt_record_request *request;
  const char *folder, *position;
  const lt_tracked_kernel *kernel;
  const lt_activity *activity;
  const lt_launch *launch;
} lt_snapshot_subject;

// Runs the launch, and returns how that ended. `*outcome` says how the recording did, and `path`
// is then its file.
LT_MUST_USE lt_status lt_snapshot_run(const lt_snapshot_subject *subject, lt_status *outcome,
                                      char path[PATH_MAX]);

#endif
