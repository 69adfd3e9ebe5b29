// Target tasks: the constructs with `nowait`, and the routines that end in _async.
//
// libomp runs these on eight helper threads, which spin while any is pending, as does the thread in
// `taskwait`. That leaves a chain of kernels on a CPU device a fraction of the cores. So Lighter
// orders and runs them itself. To libomp each is a proxy task that is never submitted: it only
// counts as a child, so that every kind of wait includes it. A task is in one of these states:
//
//   blocked   by earlier target tasks, or by its gate. But see ahead.h
//   held      ready, and kept for its *creator*, a thread that tends to wait right after making
//             tasks and will then run it with its own team. A watcher offers it if nobody comes
//   offered   ready, and in line for a *runner*, a root thread
//   running   on a runner, or on its creator inside a wait that includes it
//   parked    still running, but with no thread: its construct is in flight on a device
//
// One root thread at a time is the *poller* (host/poller.h). It tests the parked tasks, and ends
// those whose work is small. It runs no routine or destructor, so it never waits for what only it
// can bring about. The other parked tasks keep their runner's place in the line, and get a runner
// to end them.
//
// The dependences of the host's tasks stay with libomp, and two kinds of empty task join the
// graphs:
//
//   a gate    has a target task's dependences in libomp, and unblocks it when it runs
//   a bridge  has a host task's dependences here, and precedes it in libomp as a detached task
//
// One lock guards the states and the graph. Nothing calls libomp while it holds that.
#ifndef LIGHTER_HOST_LIBOMP_NOWAIT_TASK_H
#define LIGHTER_HOST_LIBOMP_NOWAIT_TASK_H

#include "host/libomp/libomp.h"

typedef enum { LT_TASK_BLOCKED, LT_TASK_HELD, LT_TASK_OFFERED, LT_TASK_RUNNING } lt_task_state;

typedef enum { LT_DEPEND_IN, LT_DEPEND_SET, LT_DEPEND_OUT } lt_dependence_kind;

// A place in the queue for one address among the children of one task.
typedef struct lt_task_dependence {
  uintptr_t key;
  lt_dependence_kind kind;
  bool is_met;
  struct lt_target_task *task;
  struct lt_task_dependence *older, *newer;
} lt_task_dependence;

// It lies in the memory of its proxy, and goes with that. A bridge has none.
typedef struct lt_target_task {
  lt_omp_task *proxy;
  void *event; // of a bridge, or of a gate that ends with its task
  const lt_ident *ident;
  lt_task_routine *routine;
  bool has_destructors;
  lt_task_icvs icvs; // the creator's
  size_t stack_room; // likewise
  lt_task_place place;
  const void *parent;
  int taskgroup_depth;
  uint64_t serial;
  uint64_t trace; // see order.h

  lt_task_state state;
  struct lt_task_creator *creator;
  lt_link in_creator, in_line;
  bool is_in_chain;    // as in lt_task_run, when it was taken
  lt_async_work *work; // if it is parked

  bool is_leader;
  atomic_bool is_ahead;
  atomic_int holders; // runs that list it as a leader, or -1 once it is ending

  size_t blockers;
  size_t dependence_count;
  lt_task_dependence *dependences, first_dependences[4];
} lt_target_task;

// Those of the calling task's children that it is about to wait for.
typedef struct {
  const void *parent;
  int least_taskgroup_depth;
  const lt_dependence *dependences; // if not null, only the tasks that conflict with these
  size_t dependence_count;
} lt_task_wait;

#endif
