// What a kind of device provides. This interface is private and may change in any release.
//
// A device address is a number that the host never dereferences, and all work arrives in batches,
// so a device may be asynchronous or live in another process. Every operation may be called from
// any thread, with none of the runtime's locks held unless it says otherwise.
#ifndef LIGHTER_BACKEND_BACKEND_H
#define LIGHTER_BACKEND_BACKEND_H

#include "base/batch.h"
#include "image/image.h"

// What is known of a device before it is opened.
typedef struct {
  char uid[48]; // the same in every run on one machine
  lt_target target;
  bool reaches_host_memory;
} lt_device_traits;

// For people, and only gathered when they ask.
typedef struct {
  char name[96];
  uint64_t memory_bytes;
  int compute_units;
} lt_device_info;

// How the program numbers a device, which its kernels can ask.
typedef struct {
  int number, device_count;
} lt_device_place;

typedef enum { LT_MEMORY_DEVICE, LT_MEMORY_PINNED_HOST, LT_MEMORY_MANAGED } lt_memory_kind;

typedef struct {
  uintptr_t address;
  size_t size;
  size_t alignment; // a power of two, from 16 bytes to 64 KiB
  lt_memory_kind kind;
} lt_memory;

// Where an interop object's properties come from. Handles that do not exist are null.
typedef struct {
  int runtime_id, vendor_id; // from OpenMP's additional definitions; no foreign runtime is 0
  const char *runtime_name, *vendor_name;
  void *platform, *device, *context, *queue;
} lt_foreign_handles;

// Each back end has its own structure behind these.
typedef struct lt_backend_device lt_backend_device;
typedef struct lt_backend_image lt_backend_image;
typedef struct lt_backend_queue lt_backend_queue;

typedef struct {
  const char *kind;

  int (*count_devices)(void); // quick where the kind is absent
  lt_device_traits (*traits)(int index);
  void (*describe)(int index, lt_device_info *info);

  // Under the registry's lock. A device stays open to the end of the process.
  lt_status (*open)(int index, lt_device_place place, lt_backend_device **device);

  // Runs none of the image's code, so threads may race to load one and the losers unload theirs.
  // `copy` is for the back end to change, and is freed after the call.
  lt_status (*load_image)(lt_backend_device *device, const lt_image *copy,
                          lt_backend_image **image);
  bool (*find_global)(lt_backend_image *image, const char *name, size_t size, uintptr_t *address);
  // A missing kernel is no failure, and leaves `*kernel` as it is.
  lt_status (*find_kernel)(lt_backend_image *image, const char *name, void **kernel);
  lt_status (*start_image)(lt_backend_image *image); // its constructors
  void (*stop_image)(lt_backend_image *image);       // its destructors, after a start
  void (*unload_image)(lt_backend_image *image);

  // Sets `memory->address`. False if there is no room.
  bool (*allocate)(lt_backend_device *device, lt_memory *memory);
  void (*release)(lt_backend_device *device, lt_memory memory);
  // Optional: the pool keeps this memory, but its contents are not needed.
  void (*set_aside)(lt_backend_device *device, lt_memory memory);

  // Starts the operations, in order. A back end that returns before they are complete sets
  // `*queue`; work submitted with that queue follows them, and `finish` waits for it all and ends
  // the queue. The batch stays unchanged until then.
  lt_status (*submit)(lt_backend_device *device, const lt_batch *batch, lt_backend_queue **queue);
  lt_status (*finish)(lt_backend_device *device, lt_backend_queue *queue); // null if never needed

  void (*foreign_handles)(lt_backend_device *device, lt_foreign_handles *handles);

  // Optional: in the child of a fork, with the runtime's locks held.
  void (*after_fork)(void);
} lt_backend;

// In the order in which their devices are numbered; ends with null.
extern const lt_backend *const lt_backends[];

#endif
