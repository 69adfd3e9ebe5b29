// Traces a launch together with the environments that its kernel will read.
#include "arena.h"
#include "code.h"

#include <stdio.h>
#include <string.h>

typedef struct {
  uint8_t uses_state_machine, may_nest, mode;
  int32_t least_threads, most_threads, least_teams, most_teams;
  uint32_t reduction_slot_size, reduction_slots;
} kernel_environment;

// As LLVM's device runtime declares it. Up to clang 16 only the first four fields exist.
typedef struct {
  uint32_t debug, device_count, device_number, team_memory;
  uint64_t clock_rate;
  uintptr_t indirect_table;
  uint64_t indirect_count, resident_warps;
} device_environment;

static bool read_global(const core_launch *launch, const char *name, const char *suffix, void *to,
                        size_t size) {
  char symbol[1024];
  snprintf(symbol, sizeof symbol, "%s%s", name, suffix);
  const core_block *global = core_module_global(launch->module, symbol);
  return global && core_read(to, global->address, size < global->size ? size : global->size);
}

static uintptr_t parameter(const core_launch *launch, size_t index) {
  uintptr_t value = 0;
  if ((index + 1) * sizeof value <= launch->parameters_size)
    memcpy(&value, (const char *)launch->parameters + index * sizeof value, sizeof value);
  return value;
}

// Addresses differ from run to run, so they are given by what they point into.
static void describe_parameters(const core_launch *launch, char *text, size_t room) {
  size_t used = 0;
  for (size_t i = 0; i < launch->parameters_size / sizeof(uintptr_t) && used < room; i++) {
    uintptr_t value = parameter(launch, i);
    const core_block *block = core_find(value, 1);
    const char *comma = i ? "," : "", *place = block && block->name ? block->name : NULL;
    if (!place && (block || arena_overlaps(value, 1)))
      place = block ? memory_kind_name(block) : "device";
    used += (size_t)(place ? snprintf(text + used, room - used, "%s\"%s\"", comma, place)
                           : snprintf(text + used, room - used, "%s%zu", comma, value));
  }
}

void trace_launch(const core_launch *launch) {
  kernel_environment own = {0};
  if (!read_global(launch, launch->name, "_kernel_environment", &own, sizeof own))
    read_global(launch, launch->name, "_exec_mode", &own.mode, sizeof own.mode);
  device_environment device = {0};
  if (!read_global(launch, "__omp_rtl_device_environment", "", &device, sizeof device))
    read_global(launch, "omptarget_device_environment", "", &device, sizeof device);
  size_t reduction_size = (size_t)own.reduction_slot_size * own.reduction_slots;
  char parameters[4096] = "";
  describe_parameters(launch, parameters, sizeof parameters);
  core_trace("launch",
             "\"kernel\":\"%s\",\"device\":\"%s\",\"queue\":%u,\"mode\":%d,\"teams\":[%u,%u,%u],"
             "\"threads\":[%u,%u,%u],\"team_memory\":%u,\"parameters\":[%s],\"reduction\":%zu,"
             "\"environment\":{\"debug\":%u,\"device_count\":%u,\"device_number\":%u,"
             "\"team_memory\":%u,\"clock_rate\":%zu,\"indirect_count\":%zu,\"resident_warps\":%zu}",
             launch->name, launch->module->device->name, launch->queue, own.mode, launch->teams[0],
             launch->teams[1], launch->teams[2], launch->threads[0], launch->threads[1],
             launch->threads[2], launch->team_memory, parameters, reduction_size, device.debug,
             device.device_count, device.device_number, device.team_memory, device.clock_rate,
             device.indirect_count, device.resident_warps);
}
