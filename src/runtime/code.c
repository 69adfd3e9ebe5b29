#include "runtime/code.h"

#include "base/backoff.h"
#include "runtime/exit.h"
#include "runtime/gate.h"
#include "runtime/install.h"
#include "runtime/link/host_copies.h"
#include "runtime/link/imports.h"
#include "runtime/link/mirror.h"
#include "runtime/link/needs.h"
#include "runtime/load.h"
#include "runtime/requires.h"
#include "runtime/twin.h"

#include <inttypes.h>

// A thread that loads an image may be waiting for the dynamic loader's lock, and this thread may
// hold that, in a constructor. So after a while it stops waiting and loads its own.
enum { PATIENCE_MS = 100 };

// The functions down to load_pending hold the registry's lock, except where they say otherwise.

// Any of them may call another from a destructor, so all stop before one goes.
static void destroy_unlocked(lt_device *device, lt_load *chain) {
  device->unloaders++;
  lt_registry_unlock();
  for (lt_load *load = chain; load; load = load->next) lt_load_stop(load);
  for (lt_load *next; chain; chain = next) {
    lt_library *library = chain->library;
    next = chain->next;
    lt_load_destroy(chain);
    lt_registry_lock();
    lt_registry_release(library);
    lt_registry_unlock();
  }
  lt_registry_lock();
  device->unloaders--;
}

// A thread that is starting an image may be using any of them, and comes here afterwards.
static void destroy_unneeded(lt_device *device) {
  for (lt_load *chain; !device->is_starting && (chain = lt_needs_take_unneeded(device));)
    destroy_unlocked(device, chain);
}

static void start(lt_load *load) {
  lt_device *device = load->device;
  lt_batch stores = {0};
  lt_status status = lt_imports_bind(load, &stores);
  if (!status) status = lt_imports_check(load);
  device->is_starting = true;
  device->starter = pthread_self();
  lt_registry_unlock();
  // Some are for other images, whatever becomes of this one.
  lt_status stored = lt_device_run(device, &stores);
  lt_batch_destroy(&stores);
  if (status) lt_status_free(stored);
  else status = stored ? stored : lt_load_start(load);
  lt_registry_lock();
  device->is_starting = false;
  load->failure = status;
  destroy_unneeded(device);
}

static void start_next(lt_device *device) {
  const lt_library *library = lt_registry_after(device->started_through);
  lt_load *load = library ? lt_load_on(library, device) : NULL;
  device->started_through = load ? library->serial : device->loaded_through;
  if (load && !load->failure) start(load);
}

static lt_status load_library(lt_device *device, lt_library *library) {
  library->users++;
  device->loaders++;
  lt_registry_unlock();
  lt_load *load = lt_load_create(library, device);
  lt_registry_lock();
  device->loaders--;
  if (!load) {
    lt_registry_release(library);
    return lt_out_of_memory();
  }
  bool is_wanted = library->registrations > 0 && !device->is_starting &&
                   lt_registry_after(device->loaded_through) == library;
  if (is_wanted) {
    lt_load_install(load);
  } else {
    destroy_unlocked(device, load);
    destroy_unneeded(device);
  }
  return LT_OK;
}

// `*is_complete` stays false when an image's own constructor comes back into the runtime.
static lt_status load_pending(lt_device *device, bool *is_complete) {
  for (lt_backoff backoff = {0};;) {
    lt_requires_set_sharing(device);
    if (device->is_starting && pthread_equal(device->starter, pthread_self())) return LT_OK;
    lt_library *library = lt_registry_after(device->loaded_through);
    if (!device->is_starting && device->started_through < device->loaded_through &&
        (!library || device->awaited <= device->loaded_through)) {
      start_next(device);
    } else if (device->is_starting ||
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
  if (device->may_lose_driver) LT_TRY(device->backend->check_driver(device->handle));
  lt_exit_watch();
  lt_registry_lock();
  lt_status status = load_pending(device, &is_complete);
  if (is_complete && !device->may_lose_driver) device->ready_generation = lt_registry_generation;
  lt_registry_unlock();
  return status;
}

static void announce_host_code(const lt_library *library, const lt_backend *backend) {
  bool has_image = false;
  LT_FOR_EACH(const lt_image, image, library->images)
    has_image |= image->target.machine == backend->machine;
  if (!has_image || !backend->expect_host_code) return;
  LT_FOR_EACH(const lt_symbol, symbol, library->symbols)
    if (lt_symbol_is_code(symbol))
      backend->expect_host_code((lt_range){symbol->host, lt_symbol_extent(symbol)});
}

lt_status lt_code_register(lt_library *library) {
  for (const lt_backend *const *backend = lt_backends; *backend; backend++)
    announce_host_code(library, *backend);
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
    while (library->loads) lt_load_retire(library->loads);
    lt_registry_generation++;
    LT_FOR_EACH_OPEN_DEVICE(device) destroy_unneeded(device);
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

static lt_status find_unlisted(const lt_device *device, uintptr_t region, lt_found_kernel *found) {
  lt_load *twin = lt_twin_at(device, region);
  const lt_twin_kernel *kernel;
  if (!twin) return explain_unknown(device, region);
  LT_TRY(lt_twin_find_kernel(twin, region, &kernel));
  LT_TRY(lt_imports_check(twin));
  *found = (lt_found_kernel){kernel->kernel, NULL};
  return LT_OK;
}

lt_status lt_code_find_kernel(lt_device *device, uintptr_t region, lt_found_kernel *found) {
  lt_status status = LT_OK;
  lt_registry_lock();
  const lt_loaded_symbol *symbol = lt_load_find_kernel(device, region);
  if (!symbol) status = find_unlisted(device, region, found);
  else if (!symbol->kernel || symbol->load->failure) status = lt_load_explain(symbol);
  else status = lt_imports_check(symbol->load);
  if (symbol && !status)
    *found =
        (lt_found_kernel){symbol->kernel, lt_mirrors_concern(symbol->load) ? symbol->load : NULL};
  lt_registry_unlock();
  return status ? lt_status_wrap(status, "cannot launch on device %d", device->number) : LT_OK;
}

const char *lt_code_kernel_name(lt_device *device, uintptr_t region) {
  lt_registry_lock();
  const lt_loaded_symbol *symbol = lt_load_find_kernel(device, region);
  const lt_load *twin = symbol ? NULL : lt_twin_at(device, region);
  const lt_twin_kernel *unlisted = twin ? lt_btree_find(&twin->twin_kernels, region).value : NULL;
  const char *name = symbol ? symbol->load->library->symbols.at[symbol - symbol->load->symbols].name
                     : unlisted ? unlisted->name
                                : "";
  lt_registry_unlock();
  return name;
}

const void *lt_code_find_misfit(lt_device *device, uintptr_t region, lt_status *hindrance) {
  lt_registry_lock();
  const lt_loaded_symbol *symbol = lt_load_find_kernel(device, region);
  lt_load *misfit = symbol && symbol->load->is_misfit ? symbol->load : NULL;
  const void *descriptor = misfit ? misfit->library->descriptor : NULL;
  if (misfit) *hindrance = lt_host_copies_check(misfit);
  lt_registry_unlock();
  return descriptor;
}

void lt_code_unload(lt_device *device) {
  lt_registry_lock();
  LT_FOR_EACH_LIBRARY(library, 0) {
    lt_load *load = lt_load_on(library, device);
    if (load) lt_load_retire(load);
  }
  device->loaded_through = device->started_through = device->awaited = 0;
  device->ready_generation = 0;
  lt_registry_generation++;
  destroy_unneeded(device);
  lt_registry_unlock();
}
