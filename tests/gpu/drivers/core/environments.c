// What a real kernel would read of the runtime's preparations, although its twin does not.
#include "arena.h"
#include "kernel.h"

#include <stdio.h>
#include <string.h>

typedef struct {
  uint8_t uses_state_machine, may_nest, mode;
  int32_t least_threads, most_threads, least_teams, most_teams;
  uint32_t reduction_slot_size, reduction_slots;
} kernel_environment;

typedef struct {
  uint32_t counters[2];
  uintptr_t reduction_buffer;
} launch_environment;

static bool read_global(const char *name, const char *suffix, void *to, size_t size) {
  char symbol[1024];
  snprintf(symbol, sizeof symbol, "%s%s", name, suffix);
  const core_block *global = core_module_global(kernel.launch->module, symbol);
  return global && core_read(to, global->address, size < global->size ? size : global->size);
}

static uintptr_t parameter(size_t index) {
  uintptr_t value = 0;
  if ((index + 1) * sizeof value <= kernel.launch->parameters_size)
    memcpy(&value, (const char *)kernel.launch->parameters + index * sizeof value, sizeof value);
  return value;
}

// Addresses differ from run to run, so they are given by what they point into.
static void describe_parameters(char *text, size_t room) {
  size_t used = 0;
  for (size_t i = 0; i < kernel.launch->parameters_size / sizeof(uintptr_t) && used < room; i++) {
    uintptr_t value = parameter(i);
    const core_block *block = core_find(value, 1);
    const char *comma = i ? "," : "", *place = block && block->name ? block->name : NULL;
    if (!place && (block || arena_overlaps(value, 1)))
      place = block ? memory_kind_name(block) : "device";
    used += (size_t)(place ? snprintf(text + used, room - used, "%s\"%s\"", comma, place)
                           : snprintf(text + used, room - used, "%s%zu", comma, value));
  }
}

static void trace_launch(size_t reduction_size) {
  const core_launch *launch = kernel.launch;
  const device_environment *device = &kernel.environment;
  char parameters[4096] = "";
  describe_parameters(parameters, sizeof parameters);
  core_trace("launch",
             "\"kernel\":\"%s\",\"device\":\"%s\",\"queue\":%u,\"mode\":%d,\"teams\":[%u,%u,%u],"
             "\"threads\":[%u,%u,%u],\"team_memory\":%u,\"parameters\":[%s],\"reduction\":%zu,"
             "\"environment\":{\"debug\":%u,\"device_count\":%u,\"device_number\":%u,"
             "\"team_memory\":%u,\"clock_rate\":%zu,\"indirect_count\":%zu,\"resident_warps\":%zu}",
             launch->name, launch->module->device->name, launch->queue, kernel.mode,
             launch->teams[0], launch->teams[1], launch->teams[2], launch->threads[0],
             launch->threads[1], launch->threads[2], launch->team_memory, parameters,
             reduction_size, device->debug, device->device_count, device->device_number,
             device->team_memory, device->clock_rate, device->indirect_count,
             device->resident_warps);
}

// The buffer is overwritten as the real reduction would, in case anything else lives there.
static bool use_reduction_buffer(size_t size) {
  launch_environment given;
  const char *fault = NULL;
  if (!core_read(&given, parameter(0), sizeof given)) fault = "no launch environment";
  else if (given.counters[0] || given.counters[1]) fault = "counters that are not zero";
  else if (!core_find(given.reduction_buffer, size)) fault = "too small a buffer";
  if (fault) {
    core_reject("the reduction in %s has %s", kernel.launch->name, fault);
    return false;
  }
  const core_block *block = core_find(given.reduction_buffer, size);
  memory_expose(block, given.reduction_buffer, size, true);
  memset((void *)given.reduction_buffer, 0x5a, size);
  memory_expose(block, given.reduction_buffer, size, false);
  return true;
}

bool kernel_read_environments(void) {
  kernel_environment own = {0};
  if (!read_global(kernel.launch->name, "_kernel_environment", &own, sizeof own))
    read_global(kernel.launch->name, "_exec_mode", &own.mode, sizeof own.mode);
  kernel.mode = own.mode;
  device_environment *device = &kernel.environment;
  if (!read_global("__omp_rtl_device_environment", "", device, sizeof *device))
    read_global("omptarget_device_environment", "", device, sizeof *device);
  size_t reduction_size = (size_t)own.reduction_slot_size * own.reduction_slots;
  trace_launch(reduction_size);
  return !reduction_size || use_reduction_buffer(reduction_size);
}
