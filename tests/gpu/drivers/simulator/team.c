// The scheduler. Every lane of a warp runs until it waits. Then the lanes at the earliest place in
// the code go on together, so those that took different paths join again as on hardware.
//
//   STAND_IN_PATIENCE=SECONDS   how long threads may spin in vain before it is called a deadlock
#include "lane.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { NARROWEST_WARP = 32, FAULTS = 4, USUAL_PATIENCE = 20 };
// A loop that only polls lets others run after so many rounds, and is then taken to be stuck.
enum { POLLS_PER_TURN = 8, IDLE_TURNS_PER_PAUSE = 64 };

simulator_state now;

static lane lanes[MOST_THREADS];
static warp warps[MOST_THREADS / NARROWEST_WARP];
static uint32_t warp_count;
static simulated_end end;

static void *host_stack;
static void (*request)(void *), *request_argument;
static _Thread_local __attribute__((tls_model("initial-exec"))) bool is_on_fibre;

#define FOR_LANES(each, owner, mask)                                                               \
  for (lane_mask rest_##each = (mask); rest_##each; rest_##each &= rest_##each - 1)                \
    for (lane *each = &(owner)->lanes[__builtin_ctzll(rest_##each)]; each; each = NULL)

static lane_mask bit_of(const lane *self) { return (lane_mask)1 << self->index; }
static lane *first_of(const warp *owner, lane_mask mask) {
  return &owner->lanes[__builtin_ctzll(mask)];
}

static void leave_fibre(void) { fibre_switch(&now.lane->stack, host_stack); }

static lane_mask wait_among(lane_mask *waiting, uint64_t offer) {
  lane *self = now.lane;
  self->offer = offer;
  self->has_given_way = false;
  *waiting |= bit_of(self);
  leave_fibre();
  return self->group;
}

static uint32_t kept_depth(const lane *self) {
  return self->depth < MOST_DEPTH ? self->depth : MOST_DEPTH;
}

lane_mask converge(uint32_t site, uint64_t offer) {
  now.lane->sites[kept_depth(now.lane)] = site;
  return wait_among(&now.lane->warp->converging, offer);
}

lane_mask meet(lane_mask others, uint64_t offer) {
  now.lane->group = others | bit_of(now.lane);
  return wait_among(&now.lane->warp->meeting, offer);
}

void wait_at_barrier(uint32_t barrier, uint32_t threads) {
  if (barrier >= BARRIERS || threads % now.launch->warp_size)
    stop_launch(STOPPED, "a barrier has a bad number or count of threads", "", 0);
  now.lane->barrier = barrier;
  now.lane->barrier_threads = threads;
  wait_among(&now.lane->warp->barred, 0);
}

void enter_loop(uint32_t site, uint32_t converges, uint32_t polls) {
  lane *self = now.lane;
  if (self->progress_seen != now.progress) self->progress_seen = now.progress, self->polls = 0;
  self->polls += polls;
  if (converges || self->polls % POLLS_PER_TURN == 0) converge(site, 0);
}

// LLVM 19's dynamic schedules count on all threads having read a shared variable before one of
// them writes it, as they do when they run side by side.
void give_way(void) {
  now.progress++;
  if (now.lane->has_given_way) return;
  wait_among(&now.lane->warp->ready, 0);
  now.lane->has_given_way = true;
}

_Noreturn void exit_lane(void) {
  now.lane->warp->live &= ~bit_of(now.lane);
  now.progress++;
  leave_fibre();
  abort();
}

void call_on_host(void (*function)(void *), void *argument) {
  request = function;
  request_argument = argument;
  leave_fibre();
}

typedef struct {
  end_kind kind;
  const char *reason, *name;
  uintptr_t address;
} failure;

static void record(void *argument) {
  const failure *found = argument;
  char address[32] = "";
  if (found->kind == MEMORY_FAULT) snprintf(address, sizeof address, " at %#zx", found->address);
  end.kind = found->kind;
  snprintf(end.reason, sizeof end.reason, "%s%s%s, in thread %td of team %u", found->reason,
           found->name, address, now.lane - lanes, now.team[0]);
}

_Noreturn void stop_launch(end_kind kind, const char *reason, const char *name, uintptr_t address) {
  call_on_host(record, &(failure){kind, reason, name, address});
  abort();
}

static const int fault_signals[FAULTS] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE};
static struct sigaction own_handlers[FAULTS];
static stack_t own_signal_stack;
static int fault_signal;
static uintptr_t fault_address;

static void report_fault(void) {
  if (fault_signal == SIGILL) stop_launch(STOPPED, "it reached unreachable code", "", 0);
  if (fault_signal == SIGFPE) stop_launch(STOPPED, "it divided by zero", "", 0);
  stop_launch(MEMORY_FAULT, "a bad access", "", fault_address);
}

// It returns, since a sanitizer would not understand a jump out of a fibre.
static void on_fault(int number, siginfo_t *details, void *context) {
  if (!is_on_fibre) {
    signal(number, SIG_DFL); // a host thread's own fault, which now happens again
    return;
  }
  fault_signal = number;
  fault_address = (uintptr_t)details->si_addr;
  fibre_redirect(context, stack_top((uint32_t)(now.lane - lanes)), report_fault);
}

static void catch_faults(void) {
  static char stack[1 << 16];
  sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, &own_signal_stack);
  struct sigaction catching = {.sa_sigaction = on_fault, .sa_flags = SA_SIGINFO | SA_ONSTACK};
  for (int i = 0; i < FAULTS; i++) sigaction(fault_signals[i], &catching, &own_handlers[i]);
}

static void stop_catching_faults(void) {
  for (int i = 0; i < FAULTS; i++) sigaction(fault_signals[i], &own_handlers[i], NULL);
  sigaltstack(&own_signal_stack, NULL);
}

void step_aside(void (*function)(void)) {
  simulator_state kept = now;
  stop_catching_faults();
  function();
  catch_faults();
  if (now.launch == kept.launch) return;
  now = kept;
  end.kind = FINISHED_WELL;
  prepare_memory(now.launch);
}

static void run_lane(lane *chosen) {
  now.lane = chosen;
  do {
    request = NULL;
    is_on_fibre = true;
    fibre_switch(&host_stack, chosen->stack);
    is_on_fibre = false;
    if (request) request(request_argument);
  } while (request && !end.kind);
}

static void release(warp *owner, lane_mask *waiting, lane_mask group) {
  FOR_LANES(each, owner, group) {
    each->group = group;
    owner->values[each->index] = each->offer;
  }
  *waiting &= ~group;
  owner->ready |= group;
}

static void release_meetings(warp *owner) {
  for (lane_mask rest = owner->meeting; rest;) {
    lane *first = first_of(owner, rest);
    lane_mask named = first->group & owner->live, come = 0;
    FOR_LANES(each, owner, named & owner->meeting)
    if ((each->group & owner->live) == named) come |= bit_of(each);
    if (come == named) release(owner, &owner->meeting, come);
    rest &= ~come;
  }
}

static int compare_places(const lane *one, const lane *other) {
  uint32_t depth = kept_depth(one->depth < other->depth ? one : other);
  for (uint32_t i = 0; i <= depth; i++)
    if (one->sites[i] != other->sites[i]) return one->sites[i] < other->sites[i] ? -1 : 1;
  return (one->depth < other->depth) - (one->depth > other->depth);
}

// Returns whether those lanes have been spinning in vain.
static bool release_earliest(warp *owner) {
  const lane *earliest = first_of(owner, owner->converging);
  lane_mask group = 0;
  FOR_LANES(each, owner, owner->converging) {
    int order = compare_places(each, earliest);
    if (order < 0) earliest = each, group = 0;
    if (order <= 0) group |= bit_of(each);
  }
  release(owner, &owner->converging, group);
  return earliest->progress_seen == now.progress && earliest->polls >= POLLS_PER_TURN;
}

// Until all its lanes are held by others, or some give way or spin. NVIDIA's lanes that spin let
// the rest of their warp pass; AMD's have one program counter, so a barrier holds the rest too.
static void run_warp(warp *owner) {
  bool is_in_step = now.launch->packet;
  for (bool spins = false; owner->ready && !spins;) {
    lane_mask running = owner->ready;
    owner->ready = 0;
    FOR_LANES(each, owner, running) {
      run_lane(each);
      if (end.kind) return;
    }
    if (owner->ready) return;
    release_meetings(owner);
    if (owner->ready || !owner->converging || (is_in_step && owner->barred)) continue;
    spins = release_earliest(owner);
    while (spins && !is_in_step && owner->converging) release_earliest(owner);
  }
}

static bool has_arrived(const warp *owner, uint32_t barrier) {
  if (!owner->barred || (!now.launch->packet && owner->barred != owner->live)) return false;
  FOR_LANES(each, owner, owner->barred)
  if (each->barrier != barrier) return false;
  return true;
}

static void release_barrier(const lane *waiter) {
  uint32_t live = 0, arrived = 0; // a bit for each warp
  for (uint32_t i = 0; i < warp_count; i++) {
    live |= (uint32_t)(warps[i].live != 0) << i;
    arrived |= (uint32_t)has_arrived(&warps[i], waiter->barrier) << i;
  }
  uint32_t threads = (uint32_t)__builtin_popcount(arrived) * now.launch->warp_size;
  if (arrived != live && (!waiter->barrier_threads || threads < waiter->barrier_threads)) return;
  for (uint32_t i = 0; i < warp_count; i++)
    if (arrived >> i & 1) release(&warps[i], &warps[i].barred, warps[i].barred);
  now.progress++;
}

static void report_deadlock(void) {
  int barred = 0, meeting = 0, live = 0;
  for (uint32_t i = 0; i < warp_count; i++) {
    barred += __builtin_popcountll(warps[i].barred);
    meeting += __builtin_popcountll(warps[i].meeting);
    live += __builtin_popcountll(warps[i].live);
  }
  end.kind = STOPPED;
  snprintf(end.reason, sizeof end.reason,
           "a deadlock in team %u: of its threads, %d wait at a barrier, %d wait for lanes of "
           "their warp, and %d spin or are held by a lane that does",
           now.team[0], barred, meeting, live - barred - meeting);
}

uint64_t nanoseconds(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
}

// What they wait for may be a thread of the host, and that may need the driver.
static void bear_with_spinning(uint64_t turns) {
  static uint64_t start;
  if (turns % IDLE_TURNS_PER_PAUSE) return;
  if (turns == IDLE_TURNS_PER_PAUSE) start = nanoseconds();
  const char *setting = getenv("STAND_IN_PATIENCE");
  double patience = setting ? strtod(setting, NULL) : (double)USUAL_PATIENCE;
  if ((double)(nanoseconds() - start) > patience * 1e9) report_deadlock();
  else now.launch->driver->pause(false);
}

static void start_lane(void) {
  now.launch->entry(own_parameters());
  exit_lane();
}

static void start_team(void) {
  const uint32_t *shape = now.launch->threads, width = now.launch->warp_size;
  uint32_t threads = shape[0] * shape[1] * shape[2], id[3] = {0};
  warp_count = (threads + width - 1) / width;
  for (uint32_t i = 0; i < warp_count; i++) {
    uint32_t count = threads - i * width < width ? threads - i * width : width;
    warp *started = &warps[i];
    started->lanes = &lanes[(size_t)i * width];
    started->live = started->ready =
        count < MOST_LANES ? ((lane_mask)1 << count) - 1 : ~(lane_mask)0;
    started->converging = started->meeting = started->barred = 0;
    for (uint32_t index = 0; index < count; index++) {
      lane *each = &started->lanes[index];
      each->stack = fibre_prepare(stack_top(i * width + index), start_lane);
      each->warp = started;
      each->index = index;
      each->depth = each->polls = 0;
      each->has_given_way = false;
      memcpy(each->id, id, sizeof id);
      for (int axis = 0; axis < 3 && ++id[axis] == shape[axis]; axis++) id[axis] = 0;
    }
  }
  spoil_shared_memory();
}

static void run_team(void) {
  start_team();
  for (uint64_t idle_turns = 0; !end.kind;) {
    uint64_t progress = now.progress;
    lane_mask live = 0, ready = 0;
    for (uint32_t i = 0; i < warp_count && !end.kind; i++) run_warp(&warps[i]);
    if (end.kind) return;
    for (uint32_t i = 0; i < warp_count; i++)
      if (warps[i].barred) release_barrier(first_of(&warps[i], warps[i].barred));
    for (uint32_t i = 0; i < warp_count; i++) live |= warps[i].live, ready |= warps[i].ready;
    if (!live) break;
    if (!ready) report_deadlock();
    else if (progress == now.progress) bear_with_spinning(++idle_turns);
    else idle_turns = 0;
  }
  if (!end.kind && overran_shared_memory())
    record(&(failure){STOPPED, "a write past the dynamic shared memory was found", "", 0});
}

simulated_end simulate(const simulated_launch *launch) {
  now = (simulator_state){.launch = launch};
  end.kind = FINISHED_WELL;
  prepare_memory(launch);
  catch_faults();
  for (int axis = 0; axis < 3 && !end.kind;) {
    run_team();
    for (axis = 0; axis < 3 && ++now.team[axis] == launch->teams[axis];) now.team[axis++] = 0;
    if (axis < 3 && !end.kind) launch->driver->pause(true);
  }
  stop_catching_faults();
  now.launch = NULL;
  return end;
}
