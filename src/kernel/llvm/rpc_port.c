#include "kernel/llvm/rpc_port.h"

#include "base/backoff.h"

#include <stdlib.h>
#include <string.h>

// A string's first packet starts with its size.
enum { FIRST_BYTES = sizeof(lt_rpc_packet) - sizeof(uint64_t) };

void lt_rpc_port_await(lt_rpc_port *port) {
  for (lt_backoff backoff = {0}; port->lanes; lt_backoff_wait(&backoff)) {
    // Read first: a kernel's last packets arrive before its end is known.
    bool have_ended = !*port->kernels;
    if (*port->device_word != *port->host_word) return;
    if (have_ended) port->lanes = 0;
  }
}

void lt_rpc_port_send(lt_rpc_port *port) {
  uint32_t device_word = *port->device_word;
  if (port->lanes) atomic_store_explicit(port->host_word, device_word, memory_order_release);
  port->has_received = false;
}

void lt_rpc_port_close(lt_rpc_port *port) {
  if (port->has_received) lt_rpc_port_send(port);
}

void lt_rpc_port_receive(lt_rpc_port *port) {
  if (port->has_received) lt_rpc_port_send(port);
  lt_rpc_port_await(port);
  port->has_received = true;
}

char *lt_rpc_string_create(uint64_t size) { return size < 2 * LT_GIB ? calloc(size + 1, 1) : NULL; }

void lt_rpc_strings_free(lt_rpc_strings *strings) {
  for (int lane = 0; lane < LT_RPC_MOST_LANES; lane++) free(strings->at[lane]);
  *strings = (lt_rpc_strings){0};
}

void lt_rpc_port_receive_strings(lt_rpc_port *port, lt_rpc_strings *strings) {
  lt_rpc_strings_free(strings);
  lt_rpc_port_receive(port);
  size_t longest = 0;
  LT_RPC_FOR_EACH_LANE(lane, port) {
    size_t size = strings->size[lane] = port->packets[lane].words[0];
    longest = LT_MAX(longest, size);
    if ((strings->at[lane] = lt_rpc_string_create(size)))
      memcpy(strings->at[lane], &port->packets[lane].words[1], LT_MIN(size, FIRST_BYTES));
  }
  for (size_t done = FIRST_BYTES; done < longest && port->lanes; done += sizeof(lt_rpc_packet)) {
    lt_rpc_port_receive(port);
    LT_RPC_FOR_EACH_LANE(lane, port) {
      if (!strings->at[lane] || done >= strings->size[lane]) continue;
      memcpy(strings->at[lane] + done, &port->packets[lane],
             LT_MIN(strings->size[lane] - done, sizeof(lt_rpc_packet)));
    }
  }
}

void lt_rpc_port_send_strings(lt_rpc_port *port, const lt_rpc_strings *strings) {
  size_t longest = 0;
  lt_rpc_port_await(port);
  LT_RPC_FOR_EACH_LANE(lane, port) {
    size_t size = port->packets[lane].words[0] = strings->size[lane];
    longest = LT_MAX(longest, size);
    if (size) memcpy(&port->packets[lane].words[1], strings->at[lane], LT_MIN(size, FIRST_BYTES));
  }
  lt_rpc_port_send(port);
  for (size_t done = FIRST_BYTES; done < longest && port->lanes; done += sizeof(lt_rpc_packet)) {
    lt_rpc_port_await(port);
    LT_RPC_FOR_EACH_LANE(lane, port) {
      if (done >= strings->size[lane]) continue;
      memcpy(&port->packets[lane], strings->at[lane] + done,
             LT_MIN(strings->size[lane] - done, sizeof(lt_rpc_packet)));
    }
    lt_rpc_port_send(port);
  }
}
