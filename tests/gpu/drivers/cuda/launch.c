#include "driver.h"

#include <stdlib.h>
#include <string.h>

static CUresult check_function(CUfunction function) {
  REQUIRE(handle_is_live(function, "function") && handle_is_live(function->module, "module handle"),
          INVALID_HANDLE, "no such function");
  return CUDA_SUCCESS;
}

API cuFuncGetAttribute(int *value, CUfunction_attribute attribute, CUfunction function) {
  CONTEXT_CALL(UNKNOWN);
  TRY(check_function(function));
  switch (attribute) {
  case CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK: *value = function->most_threads; break;
  case CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES: *value = function->static_shared; break;
  case CU_FUNC_ATTRIBUTE_NUM_REGS: *value = function->registers; break;
  case CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES:
    *value = function->most_dynamic_shared;
    break;
  default: REQUIRE(false, INVALID_VALUE, "the stand-in has no attribute %d", (int)attribute);
  }
  return CUDA_SUCCESS;
}

API cuFuncSetAttribute(CUfunction function, CUfunction_attribute attribute, int value) {
  CONTEXT_CALL(UNKNOWN);
  TRY(check_function(function));
  REQUIRE(attribute == CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, INVALID_VALUE,
          "attribute %d cannot be set", (int)attribute);
  int most = device_attribute(current, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN);
  REQUIRE(value >= 0 && value <= most - function->static_shared, INVALID_VALUE,
          "the shared memory is over the limit");
  function->most_dynamic_shared = value;
  return CUDA_SUCCESS;
}

// Callers count the parameters by asking until this fails, so that is no mistake.
API cuFuncGetParamInfo(CUfunction function, size_t index, size_t *offset, size_t *size) {
  CONTEXT_CALL(UNKNOWN);
  TRY(check_function(function));
  if (index >= (size_t)function->parameter_count) return CUDA_ERROR_INVALID_VALUE;
  *offset = function->parameters[index].offset;
  if (size) *size = function->parameters[index].size;
  return CUDA_SUCCESS;
}

static CUresult check_grid(const core_launch *launch, CUfunction function) {
  uint64_t threads = 1;
  for (unsigned i = 0; i < 3; i++) {
    uint32_t most_teams =
        (uint32_t)device_attribute(current, CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X + i);
    uint32_t most = (uint32_t)device_attribute(current, CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X + i);
    REQUIRE(launch->teams[i] && launch->threads[i], INVALID_VALUE, "a dimension is 0");
    REQUIRE(launch->teams[i] <= most_teams, INVALID_VALUE, "the grid is over the limit");
    REQUIRE(launch->threads[i] <= most, INVALID_VALUE, "the block is over the limit");
    threads *= launch->threads[i];
  }
  REQUIRE(threads <= MOST_THREADS, INVALID_VALUE, "the block is over the limit");
  REQUIRE(threads <= (uint64_t)function->most_threads, LAUNCH_OUT_OF_RESOURCES,
          "%s allows %d threads", function->name, function->most_threads);
  REQUIRE(launch->team_memory <= (uint32_t)function->most_dynamic_shared, INVALID_VALUE,
          "the shared memory is over the limit");
  return CUDA_SUCCESS;
}

static CUresult find_buffer(CUfunction function, void **extra, const void **buffer) {
  size_t size = 0;
  for (; extra && (uintptr_t)extra[0] != CU_LAUNCH_PARAM_END_AS_INT; extra += 2) {
    uintptr_t key = (uintptr_t)extra[0];
    REQUIRE(key <= CU_LAUNCH_PARAM_BUFFER_SIZE_AS_INT, INVALID_VALUE, "unknown extra option");
    if (key == CU_LAUNCH_PARAM_BUFFER_POINTER_AS_INT) *buffer = extra[1];
    else size = *(const size_t *)extra[1];
  }
  REQUIRE(size <= (size_t)function->parameters_size, LAUNCH_OUT_OF_RESOURCES,
          "%s takes only %d bytes of parameters", function->name, function->parameters_size);
  REQUIRE(size == (size_t)function->parameters_size && (*buffer || !size), INVALID_VALUE,
          "%s takes %d bytes of parameters, not %zu", function->name, function->parameters_size,
          size);
  return CUDA_SUCCESS;
}

static CUresult copy_parameters(CUfunction function, void **each, void **extra,
                                core_launch *launch) {
  REQUIRE(!each || !extra, INVALID_VALUE, "the parameters are given in both ways");
  const void *buffer = NULL;
  if (!each) TRY(find_buffer(function, extra, &buffer));
  launch->parameters_size = (size_t)function->parameters_size;
  char *copy = calloc(1, launch->parameters_size + 1);
  if (!copy) abort();
  if (buffer) memcpy(copy, buffer, launch->parameters_size);
  for (int i = 0; each && i < function->parameter_count; i++)
    memcpy(copy + function->parameters[i].offset, each[i], function->parameters[i].size);
  launch->parameters = copy;
  return CUDA_SUCCESS;
}

API cuLaunchKernel(CUfunction function, unsigned teams_x, unsigned teams_y, unsigned teams_z,
                   unsigned threads_x, unsigned threads_y, unsigned threads_z, unsigned shared,
                   CUstream stream, void **each, void **extra) {
  STREAM_CALL(stream);
  TRY(check_function(function));
  TRY(find_stream(stream, &stream));
  CUmodule module = function->module;
  REQUIRE(module->context == current && stream->context == current, INVALID_HANDLE,
          "the function or the stream is of another context");
  core_launch launch = {.module = module->loaded,
                        .name = function->name,
                        .teams = {teams_x, teams_y, teams_z},
                        .threads = {threads_x, threads_y, threads_z},
                        .team_memory = shared,
                        .warp_size = WARP,
                        .heap_size = current->limits[CU_LIMIT_MALLOC_HEAP_SIZE],
                        .reaches_host_memory = current->reaches_host_memory,
                        .queue = stream->number};
  TRY(check_grid(&launch, function));
  TRY(copy_parameters(function, each, extra, &launch));
  stream_add(stream, (work){.kind = WORK_KERNEL, .launch = launch, .module = module});
  module->kernels_queued++;
  current->has_used_heap |= module->imports_malloc;
  core_kernel_queued();
  return CUDA_SUCCESS;
}
