// What a kind of device provides. This interface is private and may change in any release.
//
// A device address is a number that the host never dereferences, and all work arrives in batches,
// so a device may be asynchronous or live in another process. Every operation may be called from
// any thread, with none of the runtime's locks held unless it says otherwise. One that fails
// returns a message for the caller to free, and leaves its results unset. None keeps a pointer to
// its arguments unless it says so.
#ifndef LIGHTER_BACKEND_BACKEND_H
#define LIGHTER_BACKEND_BACKEND_H

#include "base/batch.h"
#include "image/image.h"
#include "image/requirements.h"

#include <stdatomic.h>

// What is known of a device before it is opened.
typedef struct {
  char uid[48]; // the same in every run on one machine
  lt_target target;
  uint64_t meets; // LT_REQUIRES_ bits
  bool is_apu;    // a GPU whose memory is the host's
} lt_device_traits;

// For people, and only gathered when they ask.
typedef struct {
  char name[96];
  uint64_t memory_bytes;
  int compute_units;
  int rank;      // of the MPI worker that has it; 0 for a device of this process
  char host[64]; // that worker's
} lt_device_info;

enum { LT_MOST_DEVICES = 1024, LT_MOST_BACKENDS = 8 };

// How the program numbers a device, which its kernels can ask.
typedef struct {
  int number;
  const atomic_int *device_count; // a later library may bring more devices
} lt_device_place;

// Host code that kernels may come across, and its counterpart: a function, or a table of virtual
// functions.
typedef struct {
  uintptr_t host, device;
  size_t size;
} lt_counterpart;

// What the host's table of entries says of an image as a whole. It outlasts the image's stop.
typedef struct {
  LT_VECTOR(void *) constructors, destructors; // kernels with no parameters, up to clang 17
  LT_VECTOR(lt_counterpart) counterparts;
} lt_image_extras;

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
  void *own; // the back end's
} lt_foreign_handles;

// What a kernel is started with.
typedef struct {
  uint32_t teams[3], threads[3];
  const char *mode; // by LLVM's name for it
} lt_launch_shape;

// Each back end has its own structure behind these.
typedef struct lt_backend_device lt_backend_device;
typedef struct lt_backend_image lt_backend_image;
typedef struct lt_backend_queue lt_backend_queue;

typedef struct lt_backend {
  const char *kind;
  uint16_t machine;     // of its images, or EM_NONE for any; without one, no devices are looked for
  bool has_host_memory; // other back ends may copy to and from its addresses as the host's
  bool has_high_latency; // each copy, wait and allocation takes microseconds, so merging them pays
  bool wants_exact_blocks; // each is allocated by itself, with no rounding, and released at once

  // Set only in an entry of lt_backends that stands for a module's table, and that has nothing else
  // but `kind`, `machine`, `driver_files`, `after_fork` and `before_end`. Takes the loader's lock;
  // threads may race.
  lt_status (*load)(const struct lt_backend **whole);
  const char *const *driver_files; // optional: the names of a GPU's driver, ending with null

  // Optional, and only with EM_NONE: comes before any count, if the settings offer this kind.
  // Threads may race.
  lt_status (*prepare)(void);
  int (*count_devices)(void); // threads may race to ask
  lt_device_traits (*traits)(int index);
  void (*describe)(int index, lt_device_info *info);

  // Optional: host code that kernels may come across has been registered, and has not run yet.
  // It is given as in lt_counterpart. Comes whether or not a device will be opened.
  void (*expect_host_code)(lt_range code);

  // Under the registry's lock. A device stays open to the end of the process.
  lt_status (*open)(int index, lt_device_place place, lt_backend_device **device);

  // Optional. Called once for an image, however many devices load it, under the registry's lock.
  // `*facts` is one block from malloc, with no pointer into the image.
  lt_status (*check_image)(const lt_image *image, void **facts);
  // Runs none of the image's code, so threads may race to load one and the losers unload theirs.
  // `copy` is for the back end to change, and is freed after the call.
  lt_status (*load_image)(lt_backend_device *device, const lt_image *copy, const void *facts,
                          lt_backend_image **image);
  // Symbols are asked for in the order of the host's entries. A missing one is no failure, and
  // leaves the result as it is.
  lt_status (*find_global)(lt_backend_image *image, const char *name, size_t size,
                           uintptr_t *address);
  lt_status (*find_kernel)(lt_backend_image *image, const char *name, void **kernel);
  // What was added to the addresses in the file. Only for a CPU's image.
  uintptr_t (*image_bias)(const lt_backend_image *image);
  lt_status (*start_image)(lt_backend_image *image, const lt_image_extras *extras); // constructors
  void (*stop_image)(lt_backend_image *image); // its destructors, after a start
  void (*unload_image)(lt_backend_image *image);

  // Sets `memory->address`. False if there is no room.
  bool (*allocate)(lt_backend_device *device, lt_memory *memory);
  void (*release)(lt_backend_device *device, lt_memory memory);
  // Optional: the pool keeps this memory, but its contents are not needed.
  void (*set_aside)(lt_backend_device *device, lt_memory memory);

  // Starts the operations, in order. `*queue` is null. A back end that returns before they are
  // complete sets it, even on failure, and the caller then owes one `finish`. Until that, the batch
  // and the host memory that it names stay as they are; the launch and its arrays need not. This
  // may wait for copies, but if it has `test` and the launch `is_polled`, not for the kernel.
  // If the batch `is_polled`, it waits only for copies that the host has to make or feed.
  lt_status (*submit)(lt_backend_device *device, const lt_batch *batch, lt_backend_queue **queue);
  // Optional, and only with `test`: the same, but the device starts the batch once those of the
  // `leaders` are complete, with no help from the host. Each is a queue of this device whose
  // `submit` has succeeded. Another thread may `test` them during this call, and `finish` them
  // after it.
  lt_status (*submit_after)(lt_backend_device *device, const lt_batch *batch,
                            lt_backend_queue *const *leaders, size_t leader_count,
                            lt_backend_queue **queue);
  // Optional: whether `finish` would return without waiting for the device, as it does after a
  // failure. Calls the batch's `notify` if that is due. Any thread may go on with a queue, but only
  // one at a time.
  bool (*test)(lt_backend_device *device, lt_backend_queue *queue);
  // Waits for the batch, reports its failure, and ends the queue. Null if `submit` never sets one.
  lt_status (*finish)(lt_backend_device *device, lt_backend_queue *queue);

  // Optional: what a launch will get. Without it, a kernel is entered once and forks by itself.
  lt_status (*launch_shape)(const lt_launch *launch, lt_launch_shape *shape);

  // Optional: the most memory that a team can have to itself on the chip, in bytes.
  size_t (*team_memory_limit)(lt_backend_device *device);

  // Optional: makes the program's own memory quicker to copy. Calls nest; a size of 0 undoes one.
  lt_status (*pin)(lt_backend_device *device, lt_range host);

  lt_status (*foreign_handles)(lt_backend_device *device, lt_foreign_handles *handles);
  // Optional: waits for what the program has put in the handles' queue, and may end that queue.
  lt_status (*foreign_wait)(const lt_foreign_handles *handles, bool ends);

  // Optional: at exit, the driver's own handlers come next, and it will not say so itself. No work
  // is in progress.
  void (*before_driver_ends)(void);
  // With a driver: fails, and says why, if that has shut down.
  lt_status (*check_driver)(lt_backend_device *device);

  // Optional: in the child of a fork, with the runtime's locks held.
  void (*after_fork)(void);
  // Optional: the process is about to end, by exit or after an error that has been reported.
  void (*before_end)(bool has_failed);
} lt_backend;

// Ends what `submit` has left, given what that returned. The first failure is the cause.
static inline LT_MUST_USE lt_status lt_backend_wait(const lt_backend *backend,
                                                    lt_backend_device *device,
                                                    lt_backend_queue *queue, lt_status submitted) {
  if (!queue) return submitted;
  lt_status finished = backend->finish(device, queue);
  if (!submitted) return finished;
  lt_status_free(finished);
  return submitted;
}

// Runs the batch and waits for it.
static inline LT_MUST_USE lt_status lt_backend_run(const lt_backend *backend,
                                                   lt_backend_device *device,
                                                   const lt_batch *batch) {
  lt_backend_queue *queue = NULL;
  lt_status submitted = backend->submit(device, batch, &queue);
  return lt_backend_wait(backend, device, queue, submitted);
}

// In the order in which their devices are numbered; ends with null.
extern const lt_backend *const lt_backends[];

// The whole table for an entry of that list. It lasts as long as the process.
static inline LT_MUST_USE lt_status lt_backend_load(const lt_backend *listed,
                                                    const lt_backend **whole) {
  if (listed->load) return listed->load(whole);
  *whole = listed;
  return LT_OK;
}

static inline void lt_backends_end(bool has_failed) {
  for (const lt_backend *const *backend = lt_backends; *backend; backend++)
    if ((*backend)->before_end) (*backend)->before_end(has_failed);
}

#endif
