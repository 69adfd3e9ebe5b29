// What a GPU's driver provides. The rest of this folder builds a back end on it, so that grids,
// environments, staging and merging are the same for every maker.
//
// Any thread may call, after `enter`, and holds no lock unless an operation says so. A stream is
// used by one thread at a time, though not always the same. A failure is a message for the caller
// to free, and leaves the results unset.
#ifndef LIGHTER_BACKEND_GPU_DRIVER_H
#define LIGHTER_BACKEND_GPU_DRIVER_H

#include "kernel/abi.h"

// Each driver has its own structure behind these.
typedef struct lt_gpu_context lt_gpu_context;
typedef struct lt_gpu_module lt_gpu_module;
typedef struct lt_gpu_function lt_gpu_function;
typedef struct lt_gpu_stream lt_gpu_stream;

typedef struct {
  lt_gpu_function *handle; // null if the module has none of that name; freed with the module
  uint32_t most_threads, warp_size, static_team_memory;
  lt_kernel_parameters parameters;
} lt_gpu_function_facts;

// One side is always this device's memory, and the host's side is always pinned. Neither crosses
// the end of an allocation.
typedef struct {
  lt_op_kind kind; // LT_OP_COPY_IN, _OUT or _ACROSS
  uintptr_t to, from;
  size_t size;            // of a row
  lt_rows rows;           // a count of 1 for a plain copy
  lt_gpu_context *source; // for LT_OP_COPY_ACROSS: this device, or another of this driver
} lt_gpu_copy;

// Points in a stream that can be waited for. Setting one again replaces it.
enum { LT_GPU_MARKS = 5, LT_GPU_ALL_WORK = -1 };

typedef struct {
  // Under the registry's lock, so it must not call dlopen. A context lasts as long as the process.
  lt_status (*open)(int index, lt_gpu_context **context, lt_gpu_limits *limits);
  lt_status (*enter)(lt_gpu_context *context); // optional: ties this thread to the device

  // The image is freed after the call.
  lt_status (*load)(lt_gpu_context *context, const lt_image *image, lt_gpu_module **module);
  void (*unload)(lt_gpu_module *module); // none of its kernels is in a stream
  // `*global` is empty if the module has none of that name.
  lt_status (*find_global)(lt_gpu_module *module, const char *name, lt_range *global);
  lt_status (*find_function)(lt_gpu_module *module, const char *name, lt_gpu_function_facts *facts);

  // Sets `memory->address`, to a multiple of 256 whatever the alignment asks. False if there is no
  // room. Pinned memory can be read and written by every device of the driver.
  bool (*allocate)(lt_gpu_context *context, lt_memory *memory);
  void (*release)(lt_gpu_context *context, lt_memory memory); // may wait for all streams

  // For the program's own host memory, under a lock that all devices share. `*pinned` is the
  // address by which copies must name it, or 0 if somebody else has pinned it already.
  lt_status (*pin)(lt_gpu_context *context, lt_range host, uintptr_t *pinned);
  void (*unpin)(lt_gpu_context *context, lt_range host);

  // Optional, for memory that the program got from the driver by itself: the allocation that holds
  // the address, if that is of the kind. Else empty.
  lt_range (*find_allocation)(lt_gpu_context *context, uintptr_t address, lt_memory_kind kind);

  // A stream lasts as long as the process. Its work runs in order, and apart from other streams'.
  lt_status (*open_stream)(lt_gpu_context *context, lt_gpu_stream **stream);
  // These only queue their work, and keep no pointer to their arguments. The memory that they name
  // stays until the stream has been waited for, which is owed after a failure too.
  lt_status (*copy)(lt_gpu_stream *stream, const lt_gpu_copy *copy);
  lt_status (*fill)(lt_gpu_stream *stream, lt_range range, unsigned char byte);
  // The parameters are a word each, and as many as the function has if that is known.
  lt_status (*launch)(lt_gpu_stream *stream, lt_gpu_function *function, const lt_gpu_grid *grid,
                      lt_bytes parameters);
  lt_status (*mark)(lt_gpu_stream *stream, int mark);
  // Later work waits, on the device, for all that is in another stream of this context. Another
  // thread may wait for or query `leader` meanwhile, but it gets no more work until `stream` has
  // been waited for.
  lt_status (*follow)(lt_gpu_stream *stream, const lt_gpu_stream *leader);
  // For a mark that has been set, or LT_GPU_ALL_WORK. A kernel's fault is reported here.
  lt_status (*wait)(lt_gpu_stream *stream, int mark);
  // The same without waiting. Once all work is done, the stream is as after `wait`.
  lt_status (*query)(lt_gpu_stream *stream, int mark, bool *is_done);

  // The handles last as long as the stream. What the program puts in it counts as its work.
  void (*foreign_handles)(lt_gpu_context *context, lt_gpu_stream *stream,
                          lt_foreign_handles *handles);
} lt_gpu_driver;

// What `enter` and the others fail with once the driver has shut down.
LT_FAILURE lt_status lt_gpu_driver_has_ended(void);

#endif
