#include "dispatch.h"

#include "executables.h"
#include "faults.h"
#include "memory.h"

enum { HAS_WAVES_OF_32 = 1 << 10 }; // among a kernel descriptor's properties

typedef struct {
  uint32_t dimensions, items[3], threads[3];
} geometry;

static geometry geometry_of(const hsa_kernel_dispatch_packet_t *dispatch) {
  return (geometry){
      dispatch->setup,
      {dispatch->grid_size_x, dispatch->grid_size_y, dispatch->grid_size_z},
      {dispatch->workgroup_size_x, dispatch->workgroup_size_y, dispatch->workgroup_size_z}};
}

static hsa_status_t check_grid(const agent *gpu, geometry grid, const kernel_metadata *kernel) {
  REQUIRE(grid.dimensions >= 1 && grid.dimensions <= 3, INCOMPATIBLE_ARGUMENTS,
          "the number of dimensions is not 1, 2 or 3");
  uint64_t threads = 1, items = 1;
  for (uint32_t i = 0; i < 3; i++) {
    REQUIRE(grid.threads[i] && grid.items[i] >= grid.threads[i], INCOMPATIBLE_ARGUMENTS,
            "a work-group is empty or larger than the grid");
    REQUIRE(i < grid.dimensions || grid.items[i] == 1, INCOMPATIBLE_ARGUMENTS,
            "an unused dimension is not 1");
    REQUIRE(!kernel->uniform_groups || grid.items[i] % grid.threads[i] == 0, INCOMPATIBLE_ARGUMENTS,
            "the kernel needs whole work-groups");
    threads *= grid.threads[i];
    items *= grid.items[i];
    REQUIRE(items <= UINT32_MAX && grid.items[i] <= most_items(gpu, i), INCOMPATIBLE_ARGUMENTS,
            "the grid is over the limit");
  }
  REQUIRE(threads <= MOST_GROUP_THREADS && threads <= kernel->most_threads, INCOMPATIBLE_ARGUMENTS,
          "the work-group is over the limit");
  return HSA_STATUS_SUCCESS;
}

static hsa_status_t check_segments(const hsa_kernel_dispatch_packet_t *dispatch,
                                   const symbol *kernel) {
  const kernel_descriptor *needs = &kernel->descriptor;
  REQUIRE(dispatch->group_segment_size >= needs->group_size, INVALID_ALLOCATION,
          "the group segment is smaller than the kernel's");
  REQUIRE(dispatch->group_segment_size <= GROUP_MEMORY, INVALID_ALLOCATION,
          "the group segment is over the limit");
  bool needs_more = uses_dynamic_stack(kernel) && !kernel->gpu->is_lenient;
  REQUIRE(dispatch->private_segment_size >= needs->private_size + needs_more, INVALID_ALLOCATION,
          "the private segment is too small for the kernel's stack");
  REQUIRE(dispatch->private_segment_size <= MOST_PRIVATE_MEMORY, OUT_OF_RESOURCES,
          "the private segment is over the limit");
  return HSA_STATUS_SUCCESS;
}

// Those that the packet does not decide are pointers to services or offsets. Code reads a null
// pointer as "no such service", and this runtime has none.
static uint64_t hidden_value(const char *kind, geometry grid, uint32_t dynamic_memory) {
  unsigned axis = (unsigned)(kind[strlen(kind) - 1] - 'x') % 3;
  if (strstr(kind, "_block_count_")) return grid.items[axis] / grid.threads[axis];
  if (strstr(kind, "_group_size_")) return grid.threads[axis];
  if (strstr(kind, "_remainder_")) return grid.items[axis] % grid.threads[axis];
  if (strstr(kind, "_grid_dims")) return grid.dimensions;
  return strstr(kind, "_dynamic_lds_size") ? dynamic_memory : 0;
}

static hsa_status_t check_arguments(const queue *source,
                                    const hsa_kernel_dispatch_packet_t *dispatch,
                                    const symbol *kernel) {
  const kernel_metadata *layout = &kernel->metadata;
  uintptr_t address = (uintptr_t)dispatch->kernarg_address;
  if (!layout->segment_size) return HSA_STATUS_SUCCESS;
  REQUIRE(address % argument_alignment(kernel) == 0 || kernel->gpu->is_lenient, INVALID_ARGUMENT,
          "the arguments are misaligned");
  REQUIRE(is_kernarg_memory(address, layout->segment_size), INVALID_ARGUMENT,
          "the arguments do not fit in an allocation of kernarg memory");
  REQUIRE(!is_withheld(source->gpu, address), INVALID_ARGUMENT,
          "the agent was not allowed to access the arguments");
  uint32_t dynamic_memory = dispatch->group_segment_size - kernel->descriptor.group_size;
  for (const kernel_argument *each = layout->hidden; each < layout->hidden + layout->hidden_count;
       each++) {
    if (!strcmp(each->kind, "hidden_none") || each->size > sizeof(uint64_t)) continue;
    uint64_t value = 0;
    memcpy(&value, (const char *)address + each->offset, each->size);
    if (value == hidden_value(each->kind, geometry_of(dispatch), dynamic_memory)) continue;
    if (strstr(each->kind, "_queue_ptr") && value == (uintptr_t)&source->shown) continue;
    core_reject("%s disagrees with the packet", each->kind);
    return HSA_STATUS_ERROR_INVALID_ARGUMENT;
  }
  return HSA_STATUS_SUCCESS;
}

hsa_status_t check_dispatch(const queue *source, const hsa_kernel_dispatch_packet_t *dispatch,
                            size_t *size) {
  const symbol *kernel = find_kernel(dispatch->kernel_object);
  REQUIRE(!dispatch->reserved0, INVALID_PACKET_FORMAT, "a reserved field is not 0");
  REQUIRE(kernel && kernel->gpu == source->gpu, INVALID_CODE_OBJECT,
          "this agent has no such kernel");
  hsa_status_t status = check_grid(source->gpu, geometry_of(dispatch), &kernel->metadata);
  if (!status) status = check_segments(dispatch, kernel);
  if (!status) status = check_arguments(source, dispatch, kernel);
  if (!status) *size = kernel->metadata.segment_size;
  return status;
}

// Each word of the explicit arguments is taken for a pointer.
static uintptr_t argument_word(const packet *self, size_t index) {
  uintptr_t word;
  memcpy(&word, self->arguments + index * sizeof word, sizeof word);
  return word;
}

bool dispatch_uses(const packet *self, uintptr_t address, size_t size) {
  const hsa_kernel_dispatch_packet_t *dispatch = &self->contents.dispatch;
  const symbol *kernel = find_kernel(dispatch->kernel_object);
  for (size_t i = 0; kernel && i < kernel->metadata.explicit_size / sizeof(uintptr_t); i++)
    if (overlap(argument_word(self, i), 1, address, size)) return true;
  return overlap(dispatch->kernel_object, 1, address, size) ||
         overlap((uintptr_t)dispatch->kernarg_address, self->arguments_size, address, size);
}

bool run_dispatch(const packet *self) {
  const hsa_kernel_dispatch_packet_t *dispatch = &self->contents.dispatch;
  const symbol *kernel = find_kernel(dispatch->kernel_object);
  const agent *gpu = self->queue->gpu;
  if (!kernel) return raise_memory_fault(gpu, dispatch->kernel_object), false;
  if (self->arguments_size &&
      memcmp(dispatch->kernarg_address, self->arguments, self->arguments_size) != 0)
    core_reject("a kernel's arguments are changed before it has finished");
  for (size_t i = 0; i < kernel->metadata.explicit_size / sizeof(uintptr_t); i++) {
    if (!is_withheld(gpu, argument_word(self, i))) continue;
    core_reject("a kernel is given memory that its agent was not allowed to access");
    return raise_memory_fault(gpu, argument_word(self, i)), false;
  }
  geometry grid = geometry_of(dispatch);
  core_launch launch = {.module = kernel->module,
                        .name = kernel->kernel_name,
                        .team_memory = dispatch->group_segment_size - kernel->descriptor.group_size,
                        .parameters = self->arguments,
                        .parameters_size = kernel->metadata.explicit_size,
                        .warp_size = kernel->descriptor.properties & HAS_WAVES_OF_32 ? 32 : 64,
                        .reaches_host_memory = gpu->xnack == ON,
                        .packet = dispatch,
                        .hidden = (const char *)dispatch->kernarg_address +
                                  (kernel->metadata.explicit_size + 7) / 8 * 8,
                        .queue = (unsigned)self->queue->shown.id};
  for (int i = 0; i < 3; i++) {
    launch.threads[i] = grid.threads[i];
    launch.teams[i] = (grid.items[i] - 1) / grid.threads[i] + 1;
  }
  core_trace("packet",
             "\"dimensions\":%u,\"group_memory\":%u,\"private_memory\":%u,\"arguments\":%zu",
             grid.dimensions, dispatch->group_segment_size, dispatch->private_segment_size,
             self->arguments_size);
  if (core_run(&launch)) return true;
  raise_memory_fault(gpu, 0);
  return false;
}
