#include "channels.h"

#include "backend/cpu/cpu.h"
#include "backend/cpu/device.h"
#include "base/mutex.h"
#include "base/settings.h"
#include "check/record.h"
#include "kernel_exit.h"
#include "last_words.h"
#include "printing.h"
#include "requests.h"
#include "shared.h"
#include "signals.h"
#include "system_calls.h"

#include <errno.h>
#include <signal.h>
#include <unistd.h>

struct lt_served_channel {
  _Alignas(LT_CACHE_LINE) lt_shared_channel *shared;
  lt_mutex reply_lock;
  atomic_bool is_awaited;
  unsigned verdicts_seen;
};

static lt_served_channel channels[LT_MOST_CHANNELS];
static LT_THREAD_LOCAL lt_served_channel *held_here;

static bool try_to_hold(lt_served_channel *channel) {
  if (!channel || !channel->is_awaited) return false;
  lt_mutex_lock(&channel->reply_lock);
  held_here = channel;
  if (channel->is_awaited) return true;
  lt_channel_let_go(channel);
  return false;
}

lt_served_channel *lt_channel_hold(void) {
  if (try_to_hold(lt_cpu_self.owner)) return lt_cpu_self.owner;
  // A thread that a kernel made itself belongs to no request.
  for (size_t i = 0; i < LT_COUNT_OF(channels); i++)
    if (try_to_hold(&channels[i])) return &channels[i];
  return NULL;
}

const lt_verdict *lt_channel_ask(lt_served_channel *channel, const lt_fault *fault) {
  lt_shared_channel *shared = channel->shared;
  shared->fault = *fault;
  shared->reply.kind = LT_POST_FAULT;
  lt_eventcount_advance(&shared->reply.posted);
  lt_eventcount_await(&shared->verdicts, &channel->verdicts_seen, 0);
  if (lt_shared->grows) lt_status_free(lt_shared_catch_up()); // else carrying it out fails
  return &shared->verdict;
}

void lt_channel_let_go(lt_served_channel *channel) {
  held_here = NULL;
  lt_mutex_unlock(&channel->reply_lock);
}

// A thread that is dying of a fault has its channel already.
static bool post_text(const lt_printed_text *text) {
  lt_served_channel *outer = held_here, *channel = outer ? outer : lt_channel_hold();
  if (!channel) return false;
  lt_shared_channel *shared = channel->shared;
  memcpy(&shared->text, text, offsetof(lt_printed_text, bytes) + text->size);
  shared->reply.kind = LT_POST_TEXT;
  lt_eventcount_advance(&shared->reply.posted);
  lt_eventcount_await(&shared->verdicts, &channel->verdicts_seen, 0);
  if (!outer) lt_channel_let_go(channel);
  return true;
}

// Reading the text may fault, which needs the channel too.
static bool print_on_host(int file, const char *bytes, size_t size) {
  lt_printed_text text;
  for (size_t at = 0; at < size; at += text.size) {
    text.file = (uint32_t)file;
    text.size = (uint32_t)LT_MIN(size - at, sizeof text.bytes);
    memcpy(text.bytes, bytes + at, text.size);
    if (!post_text(&text)) lt_printing_write(file, text.bytes, text.size);
  }
  return true;
}

static void answer(lt_served_channel *channel, lt_server *server) {
  const lt_mailbox *request = &channel->shared->request;
  lt_mailbox *reply = &channel->shared->reply;
  atomic_store_explicit(&channel->is_awaited, true, memory_order_relaxed);
  lt_status status = lt_server_carry_out(
      server, (lt_bytes){request->bytes, LT_MIN(request->size, sizeof request->bytes)},
      LT_UNLIKELY(lt_shared->grows) ? lt_shared_catch_up() : LT_OK);
  size_t size = server->result_size;
  if (status) {
    size = strlen(lt_status_text(status));
    memcpy(reply->bytes, lt_status_text(status), size);
  }
  lt_mutex_lock(&channel->reply_lock);
  atomic_store_explicit(&channel->is_awaited, false, memory_order_relaxed);
  reply->size = (uint32_t)size;
  reply->kind = status ? LT_POST_FAILURE : LT_POST_RESULTS;
  lt_eventcount_advance(&reply->posted);
  lt_mutex_unlock(&channel->reply_lock);
  lt_status_free(status);
}

static void *serve_channel(void *argument) {
  lt_served_channel *channel = argument;
  static lt_served_device device = {.backend = &lt_cpu_backend};
  lt_server server = {.device = &device, .results = channel->shared->reply.bytes};
  lt_cpu_self.owner = channel;
  for (unsigned seen = 0; lt_eventcount_await(&channel->shared->request.posted, &seen, 0);)
    answer(channel, &server);
  return NULL;
}

static void note_exit(int status) {
  (void)status; // the monitor sees it
  lt_shared->is_in_exit = true;
}

static void signal_host(int number) { kill(lt_shared->host, number); }

void lt_channels_prepare(void) {
  lt_status_free(lt_settings_load()); // the host has refused bad ones
  lt_printing_divert(print_on_host);
  lt_signals_divert(signal_host);
  lt_signals_suspend_with(lt_shared->host);
  if (lt_environment(LT_CHECK_VARIABLE)) lt_system_calls_guard(lt_shared->memory);
  lt_kernel_exit_catch(note_exit);
}

void lt_channels_serve(void) {
  unsigned seen = 0;
  for (size_t index = 0; index < lt_shared->channel_count; index++) {
    pthread_t thread;
    lt_eventcount_await(&lt_shared->new_channel, &seen, 0);
    if (lt_shared->state != LT_WORKER_RUNS) _exit(EXIT_SUCCESS); // the host has closed the link
    channels[index].shared = &lt_shared->channels[index];
    errno = pthread_create(&thread, NULL, serve_channel, &channels[index]);
    if (errno) lt_worker_give_up("cannot start a thread");
  }
  for (;;) pause();
}
