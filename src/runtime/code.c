#include "runtime/code.h"

#include "base/backoff.h"
#include "runtime/exit.h"
#include "runtime/gate.h"
#include "runtime/install.h"
#include "runtime/requires.h"

#include <inttypes.h>

// A thread that loads an image may be waiting for the dynamic loader's lock, and this thread may
// hold that, in a constructor. So after a while it stops waiting and loads its own.
enum { PATIENCE_MS = 100 };

// The functions down to load_pending hold the registry's lock, except where they say otherwise.

static void destroy_unlocked(lt_load *load) {
  lt_device *device = load->device;
  device->unloaders++;
  lt_registry_unlock();
  lt_load_destroy(load);
  lt_registry_lock();
  device->unloaders--;
}

static void start(lt_load *load) {
  lt_device *device = load->device;
  device->is_starting = load->is_starting = true;
  device->starter = pthread_self();
  lt_registry_unlock();
  lt_status status = lt_load_start(load);
  lt_registry_lock();
  device->is_starting = load->is_starting = false;
  load->is_started = !status;
  load->failure = status;
  // Its library went away meanwhile, and left the rest to this thread.
  if (load->library->registrations == 0) destroy_unlocked(load);
}

static lt_status load_library(lt_device *device, lt_library *library) {
  library->users++;
  device->loaders++;
  lt_registry_unlock();
  lt_load *load = lt_load_create(library, device);
  lt_registry_lock();
  device->loaders--;
  bool is_wanted = library->registrations > 0 && !device->is_starting &&
                   lt_registry_after(device->loaded_through) == library;
  if (load && is_wanted) {
    lt_load_install(load);
    load->next = library->loads;
    library->loads = load;
    device->loaded_through = library->serial;
    if (!load->failure) start(load);
  } else if (load) {
    destroy_unlocked(load);
  }
  lt_registry_release(library);
  return load ? LT_OK : lt_out_of_memory();
}

// `*is_complete` stays false when an image's own constructor comes back into the runtime.
static lt_status load_pending(lt_device *device, bool *is_complete) {
  for (lt_backoff backoff = {0};;) {
    lt_requires_set_sharing(device);
    if (device->is_starting && pthread_equal(device->starter, pthread_self())) return LT_OK;
    lt_library *library = lt_registry_after(device->loaded_through);
    if (device->is_starting ||
        (library && device->loaders && !lt_backoff_exceeds(&backoff, PATIENCE_MS))) {
      lt_registry_unlock();
      lt_backoff_wait(&backoff);
      lt_registry_lock();
    } else if (library) {
      LT_TRY(load_library(device, library));
    } else {
      *is_complete = true;
      return LT_OK;
    }
  }
}

lt_status lt_code_catch_up(lt_device *device) {
  bool is_complete = false;
  lt_exit_watch();
  lt_registry_lock();
  lt_status status = load_pending(device, &is_complete);
  if (is_complete) device->ready_generation = lt_registry_generation;
  lt_registry_unlock();
  return status;
}

lt_status lt_code_register(lt_library *library) {
  lt_gate_enter(true);
  lt_registry_lock();
  lt_library *earlier = lt_registry_find(library->descriptor);
  const void *descriptor = library->descriptor;
  lt_status status = earlier ? LT_OK : lt_registry_add(library);
  if (earlier) earlier->registrations++;
  if (earlier || status) lt_library_destroy(library);
  else lt_requires_admit(library);
  // Devices in use get the code from this thread, before others hear of it. They would have to
  // wait for this dlopen to end, and a constructor in it may be waiting for them.
  LT_FOR_EACH_OPEN_DEVICE(device) {
    bool is_complete;
    if (!status && device->ready_generation) status = load_pending(device, &is_complete);
  }
  lt_registry_generation++;
  lt_registry_unlock();
  lt_gate_leave();
  lt_exit_note_registration(descriptor);
  return status;
}

void lt_code_unregister(const void *descriptor) {
  if (lt_exit_has_begun()) return;
  lt_exit_unwatch();
  lt_gate_enter(true);
  lt_registry_lock();
  lt_library *library = lt_registry_find(descriptor);
  if (library && --library->registrations == 0) {
    lt_registry_remove(library);
    lt_requires_withdraw(library);
    lt_load *idle = NULL;
    for (lt_load *load = library->loads, *next; load; load = next) {
      next = load->next;
      lt_load_uninstall(load);
      if (load->is_starting) continue;
      load->next = idle;
      idle = load;
    }
    lt_registry_generation++;
    for (lt_load *next; idle; idle = next) {
      next = idle->next;
      destroy_unlocked(idle);
    }
    lt_registry_release(library);
  }
  lt_registry_unlock();
  lt_gate_leave();
}

void lt_code_require(uint64_t requirements) {
  lt_registry_lock();
  lt_requires_note_call(requirements);
  lt_registry_generation++;
  lt_registry_unlock();
}

// Memory may have run out before a library's kernels were even listed.
static lt_status explain_unknown(const lt_device *device, uintptr_t region) {
  LT_FOR_EACH_LIBRARY(library, 0)
    for (const lt_load *load = library->loads; load; load = load->next)
      for (size_t i = 0; load->device == device && i < library->symbols.count; i++)
        if (load->failure && library->symbols.at[i].host == region)
          return lt_load_explain(&load->symbols[i]);
  return lt_fail("no registered device code has the region %#" PRIxPTR, region);
}

lt_status lt_code_find_kernel(lt_device *device, uintptr_t region, void **kernel) {
  lt_status status = LT_OK;
  lt_registry_lock();
  const lt_loaded_symbol *symbol = lt_load_find_kernel(device, region);
  if (!symbol) status = explain_unknown(device, region);
  else if (!symbol->kernel || symbol->load->failure) status = lt_load_explain(symbol);
  else *kernel = symbol->kernel;
  lt_registry_unlock();
  return status ? lt_status_wrap(status, "cannot launch on device %d", device->number) : LT_OK;
}

const char *lt_code_kernel_name(lt_device *device, uintptr_t region) {
  lt_registry_lock();
  const lt_loaded_symbol *symbol = lt_load_find_kernel(device, region);
  const char *name =
      symbol ? symbol->load->library->symbols.at[symbol - symbol->load->symbols].name : "";
  lt_registry_unlock();
  return name;
}

const void *lt_code_find_misfit(lt_device *device, uintptr_t region) {
  lt_registry_lock();
  const lt_loaded_symbol *symbol = lt_load_find_kernel(device, region);
  const void *descriptor =
      symbol && symbol->load->is_misfit ? symbol->load->library->descriptor : NULL;
  lt_registry_unlock();
  return descriptor;
}

void lt_code_unload(lt_device *device) {
  lt_load *removed = NULL; // the latest library first
  lt_registry_lock();
  LT_FOR_EACH_LIBRARY(library, 0) {
    lt_load **link = &library->loads;
    while (*link && (*link)->device != device) link = &(*link)->next;
    lt_load *load = *link;
    if (!load) continue;
    lt_load_uninstall(load);
    *link = load->next;
    load->next = removed;
    removed = load;
  }
  device->loaded_through = device->ready_generation = 0;
  lt_registry_generation++;
  for (lt_load *next; removed; removed = next) {
    next = removed->next;
    destroy_unlocked(removed);
  }
  lt_registry_unlock();
}
