#include "runtime/registry.h"

#include "base/btree.h"

#include <pthread.h>

_Atomic uint64_t lt_registry_generation = 1;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static lt_btree by_serial, by_descriptor;
static uint64_t last_serial;

static LT_THREAD_LOCAL bool holds_lock;

void lt_registry_lock(void) {
  assert(!holds_lock);
  pthread_mutex_lock(&lock);
  holds_lock = true;
}

void lt_registry_unlock(void) {
  assert(holds_lock);
  holds_lock = false;
  pthread_mutex_unlock(&lock);
}

bool lt_registry_is_held(void) { return holds_lock; }

lt_status lt_registry_add(lt_library *library) {
  assert(holds_lock && !library->serial);
  library->serial = ++last_serial;
  if (!lt_btree_put(&by_serial, library->serial, library)) return lt_out_of_memory();
  if (!lt_btree_put(&by_descriptor, (uintptr_t)library->descriptor, library)) {
    lt_btree_remove(&by_serial, library->serial);
    return lt_out_of_memory();
  }
  library->registrations = library->users = 1;
  return LT_OK;
}

void lt_registry_remove(lt_library *library) {
  assert(holds_lock);
  lt_btree_remove(&by_serial, library->serial);
  lt_btree_remove(&by_descriptor, (uintptr_t)library->descriptor);
}

lt_library *lt_registry_find(const void *descriptor) {
  assert(holds_lock);
  return lt_btree_find(&by_descriptor, (uintptr_t)descriptor).value;
}

lt_library *lt_registry_after(uint64_t serial) {
  assert(holds_lock);
  return lt_btree_above(&by_serial, serial).value;
}

void lt_registry_release(lt_library *library) {
  assert(holds_lock && library->users > 0);
  if (--library->users == 0) lt_library_destroy(library);
}
