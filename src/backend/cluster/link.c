// The transport to a worker in an MPI job.
#include "backend/cluster/messages.h"
#include "backend/cluster/pipe.h"
#include "backend/cluster/worker.h"
#include "base/clock.h"
#include "base/flush.h"
#include "base/mutex.h"

#include <stdio.h>
#include <unistd.h>

// So that the construct that caused a worker's failure is the one to report it.
#define BYSTANDER_DELAY_NS (200 * LT_MILLISECOND)

// Channels serve any worker, so their number follows the requests under way and not the job's size.
typedef struct mpi_channel {
  lt_channel channel;
  lt_worker *worker;
  struct mpi_channel *next_free;
  lt_message sent, received;
  bool is_listening; // the streams are through, and `received` has been asked for
  lt_status failure; // for `receive` to report
  lt_request request;
  lt_reply reply;
} mpi_channel;

static lt_mutex lock;
static mpi_channel *free_channels;
static uint32_t channel_count;
static bool is_forked;

void lt_mpi_links_forget(void) { is_forked = true; }

static LT_COLD lt_status report_failure(const lt_worker *worker, int channel) {
  if (worker->exit_status >= 0) lt_follow_exit(worker->exit_status);
  else if (worker->failed_channel >= 0 && worker->failed_channel != channel &&
           lt_now_ns() - worker->failed_at_ns < BYSTANDER_DELAY_NS)
    lt_sleep_ns(BYSTANDER_DELAY_NS);
  return lt_fail("%s", lt_status_text(worker->failure));
}

static LT_COLD lt_status make_channel(mpi_channel **made) {
  if (channel_count == LT_CLUSTER_MOST_CHANNELS)
    return lt_fail("more than %d requests to workers are under way", LT_CLUSTER_MOST_CHANNELS);
  mpi_channel *channel = malloc(sizeof *channel);
  if (!channel) return lt_out_of_memory();
  channel->channel = (lt_channel){.request = channel->request.commands, .number = channel_count++};
  channel->next_free = NULL;
  *made = channel;
  return LT_OK;
}

static lt_status take_channel(lt_link *link, lt_channel **taken) {
  const lt_cluster_device *device = (lt_cluster_device *)link;
  if (LT_UNLIKELY(is_forked))
    return lt_fail("the child of a fork cannot use another rank's device");
  if (LT_UNLIKELY(device->worker->failure)) return report_failure(device->worker, -1);
  lt_mutex_lock(&lock);
  lt_status status = free_channels ? LT_OK : make_channel(&free_channels);
  mpi_channel *channel = free_channels;
  if (channel) free_channels = channel->next_free;
  lt_mutex_unlock(&lock);
  if (!channel) return status;
  channel->worker = device->worker;
  channel->request.head =
      (lt_request_head){(uint16_t)channel->channel.number, (uint16_t)device->remote.index,
                        device->remote.place.number};
  *taken = &channel->channel;
  return LT_OK;
}

// That of a failed worker may still have a message under way. Its tags then match that rank only,
// but its buffers are not free.
static void return_channel(lt_link *link, lt_channel *given) {
  (void)link;
  mpi_channel *channel = (mpi_channel *)given;
  static mpi_channel *spoilt_channels;
  mpi_channel **list = channel->worker->failure ? &spoilt_channels : &free_channels;
  lt_mutex_lock(&lock);
  channel->next_free = *list;
  *list = channel;
  lt_mutex_unlock(&lock);
}

static void send_request(lt_channel *given, size_t size) {
  mpi_channel *channel = (mpi_channel *)given;
  channel->is_listening = false;
  channel->received = (lt_message){0};
  channel->failure =
      lt_mpi_send((lt_route){channel->worker->rank, LT_TAG_REQUEST}, &channel->request,
                  sizeof channel->request.head + size, &channel->sent);
}

static lt_status check_worker(void *worker) {
  return ((lt_worker *)worker)->failure ? lt_fail("its worker has failed") : LT_OK;
}

// MPI may use the program's memory until a stream is through, which a worker that has failed in
// another request can still see to.
static lt_status check_stream(void *argument) {
  const mpi_channel *channel = argument;
  lt_worker *worker = channel->worker;
  bool may_go_on = worker->failure && !worker->is_lost &&
                   worker->failed_channel != (int)channel->channel.number &&
                   lt_now_ns() - worker->failed_at_ns < 10 * BYSTANDER_DELAY_NS;
  return may_go_on ? LT_OK : check_worker(worker);
}

// A gap in a stream means that the reply is a failure.
static lt_status run_stream(mpi_channel *channel, const lt_stream *stream) {
  unsigned char notice;
  lt_pipe pipe = {.route = {channel->worker->rank, lt_stream_tag(channel->channel.number)},
                  .sends = stream->kind == LT_STREAM_TO_WORKER,
                  .size = stream->host.size,
                  .memory = stream->to_notify ? &notice : (unsigned char *)stream->host.address,
                  .patience = {.check = check_stream, .argument = channel}};
  LT_TRY(lt_pipe_run(&pipe));
  if (stream->to_notify && !pipe.has_gaps)
    stream->to_notify->notify(stream->to_notify->notify_argument);
  return LT_OK;
}

static size_t reply_size(const mpi_channel *channel) {
  return channel->received.size - sizeof channel->reply.kind;
}

static lt_status listen_for_reply(mpi_channel *channel) {
  channel->is_listening = true;
  return lt_mpi_receive((lt_route){channel->worker->rank, lt_reply_tag(channel->channel.number)},
                        &channel->reply, sizeof channel->reply, &channel->received);
}

static bool is_pending(const mpi_channel *channel) {
  return channel->sent.is_pending || channel->received.is_pending;
}

// To the reply proper, or unless it `waits`, until a message is pending.
static lt_status advance(mpi_channel *channel, bool waits) {
  lt_patience patience = {.check = check_worker, .argument = channel->worker};
  if (!channel->is_listening) {
    LT_FOR_EACH(const lt_stream, stream, channel->channel.streams)
      LT_TRY(run_stream(channel, stream));
    LT_TRY(listen_for_reply(channel));
  }
  for (;;) {
    LT_TRY(waits ? lt_mpi_await(&channel->sent, &patience) : lt_mpi_poll(&channel->sent));
    LT_TRY(waits ? lt_mpi_await(&channel->received, &patience) : lt_mpi_poll(&channel->received));
    if (is_pending(channel)) return check_worker(channel->worker);
    if (channel->received.size < sizeof channel->reply.kind) return lt_fail("its reply is damaged");
    if (channel->reply.kind != LT_REPLY_OUTPUT) return LT_OK;
    fwrite(channel->reply.bytes, 1, reply_size(channel), stdout);
    LT_TRY(listen_for_reply(channel));
  }
}

static bool test(lt_link *link, lt_channel *given) {
  (void)link;
  mpi_channel *channel = (mpi_channel *)given;
  if (!channel->failure) channel->failure = advance(channel, false);
  return channel->failure || !is_pending(channel);
}

static lt_status receive(lt_link *link, lt_channel *given, lt_arrival *arrival) {
  (void)link;
  mpi_channel *channel = (mpi_channel *)given;
  lt_status status = channel->failure ? channel->failure : advance(channel, true);
  if (LT_UNLIKELY(status)) {
    lt_mpi_withdraw(&channel->received);
    if (channel->worker->failure) lt_status_free(status);
    else lt_supervisor_lose(channel->worker, status);
    return report_failure(channel->worker, (int)given->number);
  }
  *arrival = (lt_arrival){.is_failure = channel->reply.kind != LT_REPLY_RESULTS,
                          .bytes = {channel->reply.bytes, reply_size(channel)}};
  return LT_OK;
}

const lt_transport lt_mpi_transport = {
    .take_channel = take_channel,
    .return_channel = return_channel,
    .send_request = send_request,
    .receive = receive,
    .test = test,
    .has_streams = true,
};
