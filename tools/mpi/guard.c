// Preloaded into the program of a cluster job, against three things. If it started MPI, it would
// take the workers for ranks of its own and wait for them for ever. If it left by _exit with MPI
// running, the launcher would report a failure in place of its status. And since MPI starts late,
// exit would take MPI's libraries apart first, while the program's destructors may still offload.
#include "backend/cluster/mpi_module.h"

#include <dlfcn.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#define EXPORT __attribute__((visibility("default")))

typedef int registrar(void (*run)(void *), void *argument, void *owner);
EXPORT registrar __cxa_atexit;

typedef struct handler {
  void (*run)(void *);
  void *argument, *owner;
  struct handler *next;
} handler;

static handler *_Atomic postponed; // in the order of their registration
static atomic_bool is_released;

static registrar *next_registrar(void) {
  static registrar *_Atomic found;
  if (!found) found = (registrar *)dlsym(RTLD_NEXT, "__cxa_atexit");
  return found;
}

static void release_exit_handlers(void) {
  is_released = true;
  for (handler *each = atomic_exchange(&postponed, NULL), *next; each; each = next) {
    next = each->next;
    next_registrar()(each->run, each->argument, each->owner);
    free(each);
  }
}

EXPORT lt_mpi_guard lt_mpi_guard_table = {.release_exit_handlers = release_exit_handlers};

static bool is_in_mpi(void) {
  return lt_mpi_guard_table.is_in_mpi && lt_mpi_guard_table.is_in_mpi();
}

// Inside MPI it is no exit, but a library that MPI unloads.
static void run_or_postpone(void *argument) {
  handler *kept = argument;
  if (is_released || is_in_mpi()) {
    kept->run(kept->argument);
    free(kept);
    return;
  }
  kept->next = postponed;
  while (!atomic_compare_exchange_weak(&postponed, &kept->next, kept)) continue;
}

// atexit and the destructors of C++ both come here.
int __cxa_atexit(void (*run)(void *), void *argument, void *owner) {
  handler *kept = is_in_mpi() ? malloc(sizeof *kept) : NULL;
  if (!kept) return next_registrar()(run, argument, owner);
  *kept = (handler){run, argument, owner, NULL};
  int result = next_registrar()(run_or_postpone, kept, owner);
  if (result) free(kept);
  return result;
}

EXPORT void _exit(int status) {
  if (lt_mpi_guard_table.before_sudden_exit) lt_mpi_guard_table.before_sudden_exit();
  for (;;) syscall(SYS_exit_group, status);
}

EXPORT void _Exit(int status) { _exit(status); }

static _Noreturn void refuse(const char *routine) {
  fprintf(stderr,
          "lighter: error: the program calls %s itself, but --cluster runs it on rank 0 alone; "
          "for an MPI program, use 'lighter run --bind'\n",
          routine);
  exit(EXIT_FAILURE);
}

// Fortran's bindings call the second name. None returns, so their parameters do not matter.
#define REFUSE(routine)                                                                            \
  EXPORT void routine(void), P##routine(void);                                                     \
  void routine(void) { refuse(#routine); }                                                         \
  void P##routine(void) { refuse(#routine); }

REFUSE(MPI_Init)
REFUSE(MPI_Init_thread)
REFUSE(MPI_Session_init)
