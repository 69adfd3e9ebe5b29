// Preloaded into every rank, under either family of MPI. It behaves as their libraries may, and
// says at MPI_Finalize whether that is called as the standard asks.
//
//   WATCH_HOST=NAME  is the host that a worker greets from
//   WATCH_BREAK=1    rank 0 dies once MPI has started, and the others' messages fail
#include "base/compiler.h"

#include <dlfcn.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <unistd.h>

#define EXPORT __attribute__((visibility("default")))

// One family's handles are ints and the other's pointers. Both travel in a register.
typedef uintptr_t handle;
typedef int transfer(void *bytes, int count, handle type, int rank, int tag, handle world,
                     void *request);
EXPORT transfer MPI_Isend, MPI_Irecv;
EXPORT int MPI_Initialized(int *flag), MPI_Comm_rank(handle world, int *rank), MPI_Finalize(void);
EXPORT int MPI_Test(void *request, int *is_done, void *status), MPI_Cancel(void *request);

static pid_t starter;
static int own_rank, open_requests, tests_to_refuse;
static atomic_int handlers_run;
static bool is_finalized;

static void *find(const char *name) {
  static void *library;
  if (!library) library = dlopen("libmpich.so.12", RTLD_LAZY | RTLD_NOLOAD);
  if (!library) library = dlopen("libmpi.so.40", RTLD_LAZY | RTLD_NOLOAD);
  return dlsym(library, name);
}

// Each is looked up once, since a constructor may hold the loader's lock while others call.
static struct {
  transfer *send, *receive;
  int (*test)(void *, int *, void *), (*cancel)(void *), (*finalize)(void), (*is_main)(int *);
} real;

static void handle_exit(void) {
  if (++handlers_run == 2 && is_finalized) fprintf(stderr, "watch: exit handlers came last\n");
}

// The module makes this call just before MPI_Init_thread, which it takes from the library itself.
int MPI_Initialized(int *flag) {
  real = (__typeof__(real)){find("MPI_Isend"),  find("MPI_Irecv"),    find("MPI_Test"),
                            find("MPI_Cancel"), find("MPI_Finalize"), find("MPI_Is_thread_main")};
  starter = gettid();
  atexit(handle_exit);
  return ((int (*)(int *))find(__func__))(flag);
}

int MPI_Comm_rank(handle world, int *rank) {
  int error = ((int (*)(handle, int *))find(__func__))(world, rank);
  own_rank = *rank;
  if (!own_rank && getenv("WATCH_BREAK")) {
    usleep(200 * 1000);
    fputs("lighter: error: the real cause\n", stderr);
    syscall(SYS_exit_group, 1);
  }
  return error;
}

int MPI_Isend(void *bytes, int count, handle type, int rank, int tag, handle world, void *request) {
  enum { ERROR_IN_BOTH_FAMILIES = 1 };
  static bool has_sent;
  if (getenv("WATCH_BREAK")) return ERROR_IN_BOTH_FAMILIES;
  if (!has_sent) atexit(handle_exit); // as a transport that starts on first use
  has_sent = true;
  open_requests++;
  return real.send(bytes, count, type, rank, tag, world, request);
}

int MPI_Irecv(void *bytes, int count, handle type, int rank, int tag, handle world, void *request) {
  open_requests++;
  return real.receive(bytes, count, type, rank, tag, world, request);
}

// Cancelling only marks a request, which may take a while to complete.
int MPI_Cancel(void *request) {
  tests_to_refuse = 2;
  return real.cancel(request);
}

int MPI_Test(void *request, int *is_done, void *status) {
  *is_done = 0;
  int error = tests_to_refuse && tests_to_refuse-- ? 0 : real.test(request, is_done, status);
  open_requests -= *is_done;
  return error;
}

int MPI_Finalize(void) {
  int is_main = 0;
  real.is_main(&is_main);
  fprintf(stderr, "watch: rank %d ends on %s thread, after %d exit handlers, with %d requests\n",
          own_rank, is_main && gettid() == starter ? "the first" : "another", handlers_run,
          open_requests);
  is_finalized = true;
  return real.finalize();
}

EXPORT int gethostname(char *name, size_t size) {
  struct utsname system;
  uname(&system);
  snprintf(name, size, "%s",
           getenv("WATCH_HOST") && !starter ? getenv("WATCH_HOST") : system.nodename);
  return 0;
}
