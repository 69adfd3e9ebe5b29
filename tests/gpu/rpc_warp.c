#include "rpc_warp.h"

#include <sched.h>
#include <string.h>

static void await(const warp *it) {
  while (*it->inbox != *it->outbox) sched_yield();
}

static void hand_over(warp *it) {
  *it->outbox = !*it->outbox;
  it->has_received = false;
}

void warp_open(warp *it, uint32_t opcode) {
  const uint64_t *arrays = &it->client[it->client_size == 552 ? 1 : 2];
  it->inbox = (_Atomic uint32_t *)arrays[0] + it->port;
  it->outbox = (_Atomic uint32_t *)arrays[1] + it->port;
  it->packets = (uint64_t (*)[8])arrays[3] + it->port * it->lane_count;
  it->has_received = false;
  await(it);
  uint64_t *header = (uint64_t *)arrays[2] + 2 * it->port;
  header[0] = it->lanes;
  header[1] = opcode;
}

void warp_send(warp *it, uint64_t first, uint64_t second, uint64_t third) {
  await(it);
  FOR_EACH_LANE(lane, it) { memcpy(it->packets[lane], (uint64_t[]){first, second, third}, 24); }
  hand_over(it);
}

void warp_receive(warp *it) {
  if (it->has_received) hand_over(it);
  await(it);
  it->has_received = true;
}

// A warp_string is laid out as its packets are: the size, and then the bytes.
static bool continues_at(const warp *it, const warp_string *strings, size_t offset) {
  FOR_EACH_LANE(lane, it) {
    if (offset < offsetof(warp_string, bytes) + strings[lane].size) return true;
  }
  return false;
}

void warp_send_strings(warp *it, const warp_string *strings) {
  for (size_t offset = 0; continues_at(it, strings, offset); offset += 64) {
    await(it);
    FOR_EACH_LANE(lane, it) {
      memcpy(it->packets[lane], (const char *)&strings[lane] + offset, 64);
    }
    hand_over(it);
  }
}

void warp_receive_strings(warp *it, warp_string *strings) {
  for (size_t offset = 0; !offset || continues_at(it, strings, offset); offset += 64) {
    warp_receive(it);
    FOR_EACH_LANE(lane, it) { memcpy((char *)&strings[lane] + offset, it->packets[lane], 64); }
  }
}

void warp_send_text(warp *it, const char *text, size_t size) {
  warp_string strings[WARP_MOST_LANES] = {0};
  FOR_EACH_LANE(lane, it) { memcpy(strings[lane].bytes, text, strings[lane].size = size); }
  warp_send_strings(it, strings);
}

void warp_printf(warp *it, const warp_string *formats, const warp_string *arguments) {
  warp_string replies[WARP_MOST_LANES] = {0};
  warp_send_strings(it, formats);
  warp_receive(it);
  FOR_EACH_LANE(lane, it) {
    replies[lane] = arguments[lane];
    replies[lane].size = it->packets[lane][0];
  }
  for (bool is_asked = true; is_asked;) {
    warp_send_strings(it, replies);
    warp_receive(it);
    is_asked = false;
    FOR_EACH_LANE(lane, it) {
      const char *text = (const char *)it->packets[lane][1];
      replies[lane].size = text ? strlen(text) + 1 : 0;
      if (text) memcpy(replies[lane].bytes, text, replies[lane].size);
      is_asked |= text != NULL;
    }
  }
}
