#include "backend/gpu/rpc_stdio.h"

#include <stdlib.h>
#include <string.h>

// The device has objects of its own for the standard streams, and marks them in the low bits.
static FILE *stream_of(uint64_t handle) {
  FILE *const streams[] = {(FILE *)handle, stdin, stdout, stderr};
  return streams[handle % LT_COUNT_OF(streams)];
}

static void write_strings(lt_rpc_port *port, FILE *const *streams, bool ends_line) {
  lt_rpc_strings texts = {0};
  lt_rpc_port_receive_strings(port, &texts);
  LT_RPC_FOR_EACH_LANE(lane, port) {
    char *text = texts.at[lane];
    if (text && ends_line) text[texts.size[lane]++] = '\n';
    port->packets[lane].words[0] =
        text && streams[lane] ? fwrite(text, 1, texts.size[lane], streams[lane]) : 0;
  }
  lt_rpc_port_send(port);
  lt_rpc_strings_free(&texts);
}

// `stream` is null if each lane names its own first.
static void serve_output(lt_rpc_port *port, uint32_t call, FILE *stream) {
  FILE *streams[LT_RPC_MOST_LANES] = {0};
  if (!stream) lt_rpc_port_receive(port);
  LT_RPC_FOR_EACH_LANE(lane, port) {
    streams[lane] = stream ? stream : stream_of(port->packets[lane].words[0]);
  }
  if (call >= LT_RPC_PRINTF_STDOUT)
    lt_rpc_printf_serve(port, streams, call >= LT_RPC_PACKED_PRINTF_STDOUT);
  else write_strings(port, streams, call == LT_RPC_PUTS);
}

static void serve_input(lt_rpc_port *port, bool is_line) {
  lt_rpc_strings read = {0};
  lt_rpc_port_receive(port);
  LT_RPC_FOR_EACH_LANE(lane, port) {
    uint64_t room = port->packets[lane].words[0];
    FILE *stream = stream_of(port->packets[lane].words[1]);
    char *bytes = read.at[lane] = lt_rpc_string_create(room);
    if (!bytes || !stream) continue;
    if (is_line) read.size[lane] = fgets(bytes, (int)room, stream) ? strlen(bytes) + 1 : 0;
    else read.size[lane] = fread(bytes, 1, room, stream);
  }
  lt_rpc_port_send_strings(port, &read);
  if (!is_line) {
    lt_rpc_port_await(port);
    LT_RPC_FOR_EACH_LANE(lane, port) { port->packets[lane].words[0] = read.size[lane]; }
    lt_rpc_port_send(port);
  }
  lt_rpc_strings_free(&read);
}

static long call_on_stream(uint32_t call, const uint64_t *words) {
  FILE *stream = stream_of(words[call == LT_RPC_UNGETC]);
  if (call == LT_RPC_FFLUSH) return fflush(stream);
  if (!stream) return EOF;
  switch (call) {
  case LT_RPC_FCLOSE: return fclose(stream);
  case LT_RPC_FEOF: return feof(stream);
  case LT_RPC_FERROR: return ferror(stream);
  case LT_RPC_FSEEK: return fseek(stream, (long)words[1], (int)words[2]);
  case LT_RPC_FTELL: return ftell(stream);
  case LT_RPC_UNGETC: return ungetc((int)words[0], stream);
  default: clearerr(stream); return 0;
  }
}

static void serve_on_stream(lt_rpc_port *port, uint32_t call) {
  lt_rpc_port_receive(port);
  LT_RPC_FOR_EACH_LANE(lane, port) {
    port->packets[lane].words[0] = (uint64_t)call_on_stream(call, port->packets[lane].words);
  }
  lt_rpc_port_send(port);
}

static uint64_t call_on_name(uint32_t call, const char *name, const char *new_name,
                             const lt_rpc_packet *packet) {
  if (call == LT_RPC_FOPEN) {
    char mode[sizeof *packet + 1] = "";
    return name ? (uintptr_t)fopen(name, memcpy(mode, packet, sizeof *packet)) : 0;
  }
  if (!name) return (uint64_t)EOF;
  if (call == LT_RPC_RENAME) return (uint64_t)(new_name ? rename(name, new_name) : EOF);
  // NOLINTNEXTLINE(bugprone-command-processor): the program itself has called system
  return (uint64_t)(call == LT_RPC_REMOVE ? remove(name) : system(name));
}

static void serve_on_name(lt_rpc_port *port, uint32_t call) {
  lt_rpc_strings names = {0}, new_names = {0};
  lt_rpc_port_receive_strings(port, &names);
  if (call == LT_RPC_RENAME) lt_rpc_port_receive_strings(port, &new_names);
  if (call == LT_RPC_FOPEN) lt_rpc_port_receive(port);
  LT_RPC_FOR_EACH_LANE(lane, port) {
    lt_rpc_packet *packet = &port->packets[lane];
    packet->words[0] = call_on_name(call, names.at[lane], new_names.at[lane], packet);
  }
  lt_rpc_port_send(port);
  lt_rpc_strings_free(&names);
  lt_rpc_strings_free(&new_names);
}

bool lt_rpc_stdio_serve(lt_rpc_port *port, uint32_t call) {
  switch (call) {
  case LT_RPC_WRITE_STDOUT:
  case LT_RPC_PUTS:
  case LT_RPC_PRINTF_STDOUT:
  case LT_RPC_PACKED_PRINTF_STDOUT: serve_output(port, call, stdout); return true;
  case LT_RPC_WRITE_STDERR:
  case LT_RPC_PRINTF_STDERR:
  case LT_RPC_PACKED_PRINTF_STDERR: serve_output(port, call, stderr); return true;
  case LT_RPC_WRITE:
  case LT_RPC_PRINTF:
  case LT_RPC_PACKED_PRINTF: serve_output(port, call, NULL); return true;
  case LT_RPC_FREAD:
  case LT_RPC_FGETS: serve_input(port, call == LT_RPC_FGETS); return true;
  case LT_RPC_FCLOSE:
  case LT_RPC_FEOF:
  case LT_RPC_FERROR:
  case LT_RPC_CLEARERR:
  case LT_RPC_FSEEK:
  case LT_RPC_FTELL:
  case LT_RPC_FFLUSH:
  case LT_RPC_UNGETC: serve_on_stream(port, call); return true;
  case LT_RPC_FOPEN:
  case LT_RPC_REMOVE:
  case LT_RPC_RENAME:
  case LT_RPC_SYSTEM: serve_on_name(port, call); return true;
  default: return false;
  }
}
