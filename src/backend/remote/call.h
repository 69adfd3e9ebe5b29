// Sending commands to a worker, in as few requests as they fit in. After a failure the rest do
// nothing, and lt_call_end returns it.
#ifndef LIGHTER_BACKEND_REMOTE_CALL_H
#define LIGHTER_BACKEND_REMOTE_CALL_H

#include "backend/remote/device.h"

typedef struct {
  lt_remote_device *device;
  lt_channel *channel; // taken with the first command
  lt_status failure;
  size_t request_size, reply_size;
  uintptr_t read_begin, read_end; // of the host memory that reads fill: a write from it must wait
  bool is_sent;
} lt_call;

static inline void lt_call_begin(lt_call *call, lt_remote_device *device) {
  *call = (lt_call){.device = device};
}

// The first command does this by itself.
void lt_call_take_channel(lt_call *call);

// Room for the bytes of a command that fits in a message; null after a failure.
void *lt_call_reserve(lt_call *call, lt_command command);

// Likewise, for the stream of a command between two workers.
lt_wire_stream *lt_call_reserve_stream(lt_call *call, lt_command command);

// The bytes may be any number.
void lt_call_add(lt_call *call, lt_command command, const void *bytes, size_t size);

// For a command whose result fits in a message. It is stored by the time the call is flushed, and
// the bytes are in use until then.
void lt_call_ask(lt_call *call, lt_command command, lt_bytes bytes, lt_range result);

// The host's memory is in use until the call is flushed.
void lt_call_write(lt_call *call, uintptr_t device, const void *host, size_t size);
void lt_call_read(lt_call *call, void *host, uintptr_t device, size_t size);

// Calls the batch's `notify` once the commands so far have been carried out.
void lt_call_notify(lt_call *call, const lt_batch *batch);

// Sends the commands so far. The call must be flushed before it gets more.
void lt_call_send(lt_call *call);

// Waits until the commands so far have been carried out.
void lt_call_flush(lt_call *call);

LT_MUST_USE lt_status lt_call_end(lt_call *call);

// In place of lt_call_end: sends the commands, and leaves the reply to be polled for. Null, with
// the call still to be ended, if the reply comes at once or has to be waited for.
lt_channel *lt_call_detach(lt_call *call);
LT_MUST_USE lt_status lt_call_end_detached(lt_remote_device *device, lt_channel *channel);

// A whole call of one command with no bytes and no result.
LT_MUST_USE lt_status lt_call_once(lt_remote_device *device, lt_command command);

#define LT_COMMAND(name, of, much)                                                                 \
  ((lt_command){.kind = LT_COMMAND_##name, .subject = (of), .amount = (much)})

#endif
