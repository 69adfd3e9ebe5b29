// The only code that calls MPI. It is built once for each family of libraries.
#include "backend/cluster/mpi_module.h"
#include "base/clock.h"

#include <dlfcn.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifdef OPEN_MPI
static const bool is_for_open_mpi = true;
#else
static const bool is_for_open_mpi = false;
#endif

_Static_assert(sizeof(MPI_Request) <= sizeof(uint64_t), "a request fits in a message");

static int rank_count;
static struct {
  bool has_met;
  lt_message out, in;
} *peers;

static MPI_Request *request_of(lt_message *message) { return (MPI_Request *)&message->request; }

// This one call has the same types in every family. The text's limit does differ.
static bool is_of_own_family(char why[LT_MPI_TEXT_SIZE]) {
  static char text[16 * 1024];
  int length = 0;
  MPI_Get_library_version(text, &length);
  bool is_open_mpi = strstr(text, "Open MPI") || dlsym(RTLD_DEFAULT, "ompi_mpi_comm_world");
  bool is_mpich = strstr(text, "MPICH") || strstr(text, "Intel(R) MPI");
  if (is_for_open_mpi ? !is_mpich : !is_open_mpi) return true;
  snprintf(why, LT_MPI_TEXT_SIZE, "the MPI module was built for %s, but the process has loaded %s",
           is_for_open_mpi ? "Open MPI" : "MPICH", is_for_open_mpi ? "MPICH" : "Open MPI");
  return false;
}

static bool start(int *rank, int *count, char why[LT_MPI_TEXT_SIZE]) {
  if (!is_of_own_family(why)) return false;
  // Past the guard that keeps the program itself from starting MPI.
  __typeof__(MPI_Init_thread) *init =
      (__typeof__(MPI_Init_thread) *)dlsym(RTLD_NEXT, "PMPI_Init_thread");
  int was_started = 0, level = MPI_THREAD_SINGLE;
  const char *cause = NULL;
  MPI_Initialized(&was_started);
  if (was_started) cause = "the program has started MPI itself, so use --bind, not --cluster";
  else if (!init || init(NULL, NULL, MPI_THREAD_SERIALIZED, &level) != MPI_SUCCESS)
    cause = "MPI_Init_thread failed";
  else if (level < MPI_THREAD_SERIALIZED) cause = "this MPI does not allow MPI_THREAD_SERIALIZED";
  if (cause) {
    snprintf(why, LT_MPI_TEXT_SIZE, "%s", cause);
    return false;
  }
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
  MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
  MPI_Comm_rank(MPI_COMM_WORLD, rank);
  MPI_Comm_size(MPI_COMM_WORLD, count);
  peers = calloc((size_t)*count, sizeof *peers);
  if (peers) rank_count = *count;
  else snprintf(why, LT_MPI_TEXT_SIZE, "the host is out of memory");
  return peers != NULL;
}

static int send_bytes(lt_route to, const void *bytes, size_t size, lt_message *message) {
  peers[to.rank].has_met = true;
  return MPI_Isend(bytes, (int)size, MPI_BYTE, to.rank, to.tag, MPI_COMM_WORLD,
                   request_of(message));
}

static int receive_bytes(lt_route from, void *room, size_t size, lt_message *message) {
  if (from.rank != LT_ANY_RANK) peers[from.rank].has_met = true;
  return MPI_Irecv(room, (int)size, MPI_BYTE, from.rank == LT_ANY_RANK ? MPI_ANY_SOURCE : from.rank,
                   from.tag, MPI_COMM_WORLD, request_of(message));
}

static int poll_message(lt_message *message) {
  MPI_Status status;
  bool is_incoming = message->is_incoming;
  int is_done = 0, size = 0;
  int error = MPI_Test(request_of(message), &is_done, is_incoming ? &status : MPI_STATUS_IGNORE);
  message->is_pending = !error && !is_done;
  if (error || !is_done || !is_incoming) return error;
  error = MPI_Get_count(&status, MPI_BYTE, &size);
  message->rank = status.MPI_SOURCE;
  message->size = (size_t)size;
  return error;
}

static void withdraw(lt_message *message) {
  MPI_Cancel(request_of(message));
  poll_message(message);
  message->is_pending = false;
}

static void explain(int error, char text[LT_MPI_TEXT_SIZE]) {
  char whole[MPI_MAX_ERROR_STRING] = "";
  int length = 0;
  MPI_Error_string(error, whole, &length);
  snprintf(text, LT_MPI_TEXT_SIZE, "%.*s", (int)LT_MIN(strcspn(whole, "\n"), 200), whole);
}

// MPICH over UCX's TCP hangs in MPI_Finalize unless every connection was used both ways, and no
// rank polls once another has begun: that one would have its flush answered, and stop answering.
static void stop_together(void) {
  enum { LAST_TAG = 32767, SKEW_NS = 25 * 1000 * 1000, NAP_NS = 100 * 1000 };
  for (int rank = 0; rank < rank_count; rank++) {
    if (!peers[rank].has_met) continue;
    peers[rank].out.is_pending = !send_bytes((lt_route){rank, LAST_TAG}, NULL, 0, &peers[rank].out);
    peers[rank].in.is_pending =
        !receive_bytes((lt_route){rank, LAST_TAG}, NULL, 0, &peers[rank].in);
  }
  for (int rank = 0; rank < rank_count; rank++) {
    lt_message *both[] = {&peers[rank].out, &peers[rank].in};
    for (size_t i = 0; i < LT_COUNT_OF(both); i++)
      while (both[i]->is_pending && !poll_message(both[i]) && both[i]->is_pending)
        lt_sleep_ns(NAP_NS);
  }
  lt_sleep_ns(SKEW_NS);
}

static void finish(void) {
  if (!is_for_open_mpi && rank_count > 1) stop_together();
  MPI_Finalize();
}

static void abort_job(int status) { MPI_Abort(MPI_COMM_WORLD, status); }

__attribute__((visibility("default"))) const lt_mpi_module lt_mpi_module_table = {
    LIGHTER_VERSION, start,   send_bytes, receive_bytes, poll_message,
    withdraw,        explain, finish,     abort_job};
