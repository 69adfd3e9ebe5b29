// What carries the protocol between the host and one worker. A failure means that the worker is
// lost for good.
#ifndef LIGHTER_BACKEND_REMOTE_TRANSPORT_H
#define LIGHTER_BACKEND_REMOTE_TRANSPORT_H

#include "backend/backend.h"
#include "backend/remote/protocol.h"

typedef struct lt_link lt_link;

typedef enum { LT_STREAM_TO_WORKER, LT_STREAM_TO_HOST, LT_STREAM_NOTICE } lt_stream_kind;

typedef struct {
  lt_stream_kind kind;
  lt_range host;
  const lt_batch *to_notify;
} lt_stream;

// Serves one request at a time. The worker serves different channels side by side.
typedef struct {
  unsigned char *request; // room for LT_MESSAGE_BYTES
  lt_verdict *verdict;    // null if the transport reports no faults
  uint32_t number;        // for its streams
  size_t reply_size;      // of a call that is polled
  LT_VECTOR(lt_range) results;
  LT_VECTOR(lt_stream) streams; // the first `test` or `receive` completes these
} lt_channel;

// It points into the channel, and lasts until that is used again.
typedef struct {
  const lt_fault *fault; // null for a reply
  bool is_failure;
  lt_bytes bytes;
} lt_arrival;

// Any thread may call, with no lock held; one at a time for a channel. A failure is a message for
// the caller to free, and leaves the results unset. The link owns its channels. From a request to
// its reply, the channel and the host memory of its streams stay as they are.
typedef struct {
  // May wait until another thread returns one. Each is returned, also after a failure.
  lt_status (*take_channel)(lt_link *link, lt_channel **channel);
  void (*return_channel)(lt_link *link, lt_channel *channel);
  // These two return at once, and leave a failure to `receive`.
  void (*send_request)(lt_channel *channel, size_t size);
  void (*send_verdict)(lt_channel *channel);
  // Waits for the reply or a fault, and meanwhile prints what the kernel prints.
  lt_status (*receive)(lt_link *link, lt_channel *channel, lt_arrival *arrival);
  // The same without waiting: true once `receive` has something to return.
  bool (*test)(lt_link *link, lt_channel *channel);
  // Optional: false if the channel must not stay taken with no thread waiting on it.
  bool (*may_poll)(const lt_link *link, const lt_channel *channel);

  // Optional: where the host can read and write this device memory itself, or null.
  void *(*reach)(const lt_link *link, uintptr_t address, size_t size);
  bool has_streams;
} lt_transport;

#endif
