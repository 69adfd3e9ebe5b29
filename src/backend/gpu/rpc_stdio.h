// A kernel's calls of stdio, done on the host's own streams.
#ifndef LIGHTER_BACKEND_GPU_RPC_STDIO_H
#define LIGHTER_BACKEND_GPU_RPC_STDIO_H

#include "backend/gpu/rpc_port.h"

#include <stdio.h>

// An opcode is the first of these plus one of the others.
enum {
  LT_RPC_LIBC = 'c' << 24,
  LT_RPC_NOTHING = 0,
  LT_RPC_EXIT,
  LT_RPC_WRITE_STDOUT,
  LT_RPC_WRITE_STDERR,
  LT_RPC_WRITE,
  LT_RPC_PUTS,
  LT_RPC_FREAD,
  LT_RPC_FGETS,
  LT_RPC_FOPEN,
  LT_RPC_FCLOSE,
  LT_RPC_MALLOC,
  LT_RPC_FREE,
  LT_RPC_HOST_CALL,
  LT_RPC_ABORT,
  LT_RPC_FEOF,
  LT_RPC_FERROR,
  LT_RPC_CLEARERR,
  LT_RPC_FSEEK,
  LT_RPC_FTELL,
  LT_RPC_FFLUSH,
  LT_RPC_UNGETC,
  LT_RPC_PRINTF_STDOUT,
  LT_RPC_PRINTF_STDERR,
  LT_RPC_PRINTF,
  LT_RPC_PACKED_PRINTF_STDOUT,
  LT_RPC_PACKED_PRINTF_STDERR,
  LT_RPC_PACKED_PRINTF,
  LT_RPC_REMOVE,
  LT_RPC_RENAME,
  LT_RPC_SYSTEM,
};

// False if `call` is not one of stdio's.
bool lt_rpc_stdio_serve(lt_rpc_port *port, uint32_t call);

// `streams` has one for each lane.
void lt_rpc_printf_serve(lt_rpc_port *port, FILE *const *streams, bool is_packed);

#endif
