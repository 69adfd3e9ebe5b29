// One exchange with a warp, through a port in shared memory.
//
// Each side has a word that only it writes. The host owns the port's packets while the two differ,
// and hands them over by flipping its own. All lanes of the warp move in step.
#ifndef LIGHTER_KERNEL_LLVM_RPC_PORT_H
#define LIGHTER_KERNEL_LLVM_RPC_PORT_H

#include "base/mutex.h"
#include "kernel/abi.h"

#include <stdatomic.h>

enum { LT_RPC_MOST_LANES = 64 };

typedef struct {
  uint64_t words[8];
} lt_rpc_packet;

typedef struct {
  _Atomic uint32_t *host_word;
  const _Atomic uint32_t *device_word;
  lt_rpc_packet *packets;     // one for each lane
  uint64_t lanes;             // a bit for each that takes part
  const atomic_uint *kernels; // how many are running
  bool has_received;
} lt_rpc_port;

#define LT_RPC_FOR_EACH_LANE(lane, port)                                                           \
  for (unsigned lane = 0; lane < LT_RPC_MOST_LANES; lane++)                                        \
    if ((port)->lanes >> lane & 1)

// Bytes for each lane. Those that were received have a null byte after them, or are null if there
// was no room. Starts zeroed.
typedef struct {
  char *at[LT_RPC_MOST_LANES];
  size_t size[LT_RPC_MOST_LANES];
} lt_rpc_strings;

// If the kernels end while the host waits, as at a fault, the port loses all its lanes. The rest of
// the exchange then does nothing, so callers need no checks.

// Waits for the warp's next packets.
void lt_rpc_port_receive(lt_rpc_port *port);

// Hands the packets over. The host must own them: it has just received, or waited.
void lt_rpc_port_send(lt_rpc_port *port);
void lt_rpc_port_await(lt_rpc_port *port);

// Ends the exchange.
void lt_rpc_port_close(lt_rpc_port *port);

// Frees what `strings` held before.
void lt_rpc_port_receive_strings(lt_rpc_port *port, lt_rpc_strings *strings);
void lt_rpc_port_send_strings(lt_rpc_port *port, const lt_rpc_strings *strings);

// Zeroed, and null if `size` is more than there is or than any request can mean.
char *lt_rpc_string_create(uint64_t size);
void lt_rpc_strings_free(lt_rpc_strings *strings);

// The device memory that kernels get from malloc.
//
// A driver may wait for all kernels before it frees memory, and a kernel may be waiting for the
// server. So freed blocks are kept for later requests until no kernel runs.

// Starts zeroed but for the first.
typedef struct {
  lt_kernel_image *image;
  lt_mutex lock;
  void *live; // a tsearch tree
  struct lt_rpc_block *spare;
} lt_rpc_heap;

// 0 if there is no room.
uintptr_t lt_rpc_heap_allocate(lt_rpc_heap *heap, size_t size);
void lt_rpc_heap_free(lt_rpc_heap *heap, uintptr_t address);

// Gives the freed blocks back to the driver; the second, all of them.
void lt_rpc_heap_trim(lt_rpc_heap *heap);
void lt_rpc_heap_destroy(lt_rpc_heap *heap);

// Carries out the exchange that an opcode asks for. All is done by the time the warp has the port
// back.
void lt_rpc_call_serve(lt_rpc_port *port, uint32_t opcode, lt_rpc_heap *heap);

#endif
