// The ports' memory, and the thread that watches them.
#include "kernel/llvm/rpc.h"

#include "backend/host_calls.h"
#include "base/backoff.h"
#include "base/log.h"
#include "base/thread.h"
#include "kernel/llvm/rpc_port.h"

#include <time.h>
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
  const struct client_layout *layout;
  lt_memory shared;
  uint32_t port_count, lane_count;
  _Atomic uint32_t *host_words, *device_words;
  port_header *headers;
  lt_rpc_packet *packets;
  lt_rpc_heap heap;
  lt_mutex serving; // held for a whole exchange

  atomic_uint kernels;
  atomic_bool is_used;                 // a kernel has made a call
  atomic_bool is_asleep, has_launched; // until then: the thread needs waking, and need not sleep
  pthread_mutex_t lock;                // for the thread's sleep
  pthread_cond_t wake;
  bool is_closing;
  pthread_t thread;
  pid_t process;
};

static bool has_request(const lt_rpc_server *server, size_t index) {
  return server->device_words[index] != server->host_words[index];
}

// What a client starts with. The host's end has the same, with its two arrays of words swapped.
static void write_end(const lt_rpc_server *server, bool is_host, void *end) {
  uint64_t words[6] = {server->port_count}, *next = &words[1];
  if (server->layout->doorbell_size) *next++ = server->shared.address;
  *next++ = (uintptr_t)(is_host ? server->device_words : server->host_words);
  *next++ = (uintptr_t)(is_host ? server->host_words : server->device_words);
  *next++ = (uintptr_t)server->headers;
  *next = (uintptr_t)server->packets;
  memcpy(end, words, sizeof words);
}

// A handler was compiled with LLVM's header, and carries out the exchange through this.
typedef struct {
  void *end;
  uint64_t own_lanes;
  uint32_t lane_count, index, host_word;
  bool has_received, owns_packets;
} handler_port;

// False if none knows the opcode. They may rely on LLVM's having one thread for all devices.
static bool ask_handlers(lt_rpc_server *server, size_t index) {
  enum { UNKNOWN_OPCODE = 0x1001, LARGEST_END = 2096 };
  static lt_mutex lock;
  uint64_t end[LARGEST_END / sizeof(uint64_t)] = {0};
  write_end(server, true, end);
  handler_port port = {end,   1,   server->lane_count, (uint32_t)index, server->host_words[index],
                       false, true};
  unsigned result = UNKNOWN_OPCODE, opcode = server->headers[index].opcode;
  lt_mutex_lock(&lock);
  for (const lt_host_call_handler *each = lt_host_call_handlers; each && result == UNKNOWN_OPCODE;
       each = each->next)
    result = each->function(&port, server->lane_count);
  lt_mutex_unlock(&lock);
  if (result == UNKNOWN_OPCODE) return false;
  if (result)
    lt_log_warning(
        NULL, &lock,
        lt_fail("the program's handler failed on a kernel's call (opcode 0x%08x)", opcode));
  if (port.owns_packets) server->host_words[index] = !port.host_word;
  return true;
}

static void serve_port(lt_rpc_server *server, size_t index) {
  server->is_used = true;
  if (lt_host_call_handlers && ask_handlers(server, index)) return;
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

// From clang 20 on every image has a client, and few use it. So up to the first call the thread
// only looks now and then, and launches wake it only after a second without any.
static void await_first_call(lt_rpc_server *server) {
  enum { NAP_NS = 10000000, QUIET_NAPS = 100, SECOND = 1000000000 };
  pthread_mutex_lock(&server->lock);
  for (int quiet = QUIET_NAPS; !server->is_used && !server->is_closing; quiet++) {
    server->is_asleep = quiet >= QUIET_NAPS;
    if (server->kernels || atomic_exchange(&server->has_launched, false)) quiet = 0;
    if (quiet >= QUIET_NAPS) {
      pthread_cond_wait(&server->wake, &server->lock);
      continue;
    }
    server->is_asleep = false;
    struct timespec end;
    clock_gettime(CLOCK_MONOTONIC, &end);
    end.tv_sec += (end.tv_nsec + NAP_NS) / SECOND;
    end.tv_nsec = (end.tv_nsec + NAP_NS) % SECOND;
    pthread_cond_clockwait(&server->wake, &server->lock, CLOCK_MONOTONIC, &end);
    pthread_mutex_unlock(&server->lock);
    if (server->kernels) serve_all(server);
    pthread_mutex_lock(&server->lock);
  }
  pthread_mutex_unlock(&server->lock);
}

static void *poll_ports(void *argument) {
  await_first_call(argument);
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
      (lt_rpc_server){.layout = layout,
                      .port_count = (uint32_t)LT_MIN(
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
  write_end(opened, false, (void *)client.address);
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
  if (!server->is_used) server->has_launched = true;
  if (!server->is_used && !server->is_asleep) return;
  pthread_mutex_lock(&server->lock);
  pthread_cond_signal(&server->wake);
  pthread_mutex_unlock(&server->lock);
}

// A warp does not wait for free or exit. Serving those here spares a round trip to the thread.
// Neither is an image's first call, but one for a handler may be.
void lt_rpc_end(lt_rpc_server *server) {
  server->kernels--;
  if (!server->is_used && !lt_host_call_handlers) return;
  serve_all(server);
  if (!server->kernels) lt_rpc_heap_trim(&server->heap);
}
