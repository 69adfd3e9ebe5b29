// NVIDIA's intrinsics, as the PTX manual describes them for sm_70 and later.
#include "lane.h"

enum { WARP = 32, CYCLES_PER_LOOK = 1 << 20 };

AXES(thread, now.lane->id)
AXES(threads, now.launch->threads)
AXES(team, now.team)
AXES(teams, now.launch->teams)

static uint32_t lane_index(void) { return now.lane->index; }
static uint32_t warp_size(void) { return WARP; }
static uint32_t lanes_equal(void) { return 1U << lane_index(); }
static uint32_t lanes_below(void) { return lanes_equal() - 1; }
static uint32_t lanes_up_to(void) { return lanes_below() | lanes_equal(); }
static uint32_t lanes_above(void) { return ~lanes_up_to(); }
static uint32_t lanes_from(void) { return ~lanes_below(); }
static uint32_t dynamic_shared_size(void) { return (uint32_t)now.launch->dynamic_shared; }

// It runs fast, since locks back off by watching it.
static uint64_t cycles(void) {
  static uint64_t count;
  return count += CYCLES_PER_LOOK;
}

static uint32_t active_lanes(void) { return (uint32_t)converge(now.site, 0); }
static void meet_lanes(uint32_t mask) { meet(mask, 0); }
static void barrier_0(void) { wait_at_barrier(0, 0); }
static void barrier(uint32_t number) { wait_at_barrier(number, 0); }
static void nothing(void) {}

// A lane outside the range gives the caller's own value, and one that is absent an undefined one.
static uint32_t shuffle(uint32_t mask, uint32_t value, int source, bool is_in_range) {
  lane_mask group = meet(mask, value);
  if (!is_in_range) return value;
  return group >> source & 1 ? (uint32_t)now.lane->warp->values[source] : GARBAGE * 0x01010101U;
}

typedef union {
  float real;
  uint32_t bits;
} word;

#define SHUFFLE(name, source, comparison)                                                          \
  static uint32_t name(uint32_t mask, uint32_t value, int operand, int bounds) {                   \
    int own = (int)lane_index(), given = operand & (WARP - 1), fixed = bounds >> 8 & (WARP - 1);   \
    int limit = (own & fixed) | (bounds & (WARP - 1) & ~fixed);                                    \
    return shuffle(mask, value, source, (source)comparison limit);                                 \
  }                                                                                                \
  static float name##_float(uint32_t mask, float value, int operand, int bounds) {                 \
    return (word){.bits = name(mask, (word){value}.bits, operand, bounds)}.real;                   \
  }
SHUFFLE(shuffle_up, own - given, >=)
SHUFFLE(shuffle_down, own + given, <=)
SHUFFLE(shuffle_across, own ^ given, <=)
SHUFFLE(shuffle_from, (own & fixed) | (given & ~fixed), <=)

static uint32_t lanes_with(uint32_t mask, uint64_t own, uint64_t wanted) {
  lane_mask group = meet(mask, own);
  uint32_t found = 0;
  for (int i = 0; i < WARP; i++)
    found |= (uint32_t)(group >> i & 1 && now.lane->warp->values[i] == wanted) << i;
  return found;
}

// Only the lowest bit of an i1 is defined.
static uint32_t ballot(uint32_t mask, uint32_t vote) { return lanes_with(mask, vote & 1, 1); }
static bool any(uint32_t mask, uint32_t vote) { return ballot(mask, vote); }
static bool all(uint32_t mask, uint32_t vote) { return !ballot(mask, ~vote); }
static uint32_t match(uint32_t mask, uint32_t value) { return lanes_with(mask, value, value); }
static uint32_t match_64(uint32_t mask, uint64_t value) { return lanes_with(mask, value, value); }

static uint64_t pack(uint32_t low, uint32_t high) { return (uint64_t)high << 32 | low; }
// Each half comes back in a register of its own.
static unsigned __int128 unpack(uint64_t both) {
  return (unsigned __int128)(both >> 32) << 64 | (uint32_t)both;
}

static bool is_global(uintptr_t address) { return !is_shared(address) && !is_private(address); }

static uint32_t increment(uint32_t *counter, uint32_t last) {
  check_read((uintptr_t)counter);
  uint32_t old = *counter;
  *counter = old >= last ? 0 : old + 1;
  return old;
}

#define NVVM(name, symbol) IMPORT("gpu.nvvm." name, symbol)
#define REGISTER "gpu.nvvm.read.ptx.sreg."

const import nvidia_imports[] = {IMPORT_AXES(REGISTER "tid", thread),
                                 IMPORT_AXES(REGISTER "ntid", threads),
                                 IMPORT_AXES(REGISTER "ctaid", team),
                                 IMPORT_AXES(REGISTER "nctaid", teams),
                                 IMPORT(REGISTER "laneid", lane_index),
                                 IMPORT(REGISTER "warpsize", warp_size),
                                 IMPORT(REGISTER "lanemask.eq", lanes_equal),
                                 IMPORT(REGISTER "lanemask.lt", lanes_below),
                                 IMPORT(REGISTER "lanemask.le", lanes_up_to),
                                 IMPORT(REGISTER "lanemask.gt", lanes_above),
                                 IMPORT(REGISTER "lanemask.ge", lanes_from),
                                 IMPORT(REGISTER "dynamic_smem_size", dynamic_shared_size),
                                 IMPORT(REGISTER "clock*", cycles),
                                 IMPORT(REGISTER "globaltimer", nanoseconds),
                                 NVVM("activemask", active_lanes),
                                 NVVM("bar.warp.sync", meet_lanes),
                                 NVVM("barrier0", barrier_0),
                                 NVVM("bar.sync", barrier),
                                 NVVM("barrier.sync", barrier),
                                 NVVM("barrier.sync.cnt", wait_at_barrier),
                                 NVVM("barrier.cta.sync.all", barrier),
                                 NVVM("barrier.cta.sync.aligned.all", barrier),
                                 NVVM("barrier.cta.sync.count", wait_at_barrier),
                                 NVVM("barrier.cta.sync.aligned.count", wait_at_barrier),
                                 NVVM("shfl.sync.up.i32", shuffle_up),
                                 NVVM("shfl.sync.up.f32", shuffle_up_float),
                                 NVVM("shfl.sync.down.i32", shuffle_down),
                                 NVVM("shfl.sync.down.f32", shuffle_down_float),
                                 NVVM("shfl.sync.bfly.i32", shuffle_across),
                                 NVVM("shfl.sync.bfly.f32", shuffle_across_float),
                                 NVVM("shfl.sync.idx.i32", shuffle_from),
                                 NVVM("shfl.sync.idx.f32", shuffle_from_float),
                                 NVVM("vote.ballot.sync", ballot),
                                 NVVM("vote.any.sync", any),
                                 NVVM("vote.all.sync", all),
                                 NVVM("match.any.sync.i32", match),
                                 NVVM("match.any.sync.i64", match_64),
                                 NVVM("pack", pack),
                                 NVVM("unpack", unpack),
                                 NVVM("isspacep.shared", is_shared),
                                 NVVM("isspacep.local", is_private),
                                 NVVM("isspacep.global", is_global),
                                 NVVM("atomic.load.inc.32*", increment),
                                 NVVM("membar.*", nothing),
                                 NVVM("nanosleep", nothing), // the loop around it lets others run
                                 NVVM("exit", exit_lane),
                                 {0}};
