// Preloaded into the program of a cluster job, against two things that it might do. If it started
// MPI, it would take the workers for ranks of its own and wait for them for ever. If it left by
// _exit with MPI running, the launcher would report a failure in place of its status.
#include "backend/cluster/mpi_module.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#define EXPORT __attribute__((visibility("default")))

EXPORT lt_exit_hook lt_mpi_guard_before_exit;

EXPORT void _exit(int status) {
  if (lt_mpi_guard_before_exit) lt_mpi_guard_before_exit();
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
