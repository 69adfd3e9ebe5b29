// The host's OpenMP runtime, as the rest of Lighter sees it. Only the folder that fills this table,
// and the front end for the same compiler, know which runtime that is.
#ifndef LIGHTER_HOST_HOST_H
#define LIGHTER_HOST_HOST_H

#include "base/list.h"
#include "base/status.h"

#include <stdatomic.h>
#include <sys/types.h>

// OMP_TARGET_OFFLOAD.
typedef enum { LT_POLICY_DISABLED, LT_POLICY_DEFAULT, LT_POLICY_MANDATORY } lt_policy;

// Ends the program, for a task that gets no memory or no thread.
typedef void lt_task_stopper(const char *site, lt_status failure);

// Where a task's work is done, and so which tasks compete with it.
typedef struct {
  int line;        // from 0 to LT_TASK_LINES - 1, such as a device's number
  bool uses_cores; // of this process; else its thread mostly waits
  bool can_park;   // its device works on without a thread
} lt_task_place;

enum { LT_TASK_LINES = 1025 };

// For a task that has no single device.
#define LT_NO_DEVICE INT64_MIN

// Called as a task is made, with its device as compiled code names it. False leaves it to the
// host's runtime.
typedef bool lt_task_placer(int64_t device, lt_task_place *place);

// What a task's routine leaves in flight. One thread at a time calls these, with no lock held.
typedef struct lt_async_work {
  bool (*test)(struct lt_async_work *work); // never waits for a kernel; true if `complete` is due
  void (*complete)(struct lt_async_work *work); // waits, and frees it; a failure stops the program
  bool is_large; // in memory or in copies, so few should be in flight
  bool can_lead; // it is one kernel, with no copy to come, and `test` only asks

  // The scheduler's. A task that is left to the host's runtime has a flag instead, which is set
  // once it is complete.
  struct lt_target_task *task;
  atomic_bool *is_complete;
  lt_link link;
} lt_async_work;

enum { LT_MOST_LEADERS = 8 };

// One call of a task's routine, which may leave work behind.
typedef struct {
  uintptr_t frame;     // the routine's stack lies below
  bool is_in_chain;    // no other task is ready, and some are blocked
  lt_async_work *work; // set by the routine

  // If it has started ahead of its predecessors: the task, and what the device must finish first.
  struct lt_target_task *ahead;
  lt_async_work *leaders[LT_MOST_LEADERS];
  size_t leader_count;
} lt_task_run;

// A routine that ends in _async.
typedef struct {
  void (*run)(void *argument);
  const void *argument; // the task gets a copy
  size_t argument_size;
  int depend_count;
  void *const *depend_objects; // omp_depend_t values
  int64_t device;              // in whose line it runs, or LT_NO_DEVICE
} lt_deferred;

// How the calling task stands to a target task that has ended.
typedef enum {
  LT_TASK_AWAITED,         // by its creator, or it is no longer known; so it is for all from now on
  LT_TASK_PERHAPS_ORDERED, // after it
  LT_TASK_UNORDERED,       // it might as well still be running
} lt_task_order;

// An ompt_start_tool_result_t. `lookup` is an ompt_function_lookup_t.
typedef struct {
  int (*initialize)(void (*(*lookup)(const char *name))(void), int initial_device, void *data);
  void (*finalize)(void *data);
  uint64_t data;
} lt_tool_link;

typedef void lt_team_body(void *argument, int thread, int thread_count);

// Every entry is filled, and any thread may call it. Most may start the runtime, which takes a
// millisecond and the loader's lock: neither Lighter's constructors nor a holder of the registry's
// lock may call them. A program that only calls device memory routines may have no runtime. The
// entries then answer as for a single thread, except those marked *loaded*, which must not be
// called. Nothing keeps a pointer that it is given, unless it says so.
typedef struct {
  // Fills PATH_MAX bytes at most with the runtime's file, and none if it is not loaded.
  void (*find_file)(char *path);
  // For a process that began without the runtime: takes it from this handle of dlopen's, if that
  // has brought it. One thread at a time.
  lt_status (*adopt)(void *library);

  // ICVs, of the calling task where they belong to one.
  lt_policy (*policy)(void);
  int (*default_device)(void);
  int (*thread_limit)(void);           // with a target construct's clause; 0 if not loaded
  void (*set_thread_limit)(int limit); // as such a clause does, if the runtime can

  // Makes a target task, a child of the calling one. After a failure there is none.
  lt_status (*defer)(const lt_deferred *work);
  // For the construct that a task's routine calls. Null if that has to block. Either way, any
  // further construct of this routine has to.
  lt_task_run *(*take_run)(void);
  // That waits for predecessors that are still in flight. This does not, and takes nothing: the
  // caller either queues its work behind the run's leaders, or goes on to take the run.
  lt_task_run *(*peek_run)(void);
  // Under `lighter check`, some target tasks are traced. The first gives the calling one's number,
  // or 0. These start nothing, and may be called from the handler of a fault.
  uint64_t (*current_trace)(void);
  lt_task_order (*order_of)(uint64_t trace);
  pid_t (*creator_of)(uint64_t trace); // the thread that made it
  // At exit: waits for the target tasks that have been made so far, and warns of those that it
  // gives up on. False if some are left, or another thread is still making them.
  bool (*finish_tasks)(void);

  // *Loaded*. Whether the caller is in a parallel or teams region.
  bool (*is_in_team)(void);
  // *Loaded*. Runs the body on up to `width` threads, the caller first, and waits for all.
  void (*run_team)(int width, lt_team_body *body, void *argument);
  // The stack of each of the runtime's threads, in bytes; 0 if that is unknown.
  size_t (*stack_size)(void);
  // Has the caller's idle teams sleep soon, since they would spin on cores that the host needs.
  // False if not loaded.
  bool (*shorten_spinning)(bool unless_user_chose);
  // How kernels run on these threads; see backend/cpu/device.h.
  const struct lt_cpu_runtime *kernels;

  // Keeps `link`, and calls it back only if a tool is active. False if the runtime cannot tell.
  bool (*connect_tool)(lt_tool_link *link);
  // *Loaded*. Gives a thread of the program's own its initial task.
  void (*register_thread)(void);
  // *Loaded*. omp_get_wtime.
  double (*wall_time)(void);

  // omp_pause_resource for the host; 0 on success. No root thread may be alive for a hard one.
  int (*pause)(int kind);
  // Has `settle` called just before the runtime shuts down, and so after the destructors of the
  // program and its OpenMP libraries. If it returns false, threads are still at work and the
  // runtime is left standing. Call once, during exit.
  void (*before_shutdown)(bool (*settle)(void));
  // Removes what the runtime keeps outside a process, for an end that skips its shutdown. Takes no
  // lock, and starts nothing.
  void (*clean_up_after)(pid_t process);
  // In the child of a fork, where tasks and threads are gone. Likewise.
  void (*after_fork)(void);
} lt_host_runtime;

extern const lt_host_runtime lt_libomp_host, lt_libgomp_host;

// libomp's, unless the process has offloaded through libgomp alone. A process may have both, so a
// front end makes its tasks through its own runtime's table, and an image's kernels run on theirs.
extern const lt_host_runtime *_Atomic lt_host_in_use;
#define lt_host (*atomic_load_explicit(&lt_host_in_use, memory_order_relaxed))

#endif
