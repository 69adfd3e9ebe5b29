#include "backend/remote/call.h"

#include <inttypes.h>
#include <signal.h>

#define MOST_BYTES (LT_MESSAGE_BYTES - sizeof(lt_command))

static lt_status explain(const lt_fault *fault, bool was_judged) {
  if (fault->signal != SIGSEGV) return lt_fail("a kernel crashed: %s", strsignal(fault->signal));
  const char *advice = was_judged ? "" : "; 'lighter check' finds the line and the variable";
  if (!fault->has_address) return lt_fail("a kernel used a wild pointer%s", advice);
  const char *verb = fault->writes ? "wrote to" : "read";
  return lt_fail("a kernel %s %#" PRIxPTR ", which is not device memory%s",
                 fault->executes ? "called" : verb, fault->address, advice);
}

static LT_COLD void judge(lt_remote_device *device, lt_channel *channel, const lt_fault *fault) {
  lt_verdict *verdict = channel->verdict;
  verdict->close_first.size = 0;
  if (!device->judge || !device->judge(device->judge_argument, fault, verdict)) {
    verdict->action = LT_VERDICT_STOP;
    lt_status none = LT_OK, cause = explain(fault, device->judge != NULL);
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
  for (size_t i = 0; i < call->result_count; next += call->results[i++].size)
    memcpy((void *)call->results[i].address, next, call->results[i].size);
  return LT_OK;
}

void lt_call_flush(lt_call *call) {
  if (call->request_size && !call->failure) {
    call->device->transport->send_request(call->channel, call->request_size);
    call->failure = await_reply(call);
  }
  call->request_size = call->reply_size = call->result_count = 0;
}

void *lt_call_reserve(lt_call *call, lt_command command) {
  lt_remote_device *device = call->device;
  size_t size = sizeof command + lt_round_up(command.size, sizeof(uint64_t));
  if (call->request_size + size > LT_MESSAGE_BYTES) lt_call_flush(call);
  if (!call->channel && !call->failure) {
    lt_status status = device->transport->take_channel(device->link, &call->channel);
    if (status) call->failure = lose(device, status);
  }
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

void lt_call_add(lt_call *call, lt_command command, const void *bytes, size_t size) {
  command.is_staged = size > MOST_BYTES;
  for (size_t at = 0; command.is_staged && at < size; at += MOST_BYTES)
    add_short(call, LT_COMMAND(STAGE, at, size), (const char *)bytes + at,
              LT_MIN(size - at, MOST_BYTES));
  add_short(call, command, bytes, command.is_staged ? 0 : size);
}

void lt_call_ask(lt_call *call, lt_command command, lt_bytes bytes, lt_range result) {
  if (call->result_count == LT_CALL_MOST_RESULTS ||
      call->reply_size + result.size > LT_MESSAGE_BYTES)
    lt_call_flush(call);
  lt_call_add(call, command, bytes.at, bytes.size);
  call->results[call->result_count++] = result;
  call->reply_size += result.size;
}

void lt_call_write(lt_call *call, uintptr_t device, const void *host, size_t size) {
  for (size_t at = 0; at < size; at += MOST_BYTES)
    add_short(call, LT_COMMAND(WRITE, device + at, 0), (const char *)host + at,
              LT_MIN(size - at, MOST_BYTES));
}

void lt_call_read(lt_call *call, void *host, uintptr_t device, size_t size) {
  for (size_t at = 0; at < size; at += MOST_BYTES) {
    size_t piece = LT_MIN(size - at, MOST_BYTES);
    lt_call_ask(call, LT_COMMAND(READ, device + at, piece), (lt_bytes){0},
                (lt_range){(uintptr_t)host + at, piece});
  }
}

lt_status lt_call_end(lt_call *call) {
  lt_call_flush(call);
  if (call->channel) call->device->transport->return_channel(call->device->link, call->channel);
  return call->failure;
}

lt_status lt_call_once(lt_remote_device *device, lt_command command) {
  lt_call call;
  lt_call_begin(&call, device);
  lt_call_reserve(&call, command);
  return lt_call_end(&call);
}
