#include "backend/gpu/rpc_calls.h"

#include "backend/gpu/rpc_stdio.h"
#include "base/log.h"
#include "host/flush.h"
#include "host/shutdown.h"

#include <unistd.h>

// OpenMP's device runtime has an opcode of its own for the same exchange as LT_RPC_HOST_CALL.
enum { OPENMP_HOST_CALL = 'o' << 24 };

// Exit handlers would wait for the kernel that asks for this, so only the streams are flushed.
static void end_process(lt_rpc_port *port, bool aborts) {
  lt_rpc_port_receive(port);
  lt_rpc_port_send(port);
  lt_rpc_port_receive(port);
  LT_RPC_FOR_EACH_LANE(lane, port) {
    lt_flush_before_death();
    lt_host_remove_registration(getpid());
    if (aborts) abort();
    quick_exit((int)port->packets[lane].words[0]);
  }
}

static void serve_heap(lt_rpc_port *port, lt_rpc_heap *heap, bool allocates) {
  lt_rpc_port_receive(port);
  LT_RPC_FOR_EACH_LANE(lane, port) {
    uint64_t *word = port->packets[lane].words;
    if (allocates) *word = lt_rpc_heap_allocate(heap, *word);
    else lt_rpc_heap_free(heap, *word);
  }
}

static void call_host_function(lt_rpc_port *port) {
  lt_rpc_strings arguments = {0};
  lt_rpc_port_receive_strings(port, &arguments);
  lt_rpc_port_receive(port);
  LT_RPC_FOR_EACH_LANE(lane, port) {
    uint64_t *word = port->packets[lane].words;
    unsigned long long (*function)(void *) = (unsigned long long (*)(void *))*word;
    *word = function && arguments.at[lane] ? function(arguments.at[lane]) : 0;
  }
  lt_rpc_strings_free(&arguments);
}

// Whatever the warp does next, it either ends the exchange or looks like a new request. So it
// always gets on, with zeros for answers.
static void refuse(lt_rpc_port *port, uint32_t opcode) {
  static const char topic;
  lt_log_warning(NULL, &topic,
                 lt_fail("a kernel made a call to the host that is not supported (opcode 0x%08x), "
                         "and gets zeros in reply",
                         opcode));
  lt_rpc_port_receive(port);
  LT_RPC_FOR_EACH_LANE(lane, port) { port->packets[lane] = (lt_rpc_packet){0}; }
}

void lt_rpc_call_serve(lt_rpc_port *port, uint32_t opcode, lt_rpc_heap *heap) {
  uint32_t call = opcode == OPENMP_HOST_CALL ? LT_RPC_HOST_CALL : opcode - LT_RPC_LIBC;
  if (call == LT_RPC_NOTHING) lt_rpc_port_receive(port);
  else if (call == LT_RPC_EXIT || call == LT_RPC_ABORT) end_process(port, call == LT_RPC_ABORT);
  else if (call == LT_RPC_MALLOC || call == LT_RPC_FREE)
    serve_heap(port, heap, call == LT_RPC_MALLOC);
  else if (call == LT_RPC_HOST_CALL) call_host_function(port);
  else if (!lt_rpc_stdio_serve(port, call)) refuse(port, opcode);
  lt_rpc_port_close(port);
}
