// What one thread of a worker holds while it carries out a request.
#ifndef LIGHTER_WORKER_SERVER_H
#define LIGHTER_WORKER_SERVER_H

#include "backend/remote/protocol.h"
#include "device.h"

typedef struct lt_server lt_server;

// Completes a command's stream whatever happens. It consumes `failure`, which is that of an earlier
// command, and returns the first failure. The stream of a command other than a write, a read or a
// notice goes to `staged`.
typedef lt_status lt_stream_taker(lt_server *server, const lt_command *command,
                                  lt_wire_stream stream, lt_status failure);

// Starts zeroed, up to the fields that the transport sets.
struct lt_server {
  lt_served_device *device; // that the request is for
  lt_served_device *all_devices;
  size_t device_count;
  unsigned char *results;       // room for LT_MESSAGE_BYTES
  lt_stream_taker *take_stream; // null without streams
  lt_label *last_kernel;        // optional: gets the source line of each kernel that starts

  size_t result_size;
  bool is_out_of_step; // the request could not be read to its end
  LT_VECTOR(unsigned char) staged;

  // Work that has been checked but not yet run.
  lt_batch batch;
  lt_launch launch;
  LT_VECTOR(uintptr_t) parameters;
  uint32_t grid[LT_WIRE_GRID_NUMBERS];
  bool spins_briefly;
};

// Room for the next result; null if the reply has none left.
static inline void *lt_server_reserve_result(lt_server *server, size_t size) {
  if (!lt_fits(server->result_size, size, LT_MESSAGE_BYTES)) return NULL;
  server->result_size += size;
  return server->results + server->result_size - size;
}

static inline LT_MUST_USE lt_status lt_server_add_result(lt_server *server, const void *bytes,
                                                         size_t size) {
  void *room = lt_server_reserve_result(server, size);
  if (room) memcpy(room, bytes, size);
  return room ? LT_OK : lt_damaged_request();
}

#endif
