#include "backend/cluster/worker.h"
#include "base/settings.h"

#include <stdio.h>
#include <unistd.h>

// A GPU's driver can take a minute to start.
enum { GREETING_TIMEOUTS = 8 };

// With room for another version's, so that it can be refused by name.
typedef union {
  lt_greeting greeting;
  char room[64 * LT_KIB];
} greeting_buffer;

#define TERMINATE(text) ((text)[sizeof(text) - 1] = '\0')

static lt_status enrol(lt_worker *worker, int index, lt_greeted_device device,
                       lt_rank_devices *seen) {
  if (!LT_VECTOR_RESERVE(*seen, 1)) return lt_out_of_memory();
  TERMINATE(device.traits.uid);
  TERMINATE(device.traits.target.processor);
  TERMINATE(device.info.name);
  device.traits.meets &= ~(uint64_t)LT_REQUIRES_SHARED_MEMORY;
  device.traits.is_apu = false;
  if (!lt_machine_is_gpu(device.traits.target.machine))
    snprintf(device.traits.uid, sizeof device.traits.uid, "CPU-rank%d", worker->rank);
  device.info.rank = worker->rank;
  memcpy(device.info.host, worker->host, sizeof device.info.host);
  LT_VECTOR_NEXT(*seen) = (lt_rank_device){worker, index, device};
  return LT_OK;
}

static lt_status read_greeting(lt_worker *worker, const lt_greeting *greeting, size_t size,
                               lt_rank_devices *seen) {
  size_t head = offsetof(lt_greeting, devices), each = sizeof *greeting->devices;
  if (strncmp(greeting->version, LT_CLUSTER_VERSION, sizeof greeting->version) != 0)
    return lt_fail("it runs %.63s, but rank 0 runs " LT_CLUSTER_VERSION
                   "; use the same on every node",
                   greeting->version);
  if (size < head || size > sizeof *greeting || (size - head) % each)
    return lt_fail("its greeting is damaged");
  if (*greeting->failure) return lt_fail("%.255s", greeting->failure);
  for (size_t index = 0; index < (size - head) / each; index++)
    LT_TRY(enrol(worker, (int)index, greeting->devices[index], seen));
  return LT_OK;
}

static lt_status take_greeting(lt_worker *worker, greeting_buffer *buffer, lt_rank_devices *seen) {
  lt_message message;
  memset(buffer, 0, offsetof(lt_greeting, devices));
  lt_status status =
      lt_mpi_receive((lt_route){worker->rank, LT_TAG_GREETING}, buffer, sizeof *buffer, &message);
  if (!status)
    status = lt_mpi_await(
        &message, &(lt_patience){.limit_ns = GREETING_TIMEOUTS * lt_heartbeat_timeout_ns()});
  if (!status && message.is_pending)
    status = lt_fail("it has not answered; does every rank run 'lighter run --cluster'?");
  if (status) {
    lt_mpi_withdraw(&message);
    lt_supervisor_lose(worker, status);
    return lt_fail("%s", lt_status_text(worker->failure));
  }
  snprintf(worker->host, sizeof worker->host, "%.63s", buffer->greeting.host);
  worker->has_greeted = true;
  status = read_greeting(worker, &buffer->greeting, message.size, seen);
  return status ? lt_worker_blame(worker, status) : LT_OK;
}

static bool is_gpu(const lt_rank_device *entry) {
  return lt_machine_is_gpu(entry->is.traits.target.machine);
}

static bool has_uid_of_rank_0s(const lt_rank_device *entry) {
  for (const lt_backend *const *kind = lt_backends; *kind; kind++) {
    if ((*kind)->machine != entry->is.traits.target.machine ||
        !lt_setting_allows_kind((*kind)->kind))
      continue;
    // A module that cannot be loaded is reported when rank 0 looks for its own devices.
    const lt_backend *own = NULL;
    lt_status_free(lt_backend_load(*kind, &own));
    for (int index = 0, count = own ? own->count_devices() : 0; index < count; index++)
      if (strcmp(own->traits(index).uid, entry->is.traits.uid) == 0) return true;
  }
  return false;
}

static bool is_rank_0s(const lt_rank_device *entry) {
  char host[sizeof entry->worker->host] = "";
  gethostname(host, sizeof host - 1);
  return strcmp(host, entry->worker->host) == 0 && has_uid_of_rank_0s(entry);
}

static bool is_same_gpu(const lt_rank_device *one, const lt_rank_device *other) {
  return strcmp(one->is.traits.uid, other->is.traits.uid) == 0 &&
         strcmp(one->worker->host, other->worker->host) == 0;
}

// Each GPU goes to the rank with the fewest so far, of those that see it. The others' entries are
// struck out by an index of -1. `shares` counts by rank.
static void deal_gpus(lt_rank_devices *seen, int *shares, bool *is_dealt) {
  for (size_t first = 0; first < seen->count; first++) {
    if (is_dealt[first] || !is_gpu(&seen->at[first])) continue;
    lt_rank_device *best = NULL;
    bool is_kept = is_rank_0s(&seen->at[first]);
    for (size_t at = first; at < seen->count; at++) {
      lt_rank_device *rival = &seen->at[at];
      if (is_dealt[at] || !is_same_gpu(&seen->at[first], rival)) continue;
      is_dealt[at] = true;
      bool wins = !is_kept && (!best || shares[rival->worker->rank] < shares[best->worker->rank]);
      lt_rank_device *loser = wins ? best : rival;
      if (loser) loser->index = -1;
      if (wins) best = rival;
    }
    if (best) shares[best->worker->rank]++;
  }
}

// A GPU without a UUID has a uid that is unique only on its own node. The first one keeps it.
static void tell_nodes_apart(lt_rank_devices gpus) {
  for (size_t at = gpus.count; at-- > 0;) {
    lt_rank_device *entry = &gpus.at[at];
    lt_device_traits own = entry->is.traits;
    bool is_taken = has_uid_of_rank_0s(entry);
    for (size_t earlier = 0; !is_taken && earlier < at; earlier++)
      is_taken = strcmp(gpus.at[earlier].is.traits.uid, own.uid) == 0;
    if (is_taken)
      snprintf(entry->is.traits.uid, sizeof own.uid, "%.31s-rank%d", own.uid, entry->worker->rank);
  }
}

static lt_status choose(lt_rank_devices *seen, size_t worker_count, lt_rank_devices *devices) {
  int *shares = calloc(worker_count + 1, sizeof *shares);
  bool *is_dealt = calloc(seen->count + 1, sizeof *is_dealt);
  bool has_room = shares && is_dealt && LT_VECTOR_RESERVE(*devices, seen->count);
  if (has_room) {
    deal_gpus(seen, shares, is_dealt);
    LT_FOR_EACH(const lt_rank_device, entry, *seen)
      if (is_gpu(entry) && entry->index >= 0) LT_VECTOR_NEXT(*devices) = *entry;
    tell_nodes_apart(*devices);
    LT_FOR_EACH(const lt_rank_device, entry, *seen)
      if (!is_gpu(entry) && !shares[entry->worker->rank]) LT_VECTOR_NEXT(*devices) = *entry;
  }
  free(shares);
  free(is_dealt);
  return has_room ? LT_OK : lt_out_of_memory();
}

lt_status lt_handshake(lt_workers workers, lt_rank_devices *devices) {
  static greeting_buffer buffer;
  lt_rank_devices seen = {0};
  lt_status first_failure = LT_OK;
  LT_FOR_EACH(lt_worker, worker, workers) {
    lt_status status = take_greeting(worker, &buffer, &seen);
    if (first_failure) lt_status_free(status);
    else first_failure = status;
    if (worker->is_lost) break;
  }
  if (!first_failure) first_failure = choose(&seen, workers.count, devices);
  LT_VECTOR_FREE(seen);
  return first_failure;
}
