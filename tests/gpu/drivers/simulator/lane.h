// What the models of intrinsics use. All of it runs on the fibre of the current thread.
#ifndef LIGHTER_TESTS_DRIVERS_SIMULATOR_LANE_H
#define LIGHTER_TESTS_DRIVERS_SIMULATOR_LANE_H

#include "simulator.h"

enum { MOST_THREADS = 1024, MOST_LANES = 64, MOST_DEPTH = 64, BARRIERS = 16, GARBAGE = 0xa5 };

typedef uint64_t lane_mask;

// Each lane that has not exited is ready or in one of the three masks of those that wait.
typedef struct {
  struct lane *lanes;
  lane_mask live, ready;
  lane_mask converging;        // until no lane is at an earlier place
  lane_mask meeting;           // until the lanes that each names have come
  lane_mask barred;            // at a barrier of the team
  uint64_t values[MOST_LANES]; // what each lane offered when it last went on
} warp;

typedef struct lane {
  void *stack; // where it was left
  warp *warp;
  uint32_t index, id[3]; // in the warp, and in the team
  lane_mask group;       // whom it waits for, and afterwards who came
  uint64_t offer;
  uint32_t barrier, barrier_threads;
  // Its place: the sites of the calls that it is in, and then the site where it waits.
  uint32_t depth, sites[MOST_DEPTH + 1];
  uint32_t polls; // since `progress_seen`
  uint64_t progress_seen;
  bool has_given_way; // since it last waited
} lane;

typedef struct {
  const simulated_launch *launch;
  lane *lane;
  uint32_t team[3];
  uint32_t site;      // set by the code before a convergent intrinsic
  uint32_t kernel_id; // AMD's index into its tables of shared variables
  uint64_t progress;  // grows with each store, barrier and exit
} simulator_state;

extern simulator_state now;

// These return the lanes that go on together, whose offers are then in their warp's `values`.
lane_mask converge(uint32_t site, uint64_t offer);
lane_mask meet(lane_mask others, uint64_t offer);
// With 0 threads, it is for the whole team. Threads that have exited count as arrived.
void wait_at_barrier(uint32_t barrier, uint32_t threads);
void enter_loop(uint32_t site, uint32_t converges, uint32_t polls);
void give_way(void); // before a store to shared memory

_Noreturn void exit_lane(void);
_Noreturn void stop_launch(end_kind kind, const char *reason, const char *name, uintptr_t address);
// Calls the function on the host thread's own stack, where it may use the C library and the driver.
void call_on_host(void (*function)(void *), void *argument);

// memory.c: shared memory and stacks lie below 2 GiB, since AMD's pointers to them have 32 bits.
void prepare_memory(const simulated_launch *launch);
const void *own_parameters(void), *own_packet(void);
void *stack_top(uint32_t thread);
void spoil_shared_memory(void);
bool overran_shared_memory(void);
bool is_shared(uintptr_t address);
bool is_private(uintptr_t address);
void check_read(uintptr_t address);

// fibre.c
void *fibre_prepare(void *top, void (*function)(void));
void fibre_switch(void **left, void *resumed);
void fibre_redirect(void *signal_context, void *top, void (*function)(void));

// Tables of what code may import, each ending with a null name. A name may end in * for any rest.
typedef struct {
  const char *name;
  void *address;
} import;
#define IMPORT(name, symbol) {name, (void *)&(symbol)}
extern const import memory_imports[], library_imports[], nvidia_imports[], amd_imports[],
    math_imports[];

#define AXES(name, values)                                                                         \
  static uint32_t name##_x(void) { return (values)[0]; }                                           \
  static uint32_t name##_y(void) { return (values)[1]; }                                           \
  static uint32_t name##_z(void) { return (values)[2]; }
#define IMPORT_AXES(prefix, name)                                                                  \
  IMPORT(prefix ".x", name##_x), IMPORT(prefix ".y", name##_y), IMPORT(prefix ".z", name##_z)

uint64_t nanoseconds(void);

#endif
