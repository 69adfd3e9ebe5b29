// The host reads the format to tell the warp how many bytes of arguments to send, and then asks for
// each string in turn. A lane's text is written in one piece.
#include "backend/gpu/rpc_format.h"
#include "backend/gpu/rpc_stdio.h"

#include <limits.h>
#include <locale.h>
#include <stdlib.h>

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

void lt_rpc_printf_serve(lt_rpc_port *port, FILE *const *streams, bool is_packed) {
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
