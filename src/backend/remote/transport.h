// What carries the protocol between the host and one worker. A failure means that the worker is
// lost for good.
#ifndef LIGHTER_BACKEND_REMOTE_TRANSPORT_H
#define LIGHTER_BACKEND_REMOTE_TRANSPORT_H

#include "backend/backend.h"
#include "backend/remote/protocol.h"

typedef struct lt_link lt_link;

// Serves one request at a time. The worker serves different channels side by side.
typedef struct {
  unsigned char *request; // room for LT_MESSAGE_BYTES
  lt_verdict *verdict;
} lt_channel;

// It points into the channel.
typedef struct {
  const lt_fault *fault; // null for a reply
  bool is_failure;
  lt_bytes bytes;
} lt_arrival;

typedef struct {
  lt_status (*connect)(lt_link **link);

  lt_status (*take_channel)(lt_link *link, lt_channel **channel);
  void (*return_channel)(lt_link *link, lt_channel *channel);
  void (*send_request)(lt_channel *channel, size_t size);
  void (*send_verdict)(lt_channel *channel);
  lt_status (*receive)(lt_link *link, lt_channel *channel, lt_arrival *arrival);

  bool (*allocate)(lt_link *link, lt_memory *memory);
  void (*release)(lt_link *link, lt_memory memory);
  // Where the host can read and write this device memory itself, or null.
  void *(*reach)(const lt_link *link, uintptr_t address, size_t size);
} lt_transport;

#endif
