// AMD's intrinsics. Those that span a wave act on the lanes that reach them together.
#include "lane.h"

enum { HALF = 32, NANOSECONDS_PER_TICK = 10, MESSAGE_REAL_TIME = 0x83 };

AXES(thread, now.lane->id)
AXES(team, now.team)

static const void *hidden_arguments(void) { return now.launch->hidden; }
static uint32_t wave_size(void) { return now.launch->warp_size; }
static uint32_t kernel_id(void) { return now.kernel_id; }
static uint64_t ticks(void) { return nanoseconds() / NANOSECONDS_PER_TICK; }
static void nothing(void) {}

static uint64_t answer_message(uint32_t message) {
  if (message != MESSAGE_REAL_TIME) simulated_lack("this message of amdgcn.s.sendmsg.rtn");
  return ticks();
}

static uint32_t count_below(lane_mask mask, uint32_t sum) {
  return sum + (uint32_t)__builtin_popcountll(mask & (((lane_mask)1 << now.lane->index) - 1));
}
static uint32_t count_low(uint32_t mask, uint32_t sum) { return count_below(mask, sum); }
static uint32_t count_high(uint32_t mask, uint32_t sum) {
  return count_below((lane_mask)mask << HALF, sum);
}

static void wave_barrier(void) { converge(now.site, 0); }

static void barrier(void) {
  wave_barrier();
  wait_at_barrier(0, 0);
}

// Only the lowest bit of an i1 is defined.
static lane_mask ballot(uint32_t vote) {
  lane_mask group = converge(now.site, vote & 1), votes = 0;
  for (int i = 0; i < MOST_LANES; i++) votes |= (now.lane->warp->values[i] & 1) << i;
  return votes & group;
}

static uint64_t read_first_lane(uint64_t value) {
  lane_mask group = converge(now.site, value);
  return now.lane->warp->values[__builtin_ctzll(group)];
}

static uint64_t read_or(uint64_t value, uint32_t source, uint64_t if_inactive) {
  source %= wave_size();
  return converge(now.site, value) >> source & 1 ? now.lane->warp->values[source] : if_inactive;
}

static uint64_t read_lane(uint64_t value, uint32_t source) {
  return read_or(value, source, GARBAGE * 0x0101010101010101U);
}

static uint64_t permute(uint32_t address, uint32_t value) {
  return read_or(value, address / sizeof value, 0);
}

#define AMDGCN(name, symbol) IMPORT("gpu.amdgcn." name, symbol)

const import amd_imports[] = {IMPORT_AXES("gpu.amdgcn.workitem.id", thread),
                              IMPORT_AXES("gpu.amdgcn.workgroup.id", team),
                              AMDGCN("dispatch.ptr", own_packet),
                              AMDGCN("kernarg.segment.ptr", own_parameters),
                              AMDGCN("implicitarg.ptr", hidden_arguments),
                              AMDGCN("wavefrontsize", wave_size),
                              AMDGCN("lds.kernel.id", kernel_id),
                              AMDGCN("mbcnt.lo", count_low),
                              AMDGCN("mbcnt.hi", count_high),
                              AMDGCN("wave.barrier", wave_barrier),
                              AMDGCN("s.barrier", barrier),
                              AMDGCN("ballot.i*", ballot),
                              AMDGCN("readfirstlane", read_first_lane),
                              AMDGCN("readfirstlane.i*", read_first_lane),
                              AMDGCN("readlane", read_lane),
                              AMDGCN("readlane.i*", read_lane),
                              AMDGCN("ds.bpermute", permute),
                              AMDGCN("is.shared", is_shared),
                              AMDGCN("is.private", is_private),
                              AMDGCN("s.memrealtime", ticks),
                              AMDGCN("s.memtime", nanoseconds),
                              AMDGCN("s.sendmsg.rtn.i64", answer_message),
                              AMDGCN("s.sleep", nothing), // the loop around it lets others run
                              AMDGCN("s.waitcnt", nothing),
                              AMDGCN("endpgm", exit_lane),
                              {0}};
