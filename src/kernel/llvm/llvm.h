// What the table for LLVM's device runtime keeps for an image and for a kernel.
#ifndef LIGHTER_KERNEL_LLVM_LLVM_H
#define LIGHTER_KERNEL_LLVM_LLVM_H

#include "kernel/llvm/convention.h"
#include "kernel/llvm/rpc.h"

#include <stdio.h>

typedef struct {
  uint16_t machine;
  bool needs_heap;
  lt_convention convention;
  const lt_image_extras *extras; // from its start on
  lt_memory indirect_table, heap;
  lt_rpc_server *server;  // if it is linked with the C library for GPUs
  const char *reductions; // from lt_llvm_list_reductions; it follows the next in memory
  char routine_names[];   // of NVIDIA's constructors and destructors, each followed by a space
} lt_llvm_image;

typedef enum {
  LT_LLVM_BARE = 0,          // it gets the grid that it asks for
  LT_LLVM_GENERIC = 1,       // each team starts on one thread, in a warp of its own
  LT_LLVM_SPMD = 2,          // all threads start together
  LT_LLVM_MADE_SPMD = 3,     // generic, as the optimiser has changed it
  LT_LLVM_SPMD_LOOPLESS = 6, // each thread runs one iteration at most
} lt_llvm_mode;

typedef struct {
  lt_llvm_mode mode;
  uint32_t least_threads, most_threads; // 0 if unset
  uint32_t reduction_size;              // of one team's values
  uint32_t reduction_slots;             // 0 from clang 23 on, where each team has its own
  bool has_environment, has_old_mode;   // from clang 18 on, and up to 17
} lt_llvm_kernel;

// Writes the names of the kernels whose teams reductions use variables of the image, or a mark for
// all where the image does not tell.
void lt_llvm_list_reductions(const lt_image *image, FILE *list);
bool lt_llvm_lists_reduction(const char *list, const char *kernel);

// Leaves the team memory at 0. Fails only where the grid cannot be cut down to the device's limits.
LT_MUST_USE lt_status lt_llvm_choose_grid(const lt_kernel *kernel, const lt_launch *launch,
                                          lt_gpu_grid *grid);

lt_status lt_llvm_prepare(lt_kernel *kernel);
lt_status lt_llvm_shape(const lt_kernel *kernel, const lt_launch *request, lt_launch_shape *shape);
lt_status lt_llvm_arrange(const lt_kernel *kernel, const lt_launch *request,
                          lt_backend_queue *queue, lt_gpu_grid *grid, lt_bytes *arranged);

#endif
