#include "fixture.h"

#include <semaphore.h>
#include <string.h>

#define RING_SAYS(reason) SAYS(hsa_signal_store_screlease, reason)
#define WAIT_SAYS(reason) SAYS(hsa_signal_wait_scacquire, reason)

enum {
  BARRIER = 1 << HSA_PACKET_HEADER_BARRIER,
  ACQUIRE = HSA_FENCE_SCOPE_SYSTEM << HSA_PACKET_HEADER_SCACQUIRE_FENCE_SCOPE,
  RELEASE = HSA_FENCE_SCOPE_SYSTEM << HSA_PACKET_HEADER_SCRELEASE_FENCE_SCOPE,
};

typedef struct {
  void *launch_environment;
  int *counter;
  uint32_t teams[3];
  uint16_t threads[3];
  char unused[46];
  uint16_t dimensions;
  char more_unused[190];
} arguments;

static hsa_queue_t *queue;
static hsa_kernel_dispatch_packet_t packet;
static arguments *given;
static sem_t raised;
static int error;

static void note_error(hsa_status_t status, hsa_queue_t *source, void *data) {
  CHECK(source == queue && data == &raised);
  error = (int)status;
  sem_post(&raised);
}

static hsa_status_t note_fault(const hsa_amd_event_t *event, void *data) {
  CHECK_EQUAL(event->memory_fault.agent.handle, gpu.handle);
  note_error((hsa_status_t)HSA_STATUS_ERROR_MEMORY_FAULT, queue, data);
  return HSA_STATUS_SUCCESS;
}

static hsa_status_t note_kernel(hsa_executable_t executable, hsa_executable_symbol_t symbol,
                                void *object) {
  (void)executable;
  hsa_symbol_kind_t kind;
  OK(hsa_executable_symbol_get_info(symbol, HSA_EXECUTABLE_SYMBOL_INFO_TYPE, &kind));
  if (kind != HSA_SYMBOL_KIND_KERNEL) return HSA_STATUS_SUCCESS;
  return hsa_executable_symbol_get_info(symbol, HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_OBJECT, object);
}

// Leaves a packet that is right in every way.
static void prepare(void) {
  start();
  sem_init(&raised, 0, 0);
  OK(hsa_amd_register_system_event_handler(note_fault, &raised));
  OK(hsa_queue_create(gpu, 64, HSA_QUEUE_TYPE_MULTI, note_error, &raised, 0, 0, &queue));
  given = allocate_for_gpu(kernarg_pool, sizeof *given + 8);
  *given = (arguments){.counter = allocate_for_gpu(host_pool, 4),
                       .teams = {1, 1, 1},
                       .threads = {64, 1, 1},
                       .dimensions = 1};
  *given->counter = 0;
  packet =
      (hsa_kernel_dispatch_packet_t){.header = HSA_PACKET_TYPE_KERNEL_DISPATCH | ACQUIRE | RELEASE,
                                     .setup = 1,
                                     .workgroup_size_x = 64,
                                     .workgroup_size_y = 1,
                                     .workgroup_size_z = 1,
                                     .grid_size_x = 64,
                                     .grid_size_y = 1,
                                     .grid_size_z = 1,
                                     .private_segment_size = 16384,
                                     .group_segment_size = 4096,
                                     .kernarg_address = given,
                                     .completion_signal = done};
  program opened = open_program(NULL);
  OK(load_program(opened, gpu));
  OK(hsa_executable_freeze(opened.executable, NULL));
  OK(hsa_executable_iterate_symbols(opened.executable, note_kernel, &packet.kernel_object));
}

static void push(const void *contents) {
  uint64_t index = hsa_queue_add_write_index_relaxed(queue, 1);
  memcpy((char *)queue->base_address + index % queue->size * sizeof packet, contents,
         sizeof packet);
  hsa_signal_store_screlease(queue->doorbell_signal, (hsa_signal_value_t)index);
}

static void expect_error(int status) {
  push(&packet);
  CHECK_EQUAL(await(done), 1);
  sem_wait(&raised);
  CHECK_EQUAL(error, status);
}

#define BAD_PACKET(name, change, status, said)                                                     \
  TEST(name, .output = said) {                                                                     \
    prepare();                                                                                     \
    change;                                                                                        \
    expect_error(HSA_STATUS_ERROR_##status);                                                       \
  }

BAD_PACKET(an_unknown_type, packet.header |= 0x40, INVALID_PACKET_FORMAT,
           RING_SAYS("the type is neither a kernel dispatch nor a barrier-AND"))
BAD_PACKET(a_reserved_field, packet.reserved2 = 1, INVALID_PACKET_FORMAT,
           RING_SAYS("a reserved field is not 0"))
BAD_PACKET(no_dimensions, packet.setup = 0, INCOMPATIBLE_ARGUMENTS,
           RING_SAYS("the number of dimensions is not 1, 2 or 3"))
BAD_PACKET(an_unused_dimension, packet.grid_size_y = 2, INCOMPATIBLE_ARGUMENTS,
           RING_SAYS("an unused dimension is not 1"))
BAD_PACKET(a_grid_counted_in_groups, packet.grid_size_x = 1, INCOMPATIBLE_ARGUMENTS,
           RING_SAYS("a work-group is empty or larger than the grid"))
BAD_PACKET(a_grid_over_the_limit, (packet.setup = 2, packet.grid_size_y = 1U << 26),
           INCOMPATIBLE_ARGUMENTS, RING_SAYS("the grid is over the limit"))
BAD_PACKET(a_group_over_the_kernels_limit, packet.grid_size_x = packet.workgroup_size_x = 512,
           INCOMPATIBLE_ARGUMENTS, RING_SAYS("the work-group is over the limit"))
BAD_PACKET(too_much_group_memory, packet.group_segment_size = 65537, INVALID_ALLOCATION,
           RING_SAYS("the group segment is over the limit"))
BAD_PACKET(too_little_group_memory, packet.group_segment_size = 0, INVALID_ALLOCATION,
           RING_SAYS("the group segment is smaller than the kernel's"))
BAD_PACKET(an_unknown_kernel, packet.kernel_object += 64, INVALID_CODE_OBJECT,
           RING_SAYS("this agent has no such kernel"))
BAD_PACKET(misaligned_arguments, packet.kernarg_address = (char *)given + 8, INVALID_ARGUMENT,
           RING_SAYS("the arguments are misaligned"))
BAD_PACKET(no_room_for_hidden_arguments,
           packet.kernarg_address = allocate_for_gpu(kernarg_pool, 16), INVALID_ARGUMENT,
           RING_SAYS("the arguments do not fit in an allocation of kernarg memory"))
BAD_PACKET(arguments_in_another_pool, packet.kernarg_address = allocate_for_gpu(host_pool, 512),
           INVALID_ARGUMENT,
           RING_SAYS("the arguments do not fit in an allocation of kernarg memory"))
BAD_PACKET(a_wrong_hidden_argument, given->teams[0] = 64, INVALID_ARGUMENT,
           RING_SAYS("hidden_block_count_x disagrees with the packet"))
BAD_PACKET(a_null_pointer_in_a_kernel, given->counter = NULL, MEMORY_FAULT, "")
BAD_PACKET(memory_that_was_not_allowed, given->counter = allocate_from(host_pool, 4), MEMORY_FAULT,
           WAIT_SAYS("a kernel is given memory that its agent was not allowed to access"))

TEST(missing_fences,
     .output = WAIT_SAYS("a kernel has no system acquire after a write from outside")
         WAIT_SAYS("the host waits for a kernel that has no system release")) {
  prepare();
  packet.header = HSA_PACKET_TYPE_KERNEL_DISPATCH;
  push(&packet);
  CHECK_EQUAL(await(done), 0);
}

TEST(arguments_used_again_too_soon,
     .output = WAIT_SAYS("a kernel's arguments are changed before it has finished")) {
  prepare();
  push(&packet);
  given->launch_environment = given;
  CHECK_EQUAL(await(done), 0);
}

TEST(only_barriers_order_packets) {
  prepare();
  push(&packet);
  packet.completion_signal = new_signal();
  push(&packet);
  CHECK_EQUAL(*given->counter, 0);
  CHECK_EQUAL(await(packet.completion_signal), 0);
  CHECK_EQUAL(*given->counter, 1);
  hsa_barrier_and_packet_t barrier = {.header = HSA_PACKET_TYPE_BARRIER_AND | BARRIER,
                                      .dep_signal = {[4] = new_signal()}};
  push(&barrier);
  packet.completion_signal = new_signal();
  push(&packet);
  CHECK_EQUAL(await(packet.completion_signal), 1);
  CHECK_EQUAL(*given->counter, 2);
  hsa_signal_store_screlease(barrier.dep_signal[4], 0);
  CHECK_EQUAL(await(packet.completion_signal), 0);
  CHECK_EQUAL(*given->counter, 3);
}

TEST(a_full_queue, .output = RING_SAYS("a packet is written to a full queue")) {
  prepare();
  for (uint32_t i = 0; i <= queue->size; i++) push(&packet);
}

TEST(wrong_queues,
     .output = SAYS(hsa_queue_create, "the size is not a power of two within the limit")
         SAYS(hsa_queue_create, "the agent has no queues")
             SAYS(hsa_queue_destroy, "no such queue")) {
  prepare();
  FAILS(hsa_queue_create(gpu, 100, HSA_QUEUE_TYPE_MULTI, NULL, NULL, 0, 0, &queue),
        INVALID_ARGUMENT);
  FAILS(hsa_queue_create(cpu, 64, HSA_QUEUE_TYPE_MULTI, NULL, NULL, 0, 0, &queue),
        INVALID_QUEUE_CREATION);
  OK(hsa_queue_destroy(queue));
  FAILS(hsa_queue_destroy(queue), INVALID_QUEUE);
}
