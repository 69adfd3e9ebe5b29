// A stand-in for libcuda.so.1. Where NVIDIA's documentation leaves the driver a choice, it takes
// the one that is hardest on the caller.
#ifndef LIGHTER_TESTS_DRIVERS_CUDA_DRIVER_H
#define LIGHTER_TESTS_DRIVERS_CUDA_DRIVER_H

#include "api.h"
#include "core/module.h"

#define API CORE_EXPORT CUresult

#define REQUIRE(condition, code, ...)                                                              \
  do {                                                                                             \
    if (!(condition)) {                                                                            \
      core_reject(__VA_ARGS__);                                                                    \
      return CUDA_ERROR_##code;                                                                    \
    }                                                                                              \
  } while (0)

#define TRY(call)                                                                                  \
  do {                                                                                             \
    CUresult result = (call);                                                                      \
    if (result != CUDA_SUCCESS) return result;                                                     \
  } while (0)

// The start of a call that needs cuInit, and of one that needs a current context too.
#define DRIVER_CALL()                                                                              \
  CORE_CALL(CUDA_ERROR_UNKNOWN);                                                                   \
  TRY(check_initialised())
#define CONTEXT_CALL(failure)                                                                      \
  CORE_CALL(CUDA_ERROR_##failure);                                                                 \
  TRY(check_context())
#define STREAM_CALL(stream)                                                                        \
  CORE_CALL(CUDA_ERROR_UNKNOWN);                                                                   \
  infer_context(stream);                                                                           \
  TRY(check_context())

enum { WARP = 32, MOST_THREADS = 1024, USUAL_SHARED_BYTES = 48 << 10, MOST_PITCH = 0x7fffffff };

// A device together with its primary context, which is the only kind here.
struct CUctx_st {
  core_device device;
  int index; // in the machine, whatever is visible
  int sm, processors;
  bool has_peers, reaches_host_memory;
  bool infers_contexts; // from a stream or an address, which no document promises
  bool packs_blocks, is_slow, is_mig;
  int references;
  CUresult fault; // once a kernel has faulted, every call gives this
  size_t limits[3];
  bool has_used_heap;
  CUstream null_stream;
};

extern _Thread_local CUcontext current;

CUresult check_initialised(void);
CUresult check_context(void);
CUresult find_device(CUdevice ordinal, CUcontext *context);
bool is_context(CUcontext context);
int device_attribute(CUcontext context, CUdevice_attribute attribute); // -1 if unknown

// Where the allocation that holds the address starts and ends, which may be part of a block.
void find_bounds(const core_block *block, uintptr_t address, uintptr_t *start, uintptr_t *end);

// Handles outlive their end, so that a later use is recognised. `kind` is a literal.
void *handle_create(const char *kind, size_t size);
bool handle_is_live(const void *handle, const char *kind);
void handle_destroy(void *handle);
// For a destroyed one that nothing refers to. It is freed after many more, or a soak would grow.
void handle_retire(void *handle);

struct CUmod_st {
  CUcontext context;
  core_module *loaded;
  CUfunction functions;
  int kernels_queued;
  bool imports_malloc;
};

struct CUfunc_st {
  CUmodule module;
  CUfunction next;
  const char *name;
  int parameters_size, most_threads, registers, static_shared, most_dynamic_shared;
  int parameter_count;
  struct {
    uint16_t offset, size;
  } parameters[64];
};

bool is_kernel(const void *cubin, const char *name);
void read_kernel_facts(const void *cubin, CUfunction function);
// The caller frees the cubin.
CUresult assemble_ptx(const char *text, int sm, void **cubin);

// What waits in a stream.
typedef struct work {
  enum { WORK_COPY, WORK_FILL, WORK_KERNEL, WORK_WAIT } kind;
  core_transfer transfer; // a fill uses `to` and `size`
  unsigned char byte;
  core_launch launch; // owns its parameters
  CUmodule module;
  bool has_started; // a kernel may let other threads in
  CUstream awaited;
  uint64_t awaited_count;
  struct work *next;
} work;

struct CUstream_st {
  CUcontext context;
  unsigned number;
  bool joins_null_stream, was_queried;
  work *first, *last;
  uint64_t queued, done;
  uint64_t before_launch; // how much of it precedes the kernel that is being queued
  CUstream older;
};

CUresult find_stream(CUstream given, CUstream *stream); // null means the current context's own
void infer_context(CUstream stream);
void stream_add(CUstream stream, work added);
// A thread's wait is traced once, by how it starts: "spin" or "sleep" in the driver, or "poll" when
// the thread asks about the same thing again without having set its context in between.
extern _Thread_local const void *last_queried;
void trace_wait(const char *how);
// Whether a query finds the first `count` pieces not yet done. `asked` is the stream or the event.
bool is_pending(CUstream stream, uint64_t count, const void *asked, bool *was_queried);
// Does its work until `count` pieces are done.
CUresult stream_run(CUstream stream, uint64_t count);

#endif
