// A kernel's arguments and its dispatch packet.
#include "backend/hsa/module.h"
#include "backend/hsa/stream.h"
#include "base/settings.h"

#include <inttypes.h>

enum { USUAL_STACK = 16 << 10, HIDDEN_ALIGNMENT = 8 };

// The start of the hidden arguments from code object v5 on. The rest, and all of v4's, stay zero.
typedef struct {
  uint32_t teams[3];
  uint16_t threads[3];
  unsigned char remainders_and_offsets[46];
  uint16_t dimensions;
  unsigned char services[54];
  uint32_t team_memory;
} hidden_arguments;

_Static_assert(offsetof(hidden_arguments, dimensions) == 64 &&
                   offsetof(hidden_arguments, team_memory) == 120,
               "the layout is the code object's");

static uint16_t dimensions_of(const lt_gpu_grid *grid) {
  uint16_t count = 3;
  while (count > 1 && grid->teams[count - 1] == 1 && grid->threads[count - 1] == 1) count--;
  return count;
}

static lt_status check_grid(const lt_gpu_limits *limits, const lt_amd_kernel *kernel,
                            const lt_gpu_grid *grid) {
  uint64_t team_size = 1, total = 1;
  for (int i = 0; i < 3; i++) {
    if (grid->threads[i] > limits->most_block[i])
      return lt_fail("a team is %u threads wide, and the GPU allows %u", grid->threads[i],
                     limits->most_block[i]);
    team_size *= grid->threads[i];
    uint64_t extent = (uint64_t)grid->teams[i] * grid->threads[i];
    if (extent > limits->most_grid[i])
      return lt_fail(
          "the grid has %u teams of %u threads along %c, and HSA allows %u threads there",
          grid->teams[i], grid->threads[i], "xyz"[i], limits->most_grid[i]);
    if ((total *= extent) > UINT32_MAX)
      return lt_fail("the grid has more than the %u threads that HSA allows", UINT32_MAX);
  }
  uint32_t most_threads = LT_MIN(kernel->most_threads, limits->most_threads);
  if (team_size > most_threads)
    return lt_fail("a team has %" PRIu64 " threads, and the kernel allows %u", team_size,
                   most_threads);
  uint64_t team_memory = (uint64_t)kernel->team_memory + grid->team_memory;
  if (team_memory > limits->most_team_memory)
    return lt_fail("a team needs %" PRIu64 " bytes of shared memory, and the GPU has %u",
                   team_memory, limits->most_team_memory);
  return LT_OK;
}

// The compiler cannot know how deep recursion and indirect calls go. The setting counts the fixed
// part too, unless that would leave nothing for them.
static uint64_t private_memory_of(const lt_gpu_function *function) {
  uint64_t fixed = function->kernel.private_memory;
  if (!function->has_dynamic_stack) return fixed;
  uint64_t stack = lt_setting_value(LT_SETTING_STACK_SIZE);
  if (!stack) stack = USUAL_STACK;
  return stack > fixed ? stack : fixed + stack;
}

static void write_arguments(unsigned char *arguments, const lt_gpu_function *function,
                            const lt_gpu_grid *grid, lt_bytes parameters) {
  const lt_amd_kernel *kernel = &function->kernel;
  lt_bytes_read(parameters, 0, arguments, kernel->explicit_size);
  memset(arguments + kernel->explicit_size, 0, kernel->argument_size - kernel->explicit_size);
  size_t start = lt_round_up(kernel->explicit_size, HIDDEN_ALIGNMENT);
  if (!function->has_hidden_grid || start >= kernel->argument_size) return;
  hidden_arguments hidden = {.dimensions = dimensions_of(grid), .team_memory = grid->team_memory};
  for (int i = 0; i < 3; i++) {
    hidden.teams[i] = grid->teams[i];
    hidden.threads[i] = (uint16_t)grid->threads[i];
  }
  memcpy(arguments + start, &hidden, LT_MIN(sizeof hidden, kernel->argument_size - start));
}

lt_status lt_hsa_launch(lt_gpu_stream *stream, lt_gpu_function *function, const lt_gpu_grid *grid,
                        lt_bytes parameters) {
  const lt_amd_kernel *kernel = &function->kernel;
  // A last parameter that is narrower than a word may come with padding.
  if (parameters.size != kernel->explicit_size &&
      parameters.size != lt_round_up(kernel->explicit_size, sizeof(uintptr_t)))
    return lt_fail("the kernel takes %u bytes of parameters, but the program passes %zu",
                   kernel->explicit_size, parameters.size);
  LT_TRY(check_grid(&stream->context->limits, kernel, grid));
  uint64_t private_memory = private_memory_of(function);
  if (private_memory > UINT32_MAX)
    return lt_fail("%s is too large for a GPU", lt_settings[LT_SETTING_STACK_SIZE].variable);
  unsigned char *arguments;
  LT_TRY(
      lt_hsa_stream_scratch(stream, kernel->argument_size, kernel->argument_alignment, &arguments));
  write_arguments(arguments, function, grid, parameters);
  lt_hsa_dispatch dispatch = {
      .header = LT_HSA_PACKET_TYPE_KERNEL_DISPATCH,
      .setup = dimensions_of(grid),
      .workgroup_size_x = (uint16_t)grid->threads[0],
      .workgroup_size_y = (uint16_t)grid->threads[1],
      .workgroup_size_z = (uint16_t)grid->threads[2],
      .grid_size_x = grid->teams[0] * grid->threads[0],
      .grid_size_y = grid->teams[1] * grid->threads[1],
      .grid_size_z = grid->teams[2] * grid->threads[2],
      .private_segment_size = (uint32_t)private_memory,
      .group_segment_size = kernel->team_memory + grid->team_memory,
      .kernel_object = function->descriptor,
      .kernarg_address = arguments,
  };
  return lt_hsa_stream_push(stream, (lt_hsa_packet){.dispatch = dispatch});
}
