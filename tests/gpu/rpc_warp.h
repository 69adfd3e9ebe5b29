// The device's side of an RPC port, played by a host thread. It shares nothing with the server and
// knows only the client's bytes.
#ifndef LIGHTER_TESTS_RPC_WARP_H
#define LIGHTER_TESTS_RPC_WARP_H

#include "base/compiler.h"

#include <stdatomic.h>

enum { WARP_MOST_LANES = 64, WARP_MOST_BYTES = 512 };

typedef struct {
  const uint64_t *client;
  size_t client_size, lane_count;
  size_t port;
  uint64_t lanes;

  _Atomic uint32_t *inbox, *outbox; // these are set by opening it
  uint64_t (*packets)[8];
  bool has_received;
} warp;

#define FOR_EACH_LANE(lane, it)                                                                    \
  for (size_t lane = 0; lane < (it)->lane_count; lane++)                                           \
    if ((it)->lanes >> lane & 1)

typedef struct {
  size_t size;
  char bytes[WARP_MOST_BYTES];
} warp_string;

void warp_open(warp *it, uint32_t opcode);
// The same words from every lane.
void warp_send(warp *it, uint64_t first, uint64_t second, uint64_t third);
void warp_receive(warp *it);

// One string for each lane.
void warp_send_strings(warp *it, const warp_string *strings);
void warp_receive_strings(warp *it, warp_string *strings);
void warp_send_text(warp *it, const char *text, size_t size);

// All of a printf that follows the stream. Each lane's result is then in its first word.
void warp_printf(warp *it, const warp_string *formats, const warp_string *arguments);

#endif
