// What observers are shown: constructs and routine calls, and the operations within them.
#ifndef LIGHTER_OBSERVE_EVENT_H
#define LIGHTER_OBSERVE_EVENT_H

#include "backend/backend.h"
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
  struct lt_device_record *_Atomic record; // the module's
  lt_label (*name_global)(uintptr_t host); // a declare target symbol; empty if there is none
} lt_observed_device;

// The compiler's own arrays.
typedef struct {
  size_t count;
  void *const *bases, *const *begins;
  const int64_t *sizes, *types;
  const char *const *names; // null without -g
} lt_given_items;

// A construct, or the call of a routine, from its start to its end on one thread.
typedef struct {
  lt_observed_device *device; // of a copy between two, the receiver
  const void *caller;         // a return address in the program; null if unknown
  bool is_deferred;

  // All null or empty for a routine.
  const lt_plan *plan;
  lt_given_items given;
  const lt_launch *launch; // for a target construct
  const char *kernel_name;

  uint64_t start_ns, end_ns;            // on CLOCK_MONOTONIC, set by the module
  uint64_t for_ompt[8], for_profile[2]; // start zeroed
  struct lt_info_lookups *for_info;     // starts null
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
  bool has_failed;  // at its end
  bool is_private;  // its storage is for one launch
  uint8_t byte;     // for FILL
  uintptr_t host;   // 0 if there is no original; for COPY_ACROSS, the address on the source
  uintptr_t device; // of an allocation, only at its end
  uintptr_t block;  // names an allocation for its free
  size_t size;      // of each row
  lt_rows rows;     // the count is at least 1
  const lt_observed_device *source; // for COPY_ACROSS
  const char *name;                 // as in lt_item; null if unknown
  const lt_item *item;              // that it serves; null for a routine or a free, or if unknown

  // Set by the module. Copies that went to the device together share their time by their sizes.
  uint64_t start_ns, end_ns;
  struct lt_block_record *record; // for ALLOCATE at its end, and for FREE; null if unknown
  uint64_t for_ompt[4];           // start zeroed
} lt_operation;

// A library's image on a device.
typedef struct {
  uint64_t id;      // never used twice
  const char *file; // of the executable or library; empty for the executable
  lt_bytes bytes;   // in the host's memory; readable only while it is being loaded
} lt_observed_image;

static inline size_t lt_operation_bytes(const lt_operation *operation) {
  return operation->size * operation->rows.count;
}

#endif
