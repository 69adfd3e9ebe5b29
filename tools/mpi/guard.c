// Preloaded into the program of a cluster job. If that started MPI, it would take the workers for
// ranks of its own and wait for them for ever.
#include <stdio.h>
#include <stdlib.h>

static _Noreturn void refuse(const char *routine) {
  fprintf(stderr,
          "lighter: error: the program calls %s itself, but --cluster runs it on rank 0 alone; "
          "for an MPI program, use 'lighter run --bind'\n",
          routine);
  exit(EXIT_FAILURE);
}

// Fortran's bindings call the second name. None returns, so their parameters do not matter.
#define REFUSE(routine)                                                                            \
  __attribute__((visibility("default"))) void routine(void), P##routine(void);                     \
  void routine(void) { refuse(#routine); }                                                         \
  void P##routine(void) { refuse(#routine); }

REFUSE(MPI_Init)
REFUSE(MPI_Init_thread)
REFUSE(MPI_Session_init)
