// The packet processor: the order in which packets run, and their fences.
#ifndef LIGHTER_TESTS_HSA_PACKETS_H
#define LIGHTER_TESTS_HSA_PACKETS_H

#include "queues.h"
#include "work.h"

typedef union {
  hsa_kernel_dispatch_packet_t dispatch;
  hsa_barrier_and_packet_t barrier;
  unsigned char bytes[64];
} any_packet;

typedef struct packet {
  work base;
  queue *queue;
  uint64_t index;
  any_packet contents;
  hsa_status_t error; // raised when its turn comes
  size_t arguments_size;
  unsigned char arguments[]; // as they were when the doorbell rang
} packet;

// Submits the packet at `taken`. False if its slot is still invalid.
bool take_packet(queue *source);

#endif
