// Runs retargeted device code as a GPU would: one team at a time, with a fibre for each thread.
// This folder is built without sanitizers, which cannot follow fibres. It knows no driver.
#ifndef LIGHTER_TESTS_DRIVERS_SIMULATOR_SIMULATOR_H
#define LIGHTER_TESTS_DRIVERS_SIMULATOR_SIMULATOR_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { MOST_STATIC_SHARED = 16 << 20, PACKET_SIZE = 64 };

typedef struct {
  uintptr_t start, end;
} address_range;

// These run on the calling thread's own stack, under whatever locks the caller of `simulate` holds.
typedef struct {
  void *(*allocate)(size_t size); // null if there is no room
  bool (*release)(void *memory);  // false if `allocate` did not give it
  // The memory around an address outside `reachable` that the kernel may use; empty if none.
  address_range (*find)(uintptr_t address);
  // Between teams, and while threads spin. No fault is caught meanwhile if it calls `step_aside`.
  void (*pause)(bool is_between_teams);
} simulated_driver;

typedef struct {
  void (*entry)(const void *parameters);
  const void *parameters;
  size_t parameters_size;
  uint32_t teams[3], threads[3], warp_size;
  size_t static_shared, dynamic_shared;
  address_range reachable; // what a kernel may not use in here is protected
  const void *packet;      // on AMD alone, where the lanes of a wave keep in step
  const void *hidden;      // AMD's hidden arguments
  const simulated_driver *driver;
} simulated_launch;

typedef enum { FINISHED_WELL, MEMORY_FAULT, STOPPED } end_kind;

typedef struct {
  end_kind kind;
  char reason[400]; // needs no escapes in JSON
} simulated_end;

// Another launch may run only inside `pause`, and only between teams.
simulated_end simulate(const simulated_launch *launch);
// Calls the function with the process's own signal handlers in place.
void step_aside(void (*function)(void));

// Where every module's static shared variables lie.
uintptr_t simulated_shared_memory(void);
// What code gets for a name that it imports, or null.
void *simulated_import(const char *name);
// Ends the launch; for an import that has no answer.
_Noreturn void simulated_lack(const char *name);

#endif
