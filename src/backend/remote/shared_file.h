// The memory file that the host shares with a worker on the same machine: a header, the channels,
// and then device memory.
#ifndef LIGHTER_BACKEND_REMOTE_SHARED_FILE_H
#define LIGHTER_BACKEND_REMOTE_SHARED_FILE_H

#include "backend/remote/protocol.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>

enum { LT_MOST_CHANNELS = 1024, LT_SHARED_DESCRIPTOR = 3, LT_COMMON_DESCRIPTOR = 4 };

// One side rings, and one thread of the other waits.
typedef struct {
  atomic_uint rings, has_sleeper;
} lt_bell;

void lt_bell_ring(lt_bell *bell);

// Waits for a ring after the `*heard` so far, and counts it. With `patience_ms` above 0, returns
// false after about that long, or when lt_bell_disturb is called.
bool lt_bell_wait(lt_bell *bell, unsigned *heard, int patience_ms);

void lt_bell_disturb(lt_bell *bell);

typedef enum { LT_POST_RESULTS, LT_POST_FAILURE, LT_POST_FAULT } lt_post_kind;

// A short message shares the bell's cache line.
typedef struct {
  _Alignas(LT_CACHE_LINE) lt_bell bell;
  uint32_t size, kind;
  unsigned char bytes[LT_MESSAGE_BYTES];
} lt_mailbox;

typedef struct {
  lt_mailbox request, reply;
  lt_fault fault; // announced by the reply's bell
  lt_bell verdict_bell;
  lt_verdict verdict;
} lt_shared_channel;

typedef enum { LT_WORKER_RUNS, LT_WORKER_ENDED, LT_WORKER_CALLED_EXIT } lt_worker_state;

typedef struct {
  // From the host, before the worker starts.
  char version[16];
  pid_t host;
  cpu_set_t processors;
  lt_range memory;     // the device's addresses for the rest of the file
  size_t closed_bytes; // at its end, which start closed
  lt_range common;     // for all of the other file
  uintptr_t in_host_stack;

  lt_bell new_channel;

  // A monitor stands between them, and holds this robust mutex for as long as it lives.
  pthread_mutex_t monitor_lives;
  atomic_bool has_monitor, is_in_exit;
  int outcome; // as from waitpid
  char last_words[256];
  _Atomic lt_worker_state state;

  _Alignas(LT_WORKER_PAGE) lt_shared_channel channels[LT_MOST_CHANNELS];
} lt_shared_header;

// Where device memory starts in the file.
#define LT_SHARED_MEMORY_OFFSET lt_round_up(sizeof(lt_shared_header), 2 * LT_MIB)

#endif
