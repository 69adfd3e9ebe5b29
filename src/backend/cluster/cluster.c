#include "backend/cluster/cluster.h"

#include "backend/cluster/heartbeat.h"
#include "backend/cluster/mpi_threads.h"
#include "backend/cluster/worker.h"
#include "backend/cpu/cpu.h"
#include "backend/remote/call.h"
#include "base/backoff.h"
#include "base/clock.h"
#include "base/log.h"

#include <dlfcn.h>
#include <unistd.h>

static lt_rank_devices devices;
static lt_status join_failure;
static atomic_int member; // the process that has workers to dismiss

static void before_end(bool has_failed) {
  if (member && member == getpid()) lt_supervisor_end(has_failed);
}

// This may be in a signal handler, which may have interrupted MPI.
static void before_sudden_exit(void) {
  if (!lt_mpi_is_in_call()) before_end(true);
}

static lt_status start_mpi(lt_mpi_guard *guard, int *rank_count) {
  lt_rank_record *record = NULL;
  LT_TRY(lt_rank_record_take(&record));
  lt_status status = lt_mpi_threads_begin();
  if (!status) status = lt_mpi_start(record, guard, rank_count);
  lt_mpi_threads_end();
  return status;
}

// From MPI's start on, a failure must still lead to the workers' dismissal.
static lt_status join_job(void) {
  static lt_workers workers;
  lt_mpi_guard *guard = dlsym(RTLD_DEFAULT, LT_GUARD_SYMBOL);
  int rank_count = 0;
  LT_TRY(start_mpi(guard, &rank_count));
  if (!LT_VECTOR_RESERVE(workers, (size_t)rank_count - 1)) return lt_out_of_memory();
  for (int rank = 1; rank < rank_count; rank++) LT_VECTOR_NEXT(workers) = (lt_worker){.rank = rank};
  lt_status unsupervised = lt_supervisor_start(workers);
  member = getpid();
  if (guard) guard->before_sudden_exit = before_sudden_exit;
  at_quick_exit(before_sudden_exit);
  lt_status status = lt_handshake(workers, &devices);
  if (unsupervised) lt_status_free(status);
  return unsupervised ? unsupervised : status;
}

static lt_status prepare(void) {
  enum { UNTRIED, JOINING, DONE };
  static atomic_int state;
  int untried = UNTRIED;
  if (atomic_compare_exchange_strong(&state, &untried, JOINING)) {
    join_failure = join_job();
    state = DONE;
  }
  // MPI loads libraries as it starts, which it cannot while this thread is inside dlopen.
  unsigned patience_ms = (unsigned)(lt_heartbeat_timeout_ns() / LT_MILLISECOND);
  for (lt_backoff backoff = {0}; state != DONE; lt_backoff_wait(&backoff)) {
    if (!patience_ms || !lt_backoff_exceeds(&backoff, patience_ms)) continue;
    if (lt_is_called_by_loader())
      return lt_fail("a library's constructor waits for another thread to start MPI, and that for "
                     "the constructor's dlopen; call omp_get_num_devices before the dlopen");
    patience_ms = 0;
  }
  return join_failure ? lt_fail("%s", lt_status_text(join_failure)) : LT_OK;
}

static void after_fork(void) {
  if (member) lt_mpi_links_forget();
}

static int count_devices(void) { return (int)devices.count; }
static lt_device_traits traits(int index) { return devices.at[index].is.traits; }
static void describe(int index, lt_device_info *info) { *info = devices.at[index].is.info; }

// The worker opens it with the first request, so that many can do so side by side.
static lt_status open_device(int index, lt_device_place place, lt_backend_device **opened) {
  const lt_rank_device *entry = &devices.at[index];
  lt_cluster_device *device = malloc(sizeof *device);
  if (!device) return lt_out_of_memory();
  *device = (lt_cluster_device){.remote = {.transport = &lt_mpi_transport,
                                           .link = (lt_link *)device,
                                           .place = place,
                                           .machine = entry->is.traits.target.machine,
                                           .rank = entry->worker->rank,
                                           .index = entry->index},
                                .worker = entry->worker};
  *opened = (lt_backend_device *)device;
  return LT_OK;
}

static bool allocate_on_worker(lt_remote_device *device, lt_memory *memory) {
  lt_call call;
  memory->address = 0;
  lt_call_begin(&call, device);
  lt_call_ask(&call, LT_COMMAND(ALLOCATE, memory->alignment, memory->size), (lt_bytes){0},
              (lt_range){(uintptr_t)&memory->address, sizeof memory->address});
  lt_status status = lt_call_end(&call);
  if (status) lt_log_warning(NULL, device, status);
  return memory->address != 0;
}

static bool allocate(lt_backend_device *device, lt_memory *memory) {
  if (memory->kind == LT_MEMORY_DEVICE)
    return allocate_on_worker((lt_remote_device *)device, memory);
  if (memory->kind == LT_MEMORY_PINNED_HOST) return lt_cpu_backend.allocate(NULL, memory);
  lt_log_warning(NULL, &lt_cluster_backend,
                 lt_fail("another rank's device has no memory that it shares with the host"));
  return false;
}

// If the worker is lost, the memory is gone with it.
static void release(lt_backend_device *device, lt_memory memory) {
  if (memory.kind != LT_MEMORY_DEVICE) lt_cpu_backend.release(NULL, memory);
  else
    lt_status_free(
        lt_call_once((lt_remote_device *)device, LT_COMMAND(RELEASE, memory.address, 0)));
}

// A driver's handles would mean nothing in this process.
static lt_status foreign_handles(lt_backend_device *device, lt_foreign_handles *handles) {
  return lt_cpu_backend.foreign_handles(device, handles);
}

const lt_backend lt_cluster_backend = {
    .kind = "cluster",
    .machine = EM_NONE,
    .has_high_latency = true,
    .prepare = prepare,
    .count_devices = count_devices,
    .traits = traits,
    .describe = describe,
    .open = open_device,
    .allocate = allocate,
    .release = release,
    .foreign_handles = foreign_handles,
    .after_fork = after_fork,
    .before_end = before_end,
    LT_REMOTE_OPERATIONS,
};
