// Copies and fills.
//
//   STAND_IN_HSA_COPY_ERROR=N   the Nth asynchronous copy fails once it has started
#include "memory.h"
#include "queues.h"
#include "work.h"

#include <stdlib.h>

typedef struct {
  work base;
  core_transfer transfer;
  size_t layers, to_slice, from_slice;
  const agent *users[2];
} copy;

static size_t span(const copy *self, size_t step, size_t slice) {
  return (self->layers - 1) * slice + (self->transfer.rows - 1) * step + self->transfer.size;
}

static size_t to_span(const copy *self) {
  return span(self, self->transfer.to_step, self->to_slice);
}

static size_t from_span(const copy *self) {
  return span(self, self->transfer.from_step, self->from_slice);
}

static bool copy_uses(const work *base, uintptr_t address, size_t size) {
  const copy *self = (const copy *)base;
  return overlap(self->transfer.to, to_span(self), address, size) ||
         overlap(self->transfer.from, from_span(self), address, size);
}

// Each GPU that is named must reach both sides. Beside a GPU, the CPU only says where memory is.
static bool is_in_reach(const copy *self) {
  for (int i = 0; i < 2; i++) {
    const agent *user = self->users[i];
    if (!user->processor && self->users[!i]->processor) continue;
    const char *to = why_out_of_reach(user, self->transfer.to, to_span(self));
    const char *from = why_out_of_reach(user, self->transfer.from, from_span(self));
    if (!to && !from) continue;
    core_reject("a copy %s %s", to ? "to" : "from", to ? to : from);
    return false;
  }
  return true;
}

static outcome run_copy(work *base) {
  static unsigned started;
  const copy *self = (const copy *)base;
  for (size_t i = 0; i < base->awaited_count; i++)
    if (base->awaited[i]->hides_writes)
      core_reject("a copy follows a kernel that has no system release");
  if (is_chosen("STAND_IN_HSA_COPY_ERROR", &started) || !is_in_reach(self)) return FAILED;
  make_caches_stale();
  for (size_t layer = 0; layer < self->layers; layer++) {
    core_transfer transfer = self->transfer;
    transfer.to = unaliased(transfer.to) + layer * self->to_slice;
    transfer.from = unaliased(transfer.from) + layer * self->from_slice;
    if (!core_copy(&transfer)) return FAILED;
  }
  return FINISHED;
}

static hsa_status_t submit_copy(copy described, uint32_t count, const hsa_signal_t *awaited,
                                hsa_signal_t completion) {
  REQUIRE(described.users[0] && described.users[1], INVALID_AGENT, "no such agent");
  REQUIRE(completion.handle, INVALID_ARGUMENT, "no completion signal");
  REQUIRE(look_up(SIGNAL, completion.handle), INVALID_SIGNAL, "no such completion signal");
  REQUIRE(awaited || !count, INVALID_ARGUMENT, "no list of dependencies");
  for (uint32_t i = 0; i < count; i++)
    REQUIRE(look_up(SIGNAL, awaited[i].handle), INVALID_SIGNAL, "no such signal to depend on");
  // The real runtime leaves the signal alone, so whoever waits for an empty copy hangs.
  if (!described.transfer.size || !described.transfer.rows || !described.layers)
    return HSA_STATUS_SUCCESS;
  REQUIRE_THAT(is_in_reach(&described), HSA_STATUS_ERROR_INVALID_ARGUMENT);
  const core_transfer *transfer = &described.transfer;
  REQUIRE(!overlap(transfer->to, transfer->size, transfer->from, transfer->size), INVALID_ARGUMENT,
          "the two sides overlap");
  copy *added = allocate(sizeof *added);
  *added = described;
  added->base = (work){.run = run_copy, .uses = copy_uses};
  submit_work(&added->base, count, awaited, completion);
  return HSA_STATUS_SUCCESS;
}

hsa_status_t hsa_amd_memory_async_copy(void *to, hsa_agent_t to_agent, const void *from,
                                       hsa_agent_t from_agent, size_t size, uint32_t count,
                                       const hsa_signal_t *awaited, hsa_signal_t completion) {
  ENTER(HSA_STATUS_ERROR_OUT_OF_RESOURCES);
  REQUIRE(to && from, INVALID_ARGUMENT, "a null pointer");
  copy described = {
      .transfer = {.to = (uintptr_t)to, .from = (uintptr_t)from, .size = size, .rows = 1},
      .layers = 1,
      .users = {find_agent(to_agent), find_agent(from_agent)}};
  return submit_copy(described, count, awaited, completion);
}

static hsa_status_t check_rectangle(const hsa_pitched_ptr_t *side, const hsa_dim3_t *offset,
                                    const hsa_dim3_t *range, uintptr_t *start) {
  REQUIRE(side && side->base && offset && range, INVALID_ARGUMENT, "a null pointer");
  REQUIRE(((uintptr_t)side->base | side->pitch | side->slice) % 4 == 0, INVALID_ARGUMENT,
          "a base, pitch or slice is not a multiple of 4");
  REQUIRE((uint64_t)offset->x + range->x <= side->pitch, INVALID_ARGUMENT,
          "a row is wider than the pitch");
  REQUIRE(side->slice ? ((uint64_t)offset->y + range->y) * side->pitch <= side->slice
                      : range->z <= 1,
          INVALID_ARGUMENT, "a layer is larger than the slice");
  *start = (uintptr_t)side->base + offset->x + offset->y * side->pitch + offset->z * side->slice;
  return HSA_STATUS_SUCCESS;
}

hsa_status_t hsa_amd_memory_async_copy_rect(const hsa_pitched_ptr_t *to,
                                            const hsa_dim3_t *to_offset,
                                            const hsa_pitched_ptr_t *from,
                                            const hsa_dim3_t *from_offset, const hsa_dim3_t *range,
                                            hsa_agent_t handle, hsa_amd_copy_direction_t direction,
                                            uint32_t count, const hsa_signal_t *awaited,
                                            hsa_signal_t completion) {
  ENTER(HSA_STATUS_ERROR_OUT_OF_RESOURCES);
  const agent *gpu = find_agent(handle);
  REQUIRE(gpu && gpu->processor, INVALID_AGENT, "the agent is not a GPU");
  REQUIRE(direction != hsaHostToHost, INVALID_ARGUMENT, "neither side is a device");
  const char *has_engines = getenv("HSA_ENABLE_SDMA");
  if (has_engines && !strcmp(has_engines, "0")) return HSA_STATUS_ERROR_OUT_OF_RESOURCES;
  uintptr_t to_start, from_start;
  hsa_status_t status = check_rectangle(to, to_offset, range, &to_start);
  if (status || (status = check_rectangle(from, from_offset, range, &from_start))) return status;
  copy described = {.transfer = {to_start, from_start, range->x, range->y, to->pitch, from->pitch},
                    .layers = range->z,
                    .to_slice = to->slice,
                    .from_slice = from->slice,
                    .users = {gpu, gpu}};
  return submit_copy(described, count, awaited, completion);
}

// The next two act at once, ahead of any work that has not been waited for.
hsa_status_t hsa_memory_copy(void *to, const void *from, size_t size) {
  ENTER(HSA_STATUS_ERROR_OUT_OF_RESOURCES);
  REQUIRE(to && from, INVALID_ARGUMENT, "a null pointer");
  core_transfer transfer = {
      .to = unaliased((uintptr_t)to), .from = unaliased((uintptr_t)from), .size = size};
  make_caches_stale();
  return !size || core_copy(&transfer) ? HSA_STATUS_SUCCESS : HSA_STATUS_ERROR_INVALID_ARGUMENT;
}

hsa_status_t hsa_amd_memory_fill(void *ptr, uint32_t value, size_t count) {
  ENTER(HSA_STATUS_ERROR_OUT_OF_RESOURCES);
  uintptr_t address = (uintptr_t)ptr;
  REQUIRE(address && address % 4 == 0, INVALID_ARGUMENT,
          "the address is null or not a multiple of 4");
  if (!count) return HSA_STATUS_SUCCESS;
  REQUIRE(core_find(address, 4 * count), INVALID_ALLOCATION,
          core_why_not_found(address, 4 * count));
  make_caches_stale();
  return core_fill(address, 4 * count, &value, 4) ? HSA_STATUS_SUCCESS : HSA_STATUS_ERROR;
}
