// What each opcode of LLVM's C library for GPUs asks of the host.
#include "base/flush.h"
#include "base/log.h"
#include "host/host.h"
#include "kernel/llvm/rpc_format.h"
#include "kernel/llvm/rpc_port.h"

#include <limits.h>
#include <locale.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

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

// OpenMP's device runtime has an opcode of its own for the same exchange as LT_RPC_HOST_CALL.
enum { OPENMP_HOST_CALL = 'o' << 24 };

typedef struct {
  lt_rpc_strings formats, arguments, strings, texts;
  lt_rpc_format lanes[LT_RPC_MOST_LANES];
} request;

static void receive_request(lt_rpc_port *port, request *asked, bool is_packed) {
  lt_rpc_port_receive_strings(port, &asked->formats);
  LT_RPC_FOR_EACH_LANE(lane, port) {
    const char *format = asked->formats.at[lane];
    port->packets[lane].words[0] = format ? lt_rpc_format_measure(format, is_packed) : 0;
  }
  lt_rpc_port_send(port);
  lt_rpc_port_receive_strings(port, &asked->arguments);
  LT_RPC_FOR_EACH_LANE(lane, port) {
    lt_rpc_format *format = &asked->lanes[lane];
    *format = (lt_rpc_format){
        .rest = asked->formats.at[lane],
        .is_packed = is_packed,
        .arguments = {(unsigned char *)asked->arguments.at[lane], asked->arguments.size[lane]},
        .text = open_memstream(&asked->texts.at[lane], &asked->texts.size[lane])};
    format->has_failed = !format->rest || !format->text;
  }
}

// Leaves word 1 of every packet null, which is what ends the warp's loop.
static void build_texts(lt_rpc_port *port, request *asked) {
  for (;;) {
    uint64_t wanting = 0;
    LT_RPC_FOR_EACH_LANE(lane, port) {
      uint64_t address = lt_rpc_format_continue(&asked->lanes[lane]);
      port->packets[lane].words[1] = address;
      wanting |= (uint64_t)(address != 0) << lane;
    }
    if (!wanting) return;
    lt_rpc_port_send(port);
    lt_rpc_port_receive_strings(port, &asked->strings);
    LT_RPC_FOR_EACH_LANE(lane, port) {
      if (wanting >> lane & 1) lt_rpc_format_supply(&asked->lanes[lane], asked->strings.at[lane]);
    }
  }
}

// The host reads the format to tell the warp how many bytes of arguments to send, and then asks for
// each string in turn. A lane's text is written in one piece.
static void serve_printf(lt_rpc_port *port, FILE *const *streams, bool is_packed) {
  request asked = {0};
  receive_request(port, &asked, is_packed);
  // A device has no other locale, whichever the program has chosen.
  locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0), before = uselocale(plain);
  build_texts(port, &asked);
  uselocale(before);
  if (plain) freelocale(plain);
  for (int lane = 0; lane < LT_RPC_MOST_LANES; lane++) {
    lt_rpc_format *format = &asked.lanes[lane];
    if (format->text && fclose(format->text) != 0) format->has_failed = true;
  }
  LT_RPC_FOR_EACH_LANE(lane, port) {
    const char *text = asked.texts.at[lane];
    size_t size = asked.texts.size[lane];
    bool is_written = text && streams[lane] && fwrite(text, 1, size, streams[lane]) == size;
    bool is_whole = is_written && !asked.lanes[lane].has_failed && size <= INT_MAX;
    port->packets[lane].words[0] = is_whole ? size : (uint64_t)EOF;
  }
  lt_rpc_port_send(port);
  lt_rpc_strings_free(&asked.formats);
  lt_rpc_strings_free(&asked.arguments);
  lt_rpc_strings_free(&asked.strings);
  lt_rpc_strings_free(&asked.texts);
}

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
    serve_printf(port, streams, call >= LT_RPC_PACKED_PRINTF_STDOUT);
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

// On the host's own streams. False if `call` is not one of stdio's.
static bool serve_stdio(lt_rpc_port *port, uint32_t call) {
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

// Exit handlers would wait for the kernel that asks for this, so only the streams are flushed.
static void end_process(lt_rpc_port *port, bool aborts) {
  lt_rpc_port_receive(port);
  lt_rpc_port_send(port);
  lt_rpc_port_receive(port);
  LT_RPC_FOR_EACH_LANE(lane, port) {
    lt_flush_before_death();
    lt_host.clean_up_after(getpid());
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
  else if (!serve_stdio(port, call)) refuse(port, opcode);
  lt_rpc_port_close(port);
}
