// Keeps the runtime usable in the child of a fork, whatever other threads were doing.
#include "base/backoff.h"
#include "base/object.h"
#include "host/host.h"
#include "runtime/deferred.h"
#include "runtime/exit.h"
#include "runtime/gate.h"
#include "runtime/registry.h"

enum { WAIT_FOR_LOADERS_MS = 1000 };

// The child would inherit the dynamic loader in the middle of its work.
static bool is_another_thread_in_the_loader(void) {
  LT_FOR_EACH_OPEN_DEVICE(device)
    if (device->loaders || device->unloaders ||
        (device->is_starting && !pthread_equal(device->starter, pthread_self())))
      return true;
  return false;
}

static void take_locks(void) {
  lt_registry_lock();
  for (lt_backoff backoff = {0};
       is_another_thread_in_the_loader() && !lt_backoff_exceeds(&backoff, WAIT_FOR_LOADERS_MS);) {
    lt_registry_unlock();
    lt_backoff_wait(&backoff);
    lt_registry_lock();
  }
  LT_FOR_EACH_OPEN_DEVICE(device) {
    lt_mutex_lock(&device->allocation_lock);
    lt_write_lock(&device->table.lock);
    lt_mutex_lock(&device->pool.lock);
  }
  lt_mutex_lock(&lt_object_walk_lock);
}

static void release_locks(void) {
  LT_FOR_EACH_OPEN_DEVICE(device) {
    lt_mutex_unlock(&device->pool.lock);
    lt_write_unlock(&device->table.lock);
    lt_mutex_unlock(&device->allocation_lock);
  }
  lt_registry_unlock();
}

static void continue_in_parent(void) {
  lt_mutex_unlock(&lt_object_walk_lock);
  release_locks();
}

static void continue_in_child(void) {
  lt_mutex_unlock(&lt_object_walk_lock);
  bool had_others = lt_gate_reset();
  LT_FOR_EACH_OPEN_DEVICE(device) {
    if (had_others) lt_table_drop_busy(&device->table);
    // A reader that was about to step back for the writer will never do so.
    lt_readers_reset(&device->table.lock.readers, 0);
    device->loaders = device->unloaders = 0;
    device->turn = (pthread_mutex_t)PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
    if (!pthread_equal(device->starter, pthread_self())) device->is_starting = false;
  }
  for (const lt_backend *const *backend = lt_backends; *backend; backend++)
    if ((*backend)->after_fork) (*backend)->after_fork();
  lt_host.after_fork();
  lt_constructs_forget();
  release_locks();
  lt_exit_note_fork();
  LT_TELL(lt_watchers, after_fork, );
}

__attribute__((constructor)) static void watch_forks(void) {
  pthread_atfork(take_locks, continue_in_parent, continue_in_child);
}
