// printf for a format and a block of arguments that came from a device. The host's printf only ever
// sees one conversion at a time, rewritten so that it matches its value.
#ifndef LIGHTER_KERNEL_LLVM_RPC_FORMAT_H
#define LIGHTER_KERNEL_LLVM_RPC_FORMAT_H

#include "image/bytes.h"

#include <stdio.h>

typedef struct {
  char flags[8];
  int width, precision; // a negative precision is none
  unsigned bits;        // of an integer
  char letter;          // 0 for one that is printed as it is written
  uint64_t value;
} lt_rpc_conversion;

typedef struct {
  const char *rest; // of the format
  bool is_packed;   // AMD's arguments have no padding between them
  lt_bytes arguments;
  FILE *text; // receives the result

  size_t used; // of the arguments; this and the rest start zeroed
  bool has_failed;
  lt_rpc_conversion conversion;
} lt_rpc_format;

// How many bytes of arguments the format takes.
size_t lt_rpc_format_measure(const char *format, bool is_packed);

// Writes up to the next %s and returns the device address of its string, or 0 at the end.
uint64_t lt_rpc_format_continue(lt_rpc_format *format);

// Writes that string.
void lt_rpc_format_supply(lt_rpc_format *format, const char *string);

#endif
