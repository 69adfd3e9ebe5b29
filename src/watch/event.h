// What watchers are shown: constructs and routine calls, and the operations within them.
#ifndef LIGHTER_WATCH_EVENT_H
#define LIGHTER_WATCH_EVENT_H

#include "backend/backend.h"
#include "backend/copy.h"
#include "base/source.h"
#include "map/plan.h"

// Lasts as long as the process.
typedef struct {
  int number;
  int index; // for the back end's `describe`
  const lt_backend *backend;
  lt_backend_device *handle;
  const lt_device_traits *traits;
  const atomic_int *device_count; // which is the host's number too
  lt_table *table;
  struct lt_device_record *_Atomic record; // the observers'
  lt_label (*name_global)(uintptr_t host); // a declare target symbol; empty if there is none
} lt_watched_device;

// A construct, or the call of a routine. A deferred construct may end on another thread.
typedef struct {
  lt_watched_device *device;       // of a copy between two, the receiver
  const lt_watched_device *source; // of that copy
  const void *caller;              // a return address in the program; null if unknown
  bool is_deferred;

  // All null or empty for a routine.
  const lt_plan *plan;
  lt_item_list given;      // readable until it gives its thread back
  const lt_launch *launch; // of a target construct, until its kernel has begun
  const char *kernel_name;

  // The rest starts zeroed. Times are on CLOCK_MONOTONIC.
  unsigned watchers; // lt_watchers as of its start, or of when the caller chose its way
  uint64_t start_ns, end_ns;
  uint64_t parked_ns;           // when it gave its thread back, if it has
  uint64_t queued_ns;           // how long it waited on the device for other constructs
  uint64_t batch_ns, kernel_ns; // the start of the batch in flight, and its kernel's own time
  lt_copy_hashes copy_hashes;   // that a watcher asks of the next batch, and frees
  uint64_t for_ompt[4];
  struct lt_info_lookups *for_info;
  struct lt_activity_notes {
    uint32_t subject;
    int thread;
    uint64_t serial;
    LT_VECTOR(uint64_t) hashes;
    size_t hashes_used;
  } for_profile;
} lt_activity;

typedef enum {
  LT_OPERATION_ALLOCATE,
  LT_OPERATION_FREE,
  LT_OPERATION_COPY_IN,
  LT_OPERATION_COPY_OUT,
  LT_OPERATION_COPY_ACROSS,
  LT_OPERATION_ATTACH, // a pointer is written on the device; `host` is where its value lies
  LT_OPERATION_FILL,
  LT_OPERATION_LAUNCH,
  LT_OPERATION_ASSOCIATE,
  LT_OPERATION_DISASSOCIATE,
} lt_operation_kind;

typedef struct {
  lt_operation_kind kind;
  bool has_failed;     // at its end
  bool is_private;     // its storage is for one launch
  uint8_t byte;        // for FILL
  uintptr_t host;      // 0 if there is no original; for COPY_ACROSS, the address on the source
  uintptr_t device;    // of an allocation, only at its end
  uintptr_t block;     // names an allocation for its free
  size_t size;         // of each row
  lt_rows rows;        // the count is at least 1
  size_t alignment;    // for ALLOCATE in a construct; with exact blocks, a watcher may lower it
  const lt_item *item; // that it serves; null for a routine, a launch or a free
  const char *name;    // as in lt_item; null if unknown

  // Operations that went to the device together share what their kernel leaves of the batch's time,
  // by their sizes.
  uint64_t start_ns, end_ns;
  struct lt_block_record *record; // for ALLOCATE at its end; null if unknown
  uint64_t for_ompt[2];           // start zeroed
  uint64_t of_block[4];           // for FREE: what the profile had noted in the record
} lt_operation;

// A library's image on a device.
typedef struct {
  uint64_t id;      // never used twice
  const char *file; // of the executable or library; empty for the executable
  lt_bytes bytes;   // in the host's memory; readable only while it is being loaded
} lt_watched_image;

// For the position that a Fortran construct lacks. Null if there is none.
static inline const char *lt_activity_first_name(const lt_activity *activity) {
  const lt_item_list *given = &activity->given;
  return given->count ? given->read(given->list, 0).name : NULL;
}

static inline size_t lt_operation_bytes(const lt_operation *operation) {
  return operation->size * operation->rows.count;
}

#endif
