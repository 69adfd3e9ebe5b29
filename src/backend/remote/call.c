#include "backend/remote/call.h"

#include "backend/remote/fault_text.h"
#include "base/backoff.h"

#define MOST_BYTES (LT_MESSAGE_BYTES - sizeof(lt_command))

// Below this, two more copies cost less than a message of its own.
#define LEAST_STREAMED (32 * LT_KIB)

static LT_COLD void judge(lt_remote_device *device, lt_channel *channel, const lt_fault *fault) {
  lt_verdict *verdict = channel->verdict;
  verdict->close_first.size = 0;
  if (!device->judge || !device->judge(device->judge_argument, fault, verdict)) {
    verdict->action = LT_VERDICT_STOP;
    char text[LT_FAULT_TEXT_SIZE];
    lt_fault_explain(fault, device->judge != NULL, text);
    lt_status none = LT_OK, cause = lt_fail("%s", text);
    if (!atomic_compare_exchange_strong(&device->fatal_fault, &none, cause)) lt_status_free(cause);
  }
  device->transport->send_verdict(channel);
}

// Every thread that uses the device gives the first cause, whichever is heard.
static LT_COLD lt_status lose(const lt_remote_device *device, lt_status how) {
  if (device->fatal_fault) {
    lt_status_free(how);
    how = lt_fail("%s", lt_status_text(device->fatal_fault));
  }
  return lt_status_wrap(how, "device %d", device->place.number);
}

static lt_status await_reply(lt_call *call) {
  lt_remote_device *device = call->device;
  lt_arrival arrival;
  do {
    lt_status status = device->transport->receive(device->link, call->channel, &arrival);
    if (status) return lose(device, status);
    if (arrival.fault) judge(device, call->channel, arrival.fault);
  } while (arrival.fault);
  const unsigned char *next = arrival.bytes.at;
  if (arrival.is_failure) return lt_fail("%.*s", (int)arrival.bytes.size, (const char *)next);
  if (arrival.bytes.size != call->reply_size)
    return lose(device, lt_fail("its worker's reply is damaged"));
  LT_FOR_EACH(const lt_range, result, call->channel->results) {
    memcpy((void *)result->address, next, result->size);
    next += result->size;
  }
  return LT_OK;
}

void lt_call_send(lt_call *call) {
  if (!call->request_size || call->failure || call->is_sent) return;
  call->device->transport->send_request(call->channel, call->request_size);
  call->is_sent = true;
}

void lt_call_flush(lt_call *call) {
  lt_call_send(call);
  if (call->is_sent) call->failure = await_reply(call);
  if (call->channel) call->channel->results.count = call->channel->streams.count = 0;
  call->request_size = call->reply_size = 0;
  call->is_sent = false;
}

void lt_call_take_channel(lt_call *call) {
  lt_remote_device *device = call->device;
  if (call->channel || call->failure) return;
  lt_status status = device->transport->take_channel(device->link, &call->channel);
  if (status) call->failure = lose(device, status);
}

void *lt_call_reserve(lt_call *call, lt_command command) {
  size_t size = sizeof command + lt_round_up(command.size, sizeof(uint64_t));
  if (call->request_size + size > LT_MESSAGE_BYTES) lt_call_flush(call);
  lt_call_take_channel(call);
  if (call->failure || !call->channel) return NULL;
  unsigned char *at = call->channel->request + call->request_size;
  memcpy(at, &command, sizeof command);
  call->request_size += size;
  return at + sizeof command;
}

static void add_short(lt_call *call, lt_command command, const void *bytes, size_t size) {
  command.size = (uint32_t)size;
  void *room = lt_call_reserve(call, command);
  if (room && size) memcpy(room, bytes, size);
}

static bool is_streamed(const lt_call *call, size_t size) {
  return size >= LEAST_STREAMED && call->device->transport->has_streams;
}

lt_wire_stream *lt_call_reserve_stream(lt_call *call, lt_command command) {
  command.carriage = LT_CARRIED_STREAMED;
  command.size = sizeof(lt_wire_stream);
  return lt_call_reserve(call, command);
}

static void add_stream(lt_call *call, lt_command command, lt_stream stream) {
  lt_wire_stream *sent = lt_call_reserve_stream(call, command);
  if (!sent) return;
  *sent = (lt_wire_stream){stream.host.size, 1, 0, 0, call->channel->number};
  if (LT_VECTOR_RESERVE(call->channel->streams, 1)) LT_VECTOR_NEXT(call->channel->streams) = stream;
  else call->failure = lt_out_of_memory();
}

static void add_any(lt_call *call, lt_command command, lt_bytes bytes) {
  if (is_streamed(call, bytes.size)) {
    add_stream(call, command,
               (lt_stream){LT_STREAM_TO_WORKER, {(uintptr_t)bytes.at, bytes.size}, NULL});
  } else if (bytes.size <= MOST_BYTES) {
    add_short(call, command, bytes.at, bytes.size);
  } else {
    for (size_t at = 0; at < bytes.size; at += MOST_BYTES)
      add_short(call, LT_COMMAND(STAGE, at, bytes.size), bytes.at + at,
                LT_MIN(bytes.size - at, MOST_BYTES));
    command.carriage = LT_CARRIED_STAGED;
    add_short(call, command, NULL, 0);
  }
}

void lt_call_add(lt_call *call, lt_command command, const void *bytes, size_t size) {
  add_any(call, command, (lt_bytes){bytes, size});
  if (is_streamed(call, size)) lt_call_flush(call); // while the bytes are still there
}

void lt_call_ask(lt_call *call, lt_command command, lt_bytes bytes, lt_range result) {
  if (call->reply_size + result.size > LT_MESSAGE_BYTES) lt_call_flush(call);
  add_any(call, command, bytes);
  if (call->failure || !call->channel) return;
  if (LT_VECTOR_RESERVE(call->channel->results, 1)) LT_VECTOR_NEXT(call->channel->results) = result;
  else call->failure = lt_out_of_memory();
  call->reply_size += result.size;
}

void lt_call_write(lt_call *call, uintptr_t device, const void *host, size_t size) {
  if ((uintptr_t)host < call->read_end && (uintptr_t)host + size > call->read_begin)
    lt_call_flush(call);
  size_t step = is_streamed(call, size) ? size : MOST_BYTES;
  for (size_t at = 0; at < size; at += step)
    add_any(call, LT_COMMAND(WRITE, device + at, 0),
            (lt_bytes){(const unsigned char *)host + at, LT_MIN(size - at, step)});
}

void lt_call_read(lt_call *call, void *host, uintptr_t device, size_t size) {
  call->read_begin = call->read_end ? LT_MIN(call->read_begin, (uintptr_t)host) : (uintptr_t)host;
  call->read_end = LT_MAX(call->read_end, (uintptr_t)host + size);
  if (is_streamed(call, size)) {
    add_stream(call, LT_COMMAND(READ, device, 0),
               (lt_stream){LT_STREAM_TO_HOST, {(uintptr_t)host, size}, NULL});
    return;
  }
  for (size_t at = 0; at < size; at += MOST_BYTES) {
    size_t piece = LT_MIN(size - at, MOST_BYTES);
    lt_call_ask(call, LT_COMMAND(READ, device + at, piece), (lt_bytes){0},
                (lt_range){(uintptr_t)host + at, piece});
  }
}

void lt_call_notify(lt_call *call, const lt_batch *batch) {
  bool has_more = batch->ops.at[batch->ops.count - 1].kind != LT_OP_NOTIFY;
  if (has_more && call->request_size && !call->reply_size && call->device->transport->has_streams) {
    add_stream(call, LT_COMMAND(NOTIFY, 0, 0), (lt_stream){LT_STREAM_NOTICE, {0, 1}, batch});
    return;
  }
  lt_call_flush(call);
  if (!call->failure) batch->notify(batch->notify_argument);
}

lt_status lt_call_end(lt_call *call) {
  lt_call_flush(call);
  if (call->channel) call->device->transport->return_channel(call->device->link, call->channel);
  return call->failure;
}

lt_channel *lt_call_detach(lt_call *call) {
  const lt_transport *transport = call->device->transport;
  lt_link *link = call->device->link;
  lt_call_send(call);
  if (!call->is_sent || (transport->may_poll && !transport->may_poll(link, call->channel)))
    return NULL;
  // A short kernel ends sooner than another thread could take over, and its channel stays warm.
  for (lt_backoff backoff = {0}; !lt_backoff_would_sleep(&backoff); lt_backoff_wait(&backoff))
    if (transport->test(link, call->channel)) return NULL;
  call->channel->reply_size = call->reply_size;
  return call->channel;
}

lt_status lt_call_end_detached(lt_remote_device *device, lt_channel *channel) {
  return lt_call_end(&(lt_call){
      .device = device, .channel = channel, .reply_size = channel->reply_size, .is_sent = true});
}

lt_status lt_call_once(lt_remote_device *device, lt_command command) {
  lt_call call;
  lt_call_begin(&call, device);
  lt_call_reserve(&call, command);
  return lt_call_end(&call);
}
