// What the ranks of a cluster job send each other, around the remote back end's protocol.
#ifndef LIGHTER_BACKEND_CLUSTER_MESSAGES_H
#define LIGHTER_BACKEND_CLUSTER_MESSAGES_H

#include "backend/backend.h"
#include "backend/remote/protocol.h"

// So that versions can refuse each other, these never change: the first two tags, the text at the
// start of a greeting, and the kinds of notice up to LT_NOTICE_FAREWELL.
#define LT_CLUSTER_VERSION "Lighter " LIGHTER_VERSION " (protocol 1)"
enum { LT_TAG_GREETING, LT_TAG_NOTICE, LT_TAG_REQUEST, LT_TAG_OF_CHANNELS };

// MPI promises tags up to 32,767. Each of the program's threads uses one or two channels at a time.
enum { LT_CLUSTER_MOST_CHANNELS = 16000, LT_WORKER_MOST_DEVICES = 64 };

static inline int lt_reply_tag(uint32_t channel) { return LT_TAG_OF_CHANNELS + 2 * (int)channel; }
static inline int lt_stream_tag(uint32_t channel) { return lt_reply_tag(channel) + 1; }

typedef struct {
  lt_device_traits traits;
  lt_device_info info;
} lt_greeted_device;

// A worker's first message. Only the devices that it has are sent, its GPUs first.
typedef struct {
  char version[64], host[64];
  char failure[256]; // why it cannot work; empty if it can
  lt_greeted_device devices[LT_WORKER_MOST_DEVICES];
} lt_greeting;

typedef enum {
  LT_NOTICE_HEARTBEAT,
  LT_NOTICE_DISMISSAL, // the last from rank 0
  LT_NOTICE_FAREWELL,  // the last from a worker
  LT_NOTICE_FAILURE,   // the worker can serve no more
  LT_NOTICE_EXIT,      // a kernel called exit
  LT_NOTICE_CPU_LIMIT, // the worker got SIGXCPU for its own use of time
} lt_notice_kind;

// The first three and the last are sent as their kind alone.
typedef struct {
  uint32_t kind;
  int32_t channel; // whose request it came of, or -1
  int32_t exit_status;
  char text[256];
} lt_notice;

typedef struct {
  uint16_t channel, device;
  int32_t number; // the program's for that device
} lt_request_head;

typedef struct {
  lt_request_head head;
  unsigned char commands[LT_MESSAGE_BYTES];
} lt_request;

// Output of kernels comes before the reply proper.
typedef enum { LT_REPLY_RESULTS, LT_REPLY_FAILURE, LT_REPLY_OUTPUT } lt_reply_kind;

typedef struct {
  uint64_t kind;
  unsigned char bytes[LT_MESSAGE_BYTES];
} lt_reply;

#endif
