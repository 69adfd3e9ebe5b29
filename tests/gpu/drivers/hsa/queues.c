#include "queues.h"

#include "base/compiler.h"
#include "packets.h"

#include <stdlib.h>

uint64_t memory_age = 1;

hsa_status_t hsa_queue_create(hsa_agent_t handle, uint32_t size, hsa_queue_type32_t type,
                              void (*callback)(hsa_status_t, hsa_queue_t *, void *), void *data,
                              IGNORED uint32_t private_hint, IGNORED uint32_t group_hint,
                              hsa_queue_t **result) {
  ENTER(HSA_STATUS_ERROR_OUT_OF_RESOURCES);
  agent *gpu = find_agent(handle);
  REQUIRE(gpu, INVALID_AGENT, "no such agent");
  REQUIRE(result && type <= HSA_QUEUE_TYPE_COOPERATIVE, INVALID_ARGUMENT,
          "no result or no such type");
  REQUIRE(size && !(size & (size - 1)) && size <= LARGEST_QUEUE, INVALID_ARGUMENT,
          "the size is not a power of two within the limit");
  REQUIRE(gpu->processor, INVALID_QUEUE_CREATION, "the agent has no queues");
  size = LT_MAX(size, (uint32_t)SMALLEST_QUEUE);
  any_packet *ring = aligned_alloc(sizeof *ring, size * sizeof *ring);
  if (!ring) return HSA_STATUS_ERROR_OUT_OF_RESOURCES;
  // Only the type of a fresh packet is promised.
  memset(ring, 0xa5, size * sizeof *ring);
  for (uint32_t i = 0; i < size; i++) ring[i].dispatch.header = HSA_PACKET_TYPE_INVALID;
  queue *created = allocate(sizeof *created);
  *created = (queue){.shown = {.type = type,
                               .features = HSA_QUEUE_FEATURE_KERNEL_DISPATCH,
                               .base_address = ring,
                               .doorbell_signal = {open_handle(SIGNAL, &created->doorbell)},
                               .size = size,
                               .id = open_handle(QUEUE, created)},
                     .gpu = gpu,
                     .callback = {callback, data},
                     .doorbell = {.doorbell_of = created},
                     .packets = allocate(size * sizeof(packet *))};
  *result = &created->shown;
  return HSA_STATUS_SUCCESS;
}

static queue *find_queue(const hsa_queue_t *shown) {
  queue *found = shown ? look_up(QUEUE, shown->id) : NULL;
  return found && &found->shown == shown ? found : NULL;
}

// The structure itself stays, so that a later use is rejected and does not crash.
hsa_status_t hsa_queue_destroy(hsa_queue_t *shown) {
  ENTER(HSA_STATUS_ERROR);
  REQUIRE(shown, INVALID_ARGUMENT, "a null pointer");
  queue *destroyed = find_queue(shown);
  REQUIRE(destroyed, INVALID_QUEUE, "no such queue");
  for (uint32_t i = 0; i < shown->size; i++)
    if (destroyed->packets[i]) drop_work(&destroyed->packets[i]->base);
  close_handle(SIGNAL, shown->doorbell_signal.handle);
  close_handle(QUEUE, shown->id);
  free((void *)destroyed->packets);
  free(shown->base_address);
  return HSA_STATUS_SUCCESS;
}

static queue *existing(const hsa_queue_t *shown) {
  queue *found = find_queue(shown);
  if (found) return found;
  core_reject("an operation on a queue that does not exist");
  abort();
}

// With several producers a slot may still be invalid. The ring of its own producer takes it.
void ring_doorbell(queue *rung, uint64_t index) {
  if (index >= rung->written) core_reject("the doorbell names a packet beyond the write index");
  else if (index >= rung->read + rung->shown.size)
    core_reject("a packet is written to a full queue");
  else if (rung->shown.type == HSA_QUEUE_TYPE_SINGLE && index + 1 < rung->rung)
    core_reject("the doorbell of a queue with one producer goes backwards");
  else rung->rung = LT_MAX(rung->rung, index + 1);
  rung->idle_polls = 0;
  make_caches_stale();
  while (rung->taken < rung->rung && take_packet(rung)) rung->taken++;
}

// A second look with no packet in between is a wait for room.
static uint64_t read_index(const hsa_queue_t *shown) {
  queue *asked = existing(shown);
  if (asked->idle_polls++ && asked->read < asked->taken &&
      !advance_work(&asked->packets[asked->read % shown->size]->base))
    core_pause();
  return asked->read;
}

#define INDEX_READERS(order)                                                                       \
  uint64_t hsa_queue_load_read_index_##order(const hsa_queue_t *shown) {                           \
    ENTER_WITHOUT_STATUS();                                                                        \
    return read_index(shown);                                                                      \
  }                                                                                                \
  uint64_t hsa_queue_load_write_index_##order(const hsa_queue_t *shown) {                          \
    ENTER_WITHOUT_STATUS();                                                                        \
    return existing(shown)->written;                                                               \
  }
INDEX_READERS(relaxed)
INDEX_READERS(scacquire)

#define INDEX_WRITERS(order)                                                                       \
  uint64_t hsa_queue_add_write_index_##order(const hsa_queue_t *shown, uint64_t value) {           \
    ENTER_WITHOUT_STATUS();                                                                        \
    return (existing(shown)->written += value) - value;                                            \
  }                                                                                                \
  void hsa_queue_store_write_index_##order(const hsa_queue_t *shown, uint64_t value) {             \
    ENTER_WITHOUT_STATUS();                                                                        \
    existing(shown)->written = value;                                                              \
  }
INDEX_WRITERS(relaxed)
INDEX_WRITERS(screlease)
