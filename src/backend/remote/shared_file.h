// The memory files that the host shares with a worker on the same machine, and the layout of the
// first: a header and the channels. Each is a file of its own, since `ulimit -f` limits each.
#ifndef LIGHTER_BACKEND_REMOTE_SHARED_FILE_H
#define LIGHTER_BACKEND_REMOTE_SHARED_FILE_H

#include "backend/remote/protocol.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>

enum { LT_MOST_CHANNELS = 1024, LT_FIRST_SHARED_DESCRIPTOR = 3 };

// In the order of their descriptors in the worker.
enum { LT_SHARED_HEADER, LT_SHARED_OWN, LT_SHARED_SPARE, LT_SHARED_COMMON, LT_SHARED_FILES };

// One side counts events, and one thread of the other waits.
typedef struct {
  atomic_uint count, has_sleeper;
} lt_eventcount;

void lt_eventcount_advance(lt_eventcount *events);

// Waits for an event after the `*seen` so far, and counts it. With `patience_ms` above 0, returns
// false after about that long, or when lt_eventcount_interrupt is called.
bool lt_eventcount_await(lt_eventcount *events, unsigned *seen, int patience_ms);

void lt_eventcount_interrupt(lt_eventcount *events);

typedef enum { LT_POST_RESULTS, LT_POST_FAILURE, LT_POST_FAULT, LT_POST_TEXT } lt_post_kind;

// A short message shares the eventcount's cache line.
typedef struct {
  _Alignas(LT_CACHE_LINE) lt_eventcount posted;
  uint32_t size, kind;
  unsigned char bytes[LT_MESSAGE_BYTES];
} lt_mailbox;

// A piece of what a kernel has printed.
typedef struct {
  uint32_t file, size;
  char bytes[4096];
} lt_printed_text;

typedef struct {
  lt_mailbox request, reply;
  // The reply's eventcount announces either, and the worker then waits for the verdict's.
  lt_fault fault;
  lt_printed_text text;
  lt_eventcount verdicts;
  lt_verdict verdict;
} lt_shared_channel;

typedef enum { LT_WORKER_RUNS, LT_WORKER_ENDED, LT_WORKER_CALLED_EXIT } lt_worker_state;

typedef struct {
  // From the host, before the worker starts.
  char version[16];
  pid_t host;
  cpu_set_t processors;
  lt_range memory;  // the device's addresses: half for its own file, and half for the spare one
  uintptr_t common; // the address of that file, whose first word says how much of it is mapped
  bool grows;       // that may change, or the next two
  unsigned channel_count;
  uintptr_t in_host_stack;

  _Atomic size_t own_bytes, spare_bytes;
  lt_eventcount new_channel;

  // A monitor stands between them, and holds this robust mutex for as long as it lives.
  pthread_mutex_t monitor_lives;
  atomic_bool has_monitor, is_in_exit;
  int outcome; // as from waitpid
  char last_words[256];
  _Atomic lt_worker_state state;

  _Alignas(LT_WORKER_PAGE) lt_shared_channel channels[];
} lt_shared_header;

static inline size_t lt_shared_header_size(size_t channels) {
  return sizeof(lt_shared_header) + channels * sizeof(lt_shared_channel);
}

#endif
