// The transport to a worker on this machine, through shared memory.
#ifndef LIGHTER_BACKEND_REMOTE_LOCAL_LINK_H
#define LIGHTER_BACKEND_REMOTE_LOCAL_LINK_H

#include "backend/remote/shared_memory.h"
#include "backend/remote/transport.h"

extern const lt_transport lt_local_transport;

// Starts a worker.
LT_MUST_USE lt_status lt_local_link_connect(lt_link **connected);

// Ends the worker of a device that could not be opened after all. No thread uses the link.
void lt_local_link_close(lt_link *given);

bool lt_local_link_allocate(lt_link *given, lt_memory *memory);
void lt_local_link_release(lt_link *given, lt_memory memory);

// A link of this transport starts with its memory.
static inline lt_shared_memory *lt_local_link_memory(lt_link *link) {
  return (lt_shared_memory *)link;
}

// In the child of a fork, which the parent's workers do not serve.
void lt_local_links_forget(void);

#endif
