// The worker's end of the shared-memory transport: a thread for each channel.
#ifndef LIGHTER_WORKER_CHANNELS_H
#define LIGHTER_WORKER_CHANNELS_H

#include "backend/remote/protocol.h"

// Sends this process's output, signals and exit to the host.
void lt_channels_prepare(void);

_Noreturn void lt_channels_serve(void);

typedef struct lt_served_channel lt_served_channel;

// For a thread that has faulted: the channel whose request it works for, now its alone. Null if the
// host waits for no request.
lt_served_channel *lt_channel_hold(void);
const lt_verdict *lt_channel_ask(lt_served_channel *channel, const lt_fault *fault);
void lt_channel_let_go(lt_served_channel *channel);

#endif
