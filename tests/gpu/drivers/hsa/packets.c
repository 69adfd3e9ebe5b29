//   STAND_IN_HSA_TRAP=N   the Nth kernel raises an exception in its queue
#include "packets.h"

#include "dispatch.h"
#include "faults.h"

static unsigned header_field(const any_packet *contents, unsigned shift, unsigned width) {
  return (unsigned)contents->dispatch.header >> shift & ((1U << width) - 1);
}

#define HEADER(contents, field)                                                                    \
  header_field(contents, HSA_PACKET_HEADER_##field, HSA_PACKET_HEADER_WIDTH_##field)

static any_packet *slot_of(const queue *source, uint64_t index) {
  return (any_packet *)source->shown.base_address + index % source->shown.size;
}

// Packets start in order, but only a barrier bit or a barrier packet makes one wait for the end of
// another.
static work *packet_predecessor(const work *base) {
  const packet *self = (const packet *)base;
  const queue *source = self->queue;
  bool follows_all = HEADER(&self->contents, BARRIER);
  for (uint64_t index = self->index; index-- > source->read;) {
    packet *earlier = source->packets[index % source->shown.size];
    if (!earlier) continue;
    if (follows_all || !earlier->base.is_kernel || earlier->error || earlier->base.is_hung)
      return &earlier->base;
    follows_all = HEADER(&earlier->contents, BARRIER);
  }
  return NULL;
}

static bool packet_uses(const work *base, uintptr_t address, size_t size) {
  const packet *self = (const packet *)base;
  return base->is_kernel && !self->error && dispatch_uses(self, address, size);
}

static void retire(packet *self) {
  queue *source = self->queue;
  source->packets[self->index % source->shown.size] = NULL;
  for (; source->read < source->taken && !source->packets[source->read % source->shown.size];
       source->read++)
    __atomic_store_n(&slot_of(source, source->read)->dispatch.header, HSA_PACKET_TYPE_INVALID,
                     __ATOMIC_RELEASE);
}

static outcome run_packet(work *base) {
  static unsigned kernels;
  packet *self = (packet *)base;
  queue *source = self->queue;
  if (memcmp(slot_of(source, self->index)->bytes, self->contents.bytes, sizeof self->contents) != 0)
    core_reject("a packet is changed after its doorbell");
  if (base->is_kernel && is_chosen("STAND_IN_HSA_TRAP", &kernels))
    self->error = HSA_STATUS_ERROR_EXCEPTION;
  if (self->error) {
    raise_queue_error(source, self->error);
    return HUNG;
  }
  if (HEADER(&self->contents, SCACQUIRE_FENCE_SCOPE) == HSA_FENCE_SCOPE_SYSTEM)
    source->acquired_at = memory_age;
  if (base->is_kernel) {
    if (source->acquired_at != memory_age)
      core_reject("a kernel has no system acquire after a write from outside");
    if (!run_dispatch(self)) return HUNG;
    source->holds_writes = true;
  }
  if (HEADER(&self->contents, SCRELEASE_FENCE_SCOPE) == HSA_FENCE_SCOPE_SYSTEM)
    source->holds_writes = false;
  if (base->completion) base->completion->hides_writes = source->holds_writes;
  retire(self);
  return FINISHED;
}

static hsa_status_t check_packet(const any_packet *contents) {
  unsigned type = HEADER(contents, TYPE);
  const hsa_barrier_and_packet_t *barrier = &contents->barrier;
  REQUIRE(type == HSA_PACKET_TYPE_KERNEL_DISPATCH || type == HSA_PACKET_TYPE_BARRIER_AND,
          INVALID_PACKET_FORMAT, "the type is neither a kernel dispatch nor a barrier-AND");
  REQUIRE(HEADER(contents, SCACQUIRE_FENCE_SCOPE) <= HSA_FENCE_SCOPE_SYSTEM &&
              HEADER(contents, SCRELEASE_FENCE_SCOPE) <= HSA_FENCE_SCOPE_SYSTEM &&
              !(barrier->header >> 13),
          INVALID_PACKET_FORMAT, "the header has an unknown scope or reserved bits");
  REQUIRE(!barrier->reserved2, INVALID_PACKET_FORMAT, "a reserved field is not 0");
  REQUIRE(!barrier->completion_signal.handle || look_up(SIGNAL, barrier->completion_signal.handle),
          INVALID_SIGNAL, "no such completion signal");
  if (type == HSA_PACKET_TYPE_KERNEL_DISPATCH) return HSA_STATUS_SUCCESS;
  REQUIRE(!barrier->reserved0 && !barrier->reserved1, INVALID_PACKET_FORMAT,
          "a reserved field is not 0");
  for (int i = 0; i < 5; i++)
    REQUIRE(!barrier->dep_signal[i].handle || look_up(SIGNAL, barrier->dep_signal[i].handle),
            INVALID_SIGNAL, "no such signal to depend on");
  return HSA_STATUS_SUCCESS;
}

bool take_packet(queue *source) {
  const any_packet *slot = slot_of(source, source->taken);
  if ((__atomic_load_n(&slot->dispatch.header, __ATOMIC_ACQUIRE) & 0xff) == HSA_PACKET_TYPE_INVALID)
    return false;
  bool is_kernel = HEADER(slot, TYPE) == HSA_PACKET_TYPE_KERNEL_DISPATCH;
  size_t size = 0;
  hsa_status_t error = check_packet(slot);
  if (!error && is_kernel) error = check_dispatch(source, &slot->dispatch, &size);
  packet *taken = allocate(sizeof *taken + size);
  *taken = (packet){.base = {.run = run_packet,
                             .predecessor = packet_predecessor,
                             .uses = packet_uses,
                             .is_kernel = is_kernel},
                    .queue = source,
                    .index = source->taken,
                    .contents = *slot,
                    .error = error,
                    .arguments_size = size};
  if (size) memcpy(taken->arguments, slot->dispatch.kernarg_address, size);
  source->packets[source->taken % source->shown.size] = taken;
  submit_work(&taken->base, is_kernel || error ? 0 : 5, slot->barrier.dep_signal,
              slot->barrier.completion_signal);
  return true;
}
