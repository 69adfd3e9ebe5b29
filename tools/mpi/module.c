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

enum { OUT_OF_MEMORY = -1 }; // MPI's own codes are positive
enum { NAP_NS = 100 * 1000, COMPLETION_NS = 250 * 1000 * 1000 };
static const char out_of_memory[] = "the host is out of memory";

static int rank_count;
static struct {
  bool has_met;
  lt_message out, in;
} *peers;

// NOLINTBEGIN(clang-analyzer-optin.mpi.MPI-Checker): it knows MPI_Wait, and not MPI_Test

// Every request must be complete by MPI_Finalize, even if its thread has given up or is stuck.
static struct request {
  MPI_Request handle;
  enum { UNUSED, SENDING, RECEIVING } use;
  uint32_t next_unused;
} *requests;
static uint32_t request_count, first_unused; // the two are equal if all are in use

static LT_COLD bool add_requests(void) {
  uint32_t count = request_count ? 2 * request_count : 256;
  struct request *grown = realloc(requests, count * sizeof *grown);
  if (!grown) return false;
  for (requests = grown; request_count < count; request_count++)
    requests[request_count] = (struct request){.next_unused = request_count + 1};
  return true;
}

// Null if there is no memory. It stays unused until `keep_request`.
static MPI_Request *next_request(void) {
  return first_unused < request_count || add_requests() ? &requests[first_unused].handle : NULL;
}

static int keep_request(int error, bool is_incoming, lt_message *message) {
  if (error) return error;
  struct request *kept = &requests[message->request = first_unused];
  kept->use = is_incoming ? RECEIVING : SENDING;
  first_unused = kept->next_unused;
  return 0;
}

static void drop_request(uint32_t number) {
  requests[number].use = UNUSED;
  requests[number].next_unused = first_unused;
  first_unused = number;
}

// MPI_Wait could last for ever, where a rank has died in the middle of a message.
static void end_request(uint32_t number, uint64_t deadline_ns) {
  MPI_Request *handle = &requests[number].handle;
  if (requests[number].use == RECEIVING) MPI_Cancel(handle);
  for (int is_done = 0; !MPI_Test(handle, &is_done, MPI_STATUS_IGNORE) && !is_done;) {
    if (lt_now_ns() > deadline_ns) {
      MPI_Request_free(handle);
      break;
    }
    lt_sleep_ns(NAP_NS);
  }
  drop_request(number);
}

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
  bool has_room = peers && add_requests();
  if (has_room) rank_count = *count;
  else snprintf(why, LT_MPI_TEXT_SIZE, "%s", out_of_memory);
  return has_room;
}

static int send_bytes(lt_route to, const void *bytes, size_t size, lt_message *message) {
  peers[to.rank].has_met = true;
  MPI_Request *request = next_request();
  if (!request) return OUT_OF_MEMORY;
  return keep_request(
      MPI_Isend(bytes, (int)size, MPI_BYTE, to.rank, to.tag, MPI_COMM_WORLD, request), false,
      message);
}

static int receive_bytes(lt_route from, void *room, size_t size, lt_message *message) {
  if (from.rank != LT_ANY_RANK) peers[from.rank].has_met = true;
  int source = from.rank == LT_ANY_RANK ? MPI_ANY_SOURCE : from.rank;
  MPI_Request *request = next_request();
  if (!request) return OUT_OF_MEMORY;
  return keep_request(
      MPI_Irecv(room, (int)size, MPI_BYTE, source, from.tag, MPI_COMM_WORLD, request), true,
      message);
}

static int poll_message(lt_message *message) {
  MPI_Status status;
  bool is_incoming = message->is_incoming;
  int is_done = 0, size = 0;
  int error = MPI_Test(&requests[message->request].handle, &is_done,
                       is_incoming ? &status : MPI_STATUS_IGNORE);
  message->is_pending = !error && !is_done;
  if (!message->is_pending) drop_request(message->request);
  if (error || !is_done || !is_incoming) return error;
  error = MPI_Get_count(&status, MPI_BYTE, &size);
  message->rank = status.MPI_SOURCE;
  message->size = (size_t)size;
  return error;
}

static void withdraw(lt_message *message) {
  end_request(message->request, lt_now_ns() + COMPLETION_NS);
  message->is_pending = false;
}

static void explain(int error, char text[LT_MPI_TEXT_SIZE]) {
  char whole[MPI_MAX_ERROR_STRING] = "";
  int length = 0;
  if (error == OUT_OF_MEMORY) snprintf(whole, sizeof whole, "%s", out_of_memory);
  else MPI_Error_string(error, whole, &length);
  snprintf(text, LT_MPI_TEXT_SIZE, "%.*s", (int)LT_MIN(strcspn(whole, "\n"), 200), whole);
}

// MPICH over UCX's TCP hangs in MPI_Finalize unless every connection was used both ways, and no
// rank polls once another has begun: that one would have its flush answered, and stop answering.
static void stop_together(void) {
  enum { LAST_TAG = 32767, SKEW_NS = 25 * 1000 * 1000 };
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
  uint64_t deadline_ns = lt_now_ns() + COMPLETION_NS;
  for (uint32_t number = 0; number < request_count; number++)
    if (requests[number].use != UNUSED) end_request(number, deadline_ns);
  if (!is_for_open_mpi && rank_count > 1) stop_together();
  MPI_Finalize();
}

// NOLINTEND(clang-analyzer-optin.mpi.MPI-Checker)

static void abort_job(int status) { MPI_Abort(MPI_COMM_WORLD, status); }

__attribute__((visibility("default"))) const lt_mpi_module lt_mpi_module_table = {
    LIGHTER_VERSION, start,   send_bytes, receive_bytes, poll_message,
    withdraw,        explain, finish,     abort_job};
