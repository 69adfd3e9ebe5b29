// How the device runtime inside a GPU's image wants to be started, and to have its kernels
// launched. Each image has one such table. It knows no driver, and reaches the device only through
// the services that the back end hands it.
//
// Any thread may call, once it has entered the device, and holds no lock unless an operation says
// so. None keeps a pointer to its arguments but for the image and the kernel. A failure is a
// message for the caller to free, and leaves the results undefined.
#ifndef LIGHTER_KERNEL_ABI_H
#define LIGHTER_KERNEL_ABI_H

#include "backend/backend.h"

typedef struct {
  uint32_t warp_size, resident_warps; // the second for the whole device
  uint32_t usual_threads, usual_teams;
  uint32_t most_threads;                 // of a team
  uint32_t most_block[3], most_teams[3]; // in each dimension
  uint32_t most_grid[3];                 // teams times threads, likewise; 0 if there is no limit
  uint32_t most_team_memory;             // static and dynamic together
  uint64_t clock_rate;                   // ticks per second
} lt_gpu_limits;

typedef struct {
  uint32_t teams[3], threads[3]; // none is 0
  uint32_t team_memory;          // the dynamic part
} lt_gpu_grid;

// Never changes once the device is open.
typedef struct {
  lt_gpu_limits limits;
  lt_device_place place;
  uint32_t teams, teams_thread_limit; // ICVs; 0 if unset
  uint32_t least_loop_threads;        // for a short loop; 0 if unset
  bool spreads_long_loops;            // over more than the usual number of teams
} lt_kernel_device;

typedef struct {
  bool is_known;
  uint32_t count;
} lt_kernel_parameters;

// The back end's own image and kernel start with these two, and it fills in all that is not the
// table's.
typedef struct {
  const struct lt_kernel_services *services;
  const lt_kernel_device *device;
  uint32_t warp_size; // an AMD image may be built for another than the device's own
  void *state;        // the table's, from `open` to `close`
} lt_kernel_image;

typedef struct {
  lt_kernel_image *image;
  const char *name;
  uint32_t most_threads, warp_size, static_team_memory; // as the driver tells, or 0
  lt_kernel_parameters parameters;
  bool takes_turns; // the table's: no two such kernels of an image may be in flight at once
  void *state;      // the table's: one block from malloc, which the back end frees with the image
} lt_kernel;

// None takes a lock that the table's caller holds, or keeps a pointer to its arguments.
typedef struct lt_kernel_services {
  // `*global` is empty, or `*kernel` null, if the image has none of that name. Kernels are only
  // looked for during `start` and `stop`.
  lt_status (*find_global)(lt_kernel_image *image, const char *name, lt_range *global);
  lt_status (*find_kernel)(lt_kernel_image *image, const char *name, void **kernel);
  // Does one plain copy in or out, or the launch, and waits for it.
  lt_status (*run)(lt_kernel_image *image, lt_op op, const lt_launch *launch);

  // Makes `*buffer`, which may be zeroed but for its kind, hold at least `size` bytes, and loses
  // its contents. False if there is no room. The table releases it; an empty one is passed over.
  // These two enter the device themselves, so a thread of the table's own may call them. Releasing
  // may wait for all kernels.
  bool (*grow)(lt_kernel_image *image, lt_memory *buffer, size_t size);
  void (*release)(lt_kernel_image *image, lt_memory buffer);

  // Device memory that is the launch's own until its kernel has ended; 0 if there is no room.
  uintptr_t (*take_scratch)(lt_backend_queue *queue, size_t size);
  // Queues a copy into that, ahead of the kernel.
  lt_status (*write_scratch)(lt_backend_queue *queue, uintptr_t to, const void *from, size_t size);
} lt_kernel_services;

typedef struct {
  // Once for a file, however many devices load it, and before any is entered. Gives one block from
  // malloc with no pointer into the file, or null when out of memory.
  void *(*survey)(const lt_image *file);

  // For an image that has just been loaded; it runs none of its code. `facts` may go after the
  // call. `close` follows only a success, and may find the device beyond use.
  lt_status (*open)(lt_kernel_image *image, const lt_image *file, const void *facts);
  void (*close)(lt_kernel_image *image);

  // Tells the device runtime what it must know and runs the constructors; then the destructors.
  // One thread at a time for an image, and `extras` lasts from the one to the other.
  lt_status (*start)(lt_kernel_image *image, const lt_image_extras *extras);
  lt_status (*stop)(lt_kernel_image *image);

  // Before a kernel's first use, and again only after a failure. The caller holds a lock of the
  // image's, so this must not launch.
  lt_status (*prepare)(lt_kernel *kernel);

  // Threads may do these two at once for one kernel. The second changes nothing but the request's
  // parameters and the queue's scratch memory, and `*parameters` points into the former.
  lt_status (*shape)(const lt_kernel *kernel, const lt_launch *request, lt_launch_shape *shape);
  lt_status (*arrange)(const lt_kernel *kernel, const lt_launch *request, lt_backend_queue *queue,
                       lt_gpu_grid *grid, lt_bytes *parameters);

  // Around each launch and the wait for it, whatever becomes of those. The two may come on
  // different threads, and launches may overlap. After the second, all that the kernel has asked of
  // the host has been done.
  void (*begin_launch)(lt_kernel_image *image);
  void (*end_launch)(lt_kernel_image *image);
} lt_kernel_abi;

// For what clang and flang build.
extern const lt_kernel_abi lt_llvm_abi;

#endif
