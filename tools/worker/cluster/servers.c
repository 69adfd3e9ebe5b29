#include "servers.h"

#include "../last_words.h"
#include "../requests.h"
#include "backend/cluster/messaging.h"
#include "backend/cpu/device.h"
#include "base/backoff.h"
#include "ending.h"
#include "output.h"
#include "streams.h"

#include <errno.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>

// By then a listener sleeps as long between polls as the main thread does, which takes over.
#define LISTENING_NS (16 * LT_MILLISECOND)

typedef struct server_thread {
  lt_server server;
  lt_request_head head;
  lt_request *request;
  size_t request_size;
  sem_t call;
  struct server_thread *next_idle;
  lt_reply reply;
} server_thread;

static lt_rank_offer *offer;
static lt_rank_record *record;

// The inbox belongs to whoever listens.
static _Atomic enum listener { NOBODY, MAIN_THREAD, SERVER } listener;
static struct {
  lt_request *buffer;
  lt_message message;
  bool is_open;
} inbox;
static atomic_uint taken_count, busy_count;
static atomic_bool is_closing;

static lt_mutex idle_lock;
static server_thread *idle; // the latest first, as each has its own teams in libomp

static void *need(void *memory) {
  if (!memory) lt_ending_fail(lt_out_of_memory());
  return memory;
}

static void open_inbox(void) {
  if (inbox.is_open) return;
  lt_ending_check(lt_mpi_receive((lt_route){0, LT_TAG_REQUEST}, inbox.buffer, sizeof *inbox.buffer,
                                 &inbox.message));
  inbox.is_open = true;
}

static bool start_listening(enum listener who) {
  enum listener expected = NOBODY;
  for (lt_backoff backoff = {0}; !atomic_compare_exchange_strong(&listener, &expected, who);
       expected = NOBODY) {
    if (expected == SERVER || is_closing) return false;
    lt_backoff_wait(&backoff);
  }
  return true;
}

static void send_reply(server_thread *self, lt_reply_kind kind, size_t size) {
  self->reply.kind = kind;
  lt_ending_check(lt_mpi_deliver((lt_route){0, lt_reply_tag(self->head.channel)}, &self->reply,
                                 sizeof self->reply.kind + size, &(lt_patience){0}));
}

static LT_COLD void send_failure(server_thread *self, lt_status failure) {
  char *text = (char *)self->reply.bytes;
  snprintf(text, sizeof self->reply.bytes, "rank %d on %s: %s", record->rank, offer->greeting.host,
           lt_status_text(failure));
  lt_status_free(failure);
  send_reply(self, LT_REPLY_FAILURE, strlen(text));
}

static void answer(server_thread *self) {
  lt_server *server = &self->server;
  self->head = self->request->head;
  if (self->request_size < sizeof self->head || self->head.channel >= LT_CLUSTER_MOST_CHANNELS ||
      self->head.device >= offer->count || self->head.number < 0)
    lt_ending_fail(lt_damaged_request());
  server->device = &offer->devices[self->head.device];
  lt_status status = lt_server_carry_out(
      server, (lt_bytes){self->request->commands, self->request_size - sizeof self->head},
      lt_served_open(server->device, self->head.number));
  if (server->is_out_of_step) lt_ending_fail(status);
  lt_output_send(self->head.channel);
  if (status) send_failure(self, status);
  else send_reply(self, LT_REPLY_RESULTS, server->result_size);
}

static lt_status check_closing(void *unused) {
  (void)unused;
  return is_closing ? lt_fail("it has been dismissed") : LT_OK;
}

// As the listener. False if nothing came.
static bool hear_request(server_thread *self) {
  open_inbox();
  lt_status status =
      lt_mpi_await(&inbox.message, &(lt_patience){check_closing, .limit_ns = LISTENING_NS});
  if (is_closing) lt_status_free(status);
  else lt_ending_check(status);
  if (is_closing || inbox.message.is_pending) return false;
  lt_request *heard = inbox.buffer;
  inbox.buffer = self->request;
  inbox.is_open = false;
  self->request = heard;
  self->request_size = inbox.message.size;
  atomic_store_explicit(&taken_count, taken_count + 1, memory_order_relaxed);
  return true;
}

static void call_server(void);

static void serve_while_asked(server_thread *self) {
  do {
    bool has_request = hear_request(self);
    // Where requests overlap, or several GPUs wait for theirs, the next must not be kept waiting.
    if (has_request && (busy_count++ > 0 || offer->gpu_count > 1)) call_server();
    else atomic_store_explicit(&listener, NOBODY, memory_order_release);
    if (!has_request) return;
    answer(self);
    busy_count--;
  } while (start_listening(SERVER));
}

static void *serve(void *argument) {
  server_thread *self = argument;
  lt_cpu_self.owner = &self->head;
  for (;;) {
    serve_while_asked(self);
    lt_mutex_lock(&idle_lock);
    self->next_idle = idle;
    idle = self;
    lt_mutex_unlock(&idle_lock);
    while (sem_wait(&self->call) != 0) continue;
  }
  return NULL;
}

static void start_server(void) {
  pthread_t thread;
  server_thread *added = need(calloc(1, sizeof *added));
  added->request = need(calloc(1, sizeof *added->request));
  added->server = (lt_server){.all_devices = offer->devices,
                              .device_count = offer->count,
                              .results = added->reply.bytes,
                              .take_stream = lt_streams_take,
                              .last_kernel = &record->last_kernel};
  sem_init(&added->call, 0, 0);
  errno = pthread_create(&thread, NULL, serve, added);
  if (errno) lt_worker_give_up("cannot start a thread");
}

// The caller listens, and hands that on.
static void call_server(void) {
  listener = SERVER;
  lt_mutex_lock(&idle_lock);
  server_thread *called = idle;
  if (called) idle = called->next_idle;
  lt_mutex_unlock(&idle_lock);
  if (called) sem_post(&called->call);
  else start_server();
}

void lt_servers_prepare(lt_rank_offer *rank_offer, lt_rank_record *rank_record) {
  offer = rank_offer;
  record = rank_record;
  inbox.buffer = need(calloc(1, sizeof *inbox.buffer));
}

void lt_servers_tend(void) {
  static unsigned taken_before;
  // A server that has only just taken a request may well be back in a moment.
  bool is_lively = taken_count != taken_before;
  taken_before = taken_count;
  if (is_lively || !start_listening(MAIN_THREAD)) return;
  open_inbox();
  lt_ending_check(lt_mpi_poll(&inbox.message));
  if (inbox.message.is_pending) listener = NOBODY;
  else call_server();
}

void lt_servers_stop_listening(void) {
  is_closing = true;
  for (lt_backoff backoff = {0}; !start_listening(MAIN_THREAD); lt_backoff_wait(&backoff))
    if (lt_backoff_exceeds(&backoff, 1000)) return; // the listener has failed
  if (inbox.is_open) lt_mpi_withdraw(&inbox.message);
}
