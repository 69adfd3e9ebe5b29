// The ports' memory, and the thread that watches them.
#include "kernel/llvm/rpc.h"

#include "base/backoff.h"
#include "base/thread.h"
#include "kernel/llvm/rpc_port.h"

#include <unistd.h>

typedef struct {
  uint64_t lanes;
  uint32_t opcode;
} port_header;

// A client is the count of ports, a word for each address below, and a lock bit for each port that
// it could have. The doorbell stays zero, which tells the device that the host polls.
static const struct client_layout {
  size_t size, most_ports, doorbell_size;
} layouts[] = {{552, 4096, 0}, {2096, 16384, 64}};

struct lt_rpc_server {
  lt_memory shared;
  uint32_t port_count, lane_count;
  _Atomic uint32_t *host_words, *device_words;
  port_header *headers;
  lt_rpc_packet *packets;
  lt_rpc_heap heap;
  lt_mutex serving; // held for a whole exchange

  atomic_uint kernels;
  pthread_mutex_t lock; // for the thread's sleep
  pthread_cond_t wake;
  bool is_closing;
  pthread_t thread;
  pid_t process;
};

static bool has_request(const lt_rpc_server *server, size_t index) {
  return server->device_words[index] != server->host_words[index];
}

static void serve_port(lt_rpc_server *server, size_t index) {
  port_header header = server->headers[index];
  lt_rpc_port port = {.host_word = &server->host_words[index],
                      .device_word = &server->device_words[index],
                      .packets = &server->packets[index * server->lane_count],
                      .lanes =
                          header.lanes & UINT64_MAX >> (LT_RPC_MOST_LANES - server->lane_count),
                      .kernels = &server->kernels};
  if (port.lanes) lt_rpc_call_serve(&port, header.opcode, &server->heap);
  else *port.host_word = *port.device_word;
}

// False if nothing was asked.
static bool serve_all(lt_rpc_server *server) {
  bool has_served = false;
  for (size_t i = 0, count = server->port_count; i < count; i++) {
    if (LT_LIKELY(!has_request(server, i))) continue;
    lt_mutex_lock(&server->serving);
    if (has_request(server, i)) serve_port(server, i);
    lt_mutex_unlock(&server->serving);
    has_served = true;
  }
  return has_served;
}

// False once the server closes.
static bool await_kernels(lt_rpc_server *server, lt_backoff *backoff) {
  pthread_mutex_lock(&server->lock);
  for (; !server->kernels && !server->is_closing; *backoff = (lt_backoff){0})
    pthread_cond_wait(&server->wake, &server->lock);
  bool is_open = !server->is_closing;
  pthread_mutex_unlock(&server->lock);
  return is_open;
}

static void *poll_ports(void *argument) {
  for (lt_backoff backoff = {0}; await_kernels(argument, &backoff); lt_backoff_wait(&backoff))
    if (serve_all(argument)) backoff = (lt_backoff){0};
  return NULL;
}

static lt_status start_thread(lt_rpc_server *server) {
  int error = lt_thread_start(&server->thread, NULL, poll_ports, server);
  return error ? lt_fail("cannot start a thread for the kernels' calls: %s", strerror(error))
               : LT_OK;
}

static lt_status make_ports(lt_rpc_server *server, const struct client_layout *layout) {
  size_t ports = server->port_count;
  size_t headers_at = layout->doorbell_size + 2 * ports * sizeof(uint32_t);
  size_t packets_at = headers_at + ports * sizeof(port_header);
  size_t size = packets_at + ports * server->lane_count * sizeof(lt_rpc_packet);
  lt_kernel_image *image = server->heap.image;
  if (!image->services->grow(image, &server->shared, size))
    return lt_fail("cannot allocate %zu bytes of pinned memory for the kernels' calls", size);
  char *start = memset((void *)server->shared.address, 0, packets_at);
  server->host_words = (_Atomic uint32_t *)(start + layout->doorbell_size);
  server->device_words = server->host_words + ports;
  server->headers = (port_header *)(start + headers_at);
  server->packets = (lt_rpc_packet *)(start + packets_at);
  lt_status status = start_thread(server);
  if (status) image->services->release(image, server->shared);
  return status;
}

static void write_client(const lt_rpc_server *server, const struct client_layout *layout,
                         void *client) {
  uint64_t words[6] = {server->port_count}, *next = &words[1];
  if (layout->doorbell_size) *next++ = server->shared.address;
  *next++ = (uintptr_t)server->host_words;
  *next++ = (uintptr_t)server->device_words;
  *next++ = (uintptr_t)server->headers;
  *next = (uintptr_t)server->packets;
  memcpy(client, words, sizeof words);
}

lt_status lt_rpc_open(lt_kernel_image *image, lt_range client, lt_rpc_server **server) {
  const struct client_layout *layout = &layouts[client.size != layouts[0].size];
  if (client.size != layout->size)
    return lt_fail("its __llvm_rpc_client has %zu bytes, so it comes from a C library whose "
                   "calls to the host are not supported",
                   client.size);
  assert(image->warp_size && image->warp_size <= LT_RPC_MOST_LANES);
  lt_rpc_server *opened = malloc(sizeof *opened);
  if (!opened) return lt_out_of_memory();
  // With a port for each resident warp, none waits for another.
  *opened =
      (lt_rpc_server){.port_count = (uint32_t)LT_MIN(
                          LT_MAX(image->device->limits.resident_warps, 1), layout->most_ports),
                      .lane_count = image->warp_size,
                      .shared.kind = LT_MEMORY_PINNED_HOST,
                      .heap.image = image,
                      .lock = PTHREAD_MUTEX_INITIALIZER,
                      .wake = PTHREAD_COND_INITIALIZER,
                      .process = getpid()};
  lt_status status = make_ports(opened, layout);
  if (status) {
    free(opened);
    return status;
  }
  write_client(opened, layout, (void *)client.address);
  *server = opened;
  return LT_OK;
}

void lt_rpc_close(lt_rpc_server *server) {
  if (server->process != getpid()) return; // the child of a fork has no thread to end
  pthread_mutex_lock(&server->lock);
  server->is_closing = true;
  pthread_cond_signal(&server->wake);
  pthread_mutex_unlock(&server->lock);
  pthread_join(server->thread, NULL);
  lt_rpc_heap_destroy(&server->heap);
  server->heap.image->services->release(server->heap.image, server->shared);
  free(server);
}

void lt_rpc_begin(lt_rpc_server *server) {
  if (server->kernels++) return;
  pthread_mutex_lock(&server->lock);
  pthread_cond_signal(&server->wake);
  pthread_mutex_unlock(&server->lock);
}

// A warp does not wait for free or exit. Serving those here spares a round trip to the thread.
void lt_rpc_end(lt_rpc_server *server) {
  server->kernels--;
  serve_all(server);
  if (!server->kernels) lt_rpc_heap_trim(&server->heap);
}
