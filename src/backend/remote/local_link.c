#include "backend/remote/local_link.h"

#include "backend/remote/fault_text.h"
#include "backend/remote/spawn.h"
#include "base/backoff.h"
#include "base/flush.h"

#include <errno.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

// The monitor wakes those who wait when the worker ends. This is in case it dies itself.
enum { PATIENCE_MS = 200, TESTS_PER_LOOK = 128 };

typedef struct {
  _Alignas(LT_CACHE_LINE) lt_channel channel;
  lt_shared_channel *shared;
  unsigned replies_seen, vain_tests;
  atomic_bool is_taken;
} local_channel;

typedef struct {
  lt_shared_memory memory;
  unsigned generation;
  atomic_uint channel_count;
  atomic_bool is_looking;
  local_channel channels[LT_MOST_CHANNELS];
} local_link;

static unsigned generation; // of this process, among forks

// A thread that keeps to one channel keeps to one thread of the worker, and so to one team.
static LT_THREAD_LOCAL uint16_t usual_channel;

void lt_local_links_forget(void) {
  generation++;
  lt_shared_memory_forget_common();
}

static bool is_inherited(const local_link *link) { return link->generation != generation; }

lt_status lt_local_link_connect(lt_link **connected) {
  local_link *link = aligned_alloc(_Alignof(local_link), sizeof *link);
  if (!link) return lt_out_of_memory();
  memset(link, 0, sizeof *link);
  link->generation = generation;
  lt_status status = lt_shared_memory_create(&link->memory);
  if (!status) {
    status = lt_spawn_worker(&link->memory);
    lt_shared_memory_close_descriptors(&link->memory);
  }
  if (status) {
    lt_shared_memory_destroy(&link->memory);
    free(link);
  } else {
    *connected = (lt_link *)link;
  }
  return status;
}

void lt_local_link_close(lt_link *given) {
  local_link *link = (local_link *)given;
  link->memory.header->state = LT_WORKER_ENDED;
  lt_eventcount_advance(&link->memory.header->new_channel);
  for (unsigned i = 0; i < link->channel_count; i++)
    LT_VECTOR_FREE(link->channels[i].channel.results);
  lt_shared_memory_destroy(&link->memory);
  free(link);
}

static LT_COLD lt_status explain_end(const lt_shared_header *header) {
  int outcome = header->outcome;
  if (header->state == LT_WORKER_CALLED_EXIT) lt_follow_exit(WEXITSTATUS(outcome));
  LT_TRY(lt_spawn_last_words(header, outcome));
  if (WIFEXITED(outcome)) return lt_fail("its worker ended with status %d", WEXITSTATUS(outcome));
  return lt_fail("its worker died: %s%s", strsignal(WTERMSIG(outcome)),
                 lt_fault_guess_cause(WTERMSIG(outcome)));
}

// One thread at a time, as the mutex is of no more use once its owner's death has been seen.
static void look_for_monitor(local_link *link) {
  lt_shared_header *header = link->memory.header;
  if (atomic_exchange(&link->is_looking, true)) return;
  if (header->state == LT_WORKER_RUNS &&
      pthread_mutex_trylock(&header->monitor_lives) == EOWNERDEAD) {
    pthread_mutex_unlock(&header->monitor_lives);
    if (header->state == LT_WORKER_RUNS) {
      header->outcome = W_EXITCODE(0, SIGKILL); // the worker does not outlive it
      header->state = LT_WORKER_ENDED;
    }
  }
  link->is_looking = false;
}

static bool try_to_take(local_channel *channel) {
  return !atomic_load_explicit(&channel->is_taken, memory_order_relaxed) &&
         !atomic_exchange_explicit(&channel->is_taken, true, memory_order_acquire);
}

// Channels are taken lowest first, so those in use so far are always the first ones.
static LT_NOINLINE local_channel *find_channel(local_link *link) {
  for (unsigned index = 0; index < link->memory.header->channel_count; index++) {
    local_channel *channel = &link->channels[index];
    if (!try_to_take(channel)) continue;
    if (!channel->shared) {
      channel->shared = &link->memory.header->channels[index];
      channel->channel = (lt_channel){.request = channel->shared->request.bytes,
                                      .verdict = &channel->shared->verdict};
      for (lt_backoff backoff = {0}; link->channel_count != index;) lt_backoff_wait(&backoff);
      lt_eventcount_advance(&link->memory.header->new_channel);
      link->channel_count = index + 1;
    }
    usual_channel = (uint16_t)index;
    return channel;
  }
  return NULL;
}

static lt_status take_channel(lt_link *given, lt_channel **taken) {
  local_link *link = (local_link *)given;
  if (LT_UNLIKELY(is_inherited(link)))
    return lt_fail("the child of a fork cannot use an isolated device that its parent had opened");
  local_channel *channel = &link->channels[usual_channel];
  if (usual_channel >= link->channel_count || !try_to_take(channel))
    for (lt_backoff backoff = {0}; !(channel = find_channel(link));) lt_backoff_wait(&backoff);
  *taken = &channel->channel;
  return LT_OK;
}

static void return_channel(lt_link *link, lt_channel *channel) {
  (void)link;
  atomic_store_explicit(&((local_channel *)channel)->is_taken, false, memory_order_release);
}

static void send_request(lt_channel *channel, size_t size) {
  lt_mailbox *request = &((local_channel *)channel)->shared->request;
  request->size = (uint32_t)size;
  lt_eventcount_advance(&request->posted);
}

static void send_verdict(lt_channel *channel) {
  lt_eventcount_advance(&((local_channel *)channel)->shared->verdicts);
}

static LT_NOINLINE void print_for_kernel(local_channel *channel) {
  const lt_printed_text *text = &channel->shared->text;
  FILE *stream = text->file == STDOUT_FILENO ? stdout : stderr;
  fwrite(text->bytes, 1, LT_MIN(text->size, sizeof text->bytes), stream);
  fflush(stream);
  send_verdict(&channel->channel);
}

static lt_status receive(lt_link *given, lt_channel *waiting, lt_arrival *arrival) {
  lt_shared_header *header = ((local_link *)given)->memory.header;
  local_channel *channel = (local_channel *)waiting;
  lt_mailbox *reply = &channel->shared->reply;
  for (;;) {
    if (LT_UNLIKELY(header->state != LT_WORKER_RUNS)) return explain_end(header);
    if (!lt_eventcount_await(&reply->posted, &channel->replies_seen, PATIENCE_MS))
      look_for_monitor((local_link *)given);
    else if (reply->kind == LT_POST_TEXT) print_for_kernel(channel);
    else break;
  }
  *arrival = (lt_arrival){reply->kind == LT_POST_FAULT ? &channel->shared->fault : NULL,
                          reply->kind == LT_POST_FAILURE,
                          {reply->bytes, LT_MIN(reply->size, sizeof reply->bytes)}};
  return LT_OK;
}

static bool test(lt_link *given, lt_channel *waiting) {
  local_link *link = (local_link *)given;
  local_channel *channel = (local_channel *)waiting;
  lt_mailbox *reply = &channel->shared->reply;
  while (link->memory.header->state == LT_WORKER_RUNS) {
    if (reply->posted.count == channel->replies_seen) {
      if (++channel->vain_tests % TESTS_PER_LOOK == 0) look_for_monitor(link);
      return false;
    }
    if (reply->kind != LT_POST_TEXT) break;
    channel->replies_seen++;
    print_for_kernel(channel);
  }
  return true;
}

// The thread that polls needs channels too, and must not wait for one that only it can return.
static bool may_poll(const lt_link *given, const lt_channel *channel) {
  const local_link *link = (const local_link *)given;
  return (const local_channel *)channel - link->channels + 1 < link->memory.header->channel_count;
}

static lt_area *area_for(local_link *link, lt_memory_kind kind) {
  return kind == LT_MEMORY_DEVICE ? &link->memory.own : link->memory.common;
}

bool lt_local_link_allocate(lt_link *given, lt_memory *memory) {
  local_link *link = (local_link *)given;
  if (!is_inherited(link)) return lt_area_allocate(area_for(link, memory->kind), memory);
  // Any address will do: its first use says why the device is out of reach.
  memory->address = link->memory.all.address;
  return memory->kind == LT_MEMORY_DEVICE;
}

void lt_local_link_release(lt_link *given, lt_memory memory) {
  local_link *link = (local_link *)given;
  if (!is_inherited(link)) lt_area_release(area_for(link, memory.kind), memory);
}

static void *reach(const lt_link *given, uintptr_t address, size_t size) {
  const local_link *link = (const local_link *)given;
  const lt_shared_memory *memory = &link->memory;
  if (is_inherited(link)) return NULL;
  if (lt_area_holds(&memory->own, address, size) ||
      lt_area_holds(&memory->spare_area, address, size))
    return (void *)(address + memory->own.window);
  return lt_area_holds(memory->common, address, size) ? (void *)address : NULL;
}

const lt_transport lt_local_transport = {
    .take_channel = take_channel,
    .return_channel = return_channel,
    .send_request = send_request,
    .send_verdict = send_verdict,
    .receive = receive,
    .test = test,
    .may_poll = may_poll,
    .reach = reach,
};
