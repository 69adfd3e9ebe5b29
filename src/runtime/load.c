#include "runtime/load.h"

#include "base/object.h"
#include "runtime/offer.h"
#include "runtime/registry.h"
#include "runtime/requires.h"

#include <string.h>

static lt_status check_once(const lt_backend *backend, const lt_image *image,
                            lt_image_check *check) {
  // Such a back end leaves it to its worker, and must not answer for one that shares the image.
  if (!backend->check_image) return LT_OK;
  // A failure is not remembered, as it may be for want of memory.
  if (!check->is_done) LT_TRY(backend->check_image(image, &check->facts));
  check->is_done = true;
  return LT_OK;
}

// The original belongs to a library that another thread may unload at any time.
static lt_status load_copy(lt_load *load, const lt_image *image) {
  lt_library *library = load->library;
  const lt_device *device = load->device;
  lt_image_check *check = &library->checks.at[image - library->images.at];
  unsigned char *bytes = malloc(image->bytes.size);
  if (!bytes) return lt_out_of_memory();
  lt_registry_lock();
  lt_status status = library->registrations ? check_once(device->backend, image, check)
                                            : lt_fail("its library was unloaded");
  if (!status) memcpy(bytes, image->bytes.at, image->bytes.size);
  lt_registry_unlock();
  lt_image copy = lt_image_moved(*image, bytes);
  if (!status)
    status = device->backend->load_image(device->handle, &copy, check->facts, &load->image);
  free(bytes);
  return status;
}

static lt_status resolve_global(lt_load *load, const lt_symbol *symbol, lt_loaded_symbol *loaded,
                                lt_batch *cells) {
  const lt_device *device = load->device;
  bool is_code = symbol->kind == LT_SYMBOL_FUNCTION || symbol->kind == LT_SYMBOL_VTABLE;
  uintptr_t address = 0;
  LT_TRY(device->backend->find_global(load->image, symbol->name,
                                      is_code ? sizeof address : symbol->size, &address));
  if (!address)
    // The host lists tables that the device's compilation may have had no use for.
    return symbol->kind == LT_SYMBOL_VTABLE
               ? LT_OK
               : lt_fail("it lacks the declare target symbol %s", symbol->name);
  if (is_code)
    return lt_batch_add(cells, (lt_op){LT_OP_COPY_OUT, 0, (uintptr_t)&loaded->device, address,
                                       sizeof loaded->device});
  loaded->device = address;
  bool points_at_host =
      symbol->kind == LT_SYMBOL_REFERENCE ||
      (symbol->kind == LT_SYMBOL_LINK && device->table.sharing != LT_SHARES_NOTHING);
  if (!points_at_host) return LT_OK;
  return lt_batch_add(cells, (lt_op){LT_OP_STORE, 0, address, symbol->host_value, sizeof address});
}

static lt_status resolve_symbol(lt_load *load, const lt_symbol *symbol, lt_loaded_symbol *loaded,
                                lt_batch *cells) {
  bool is_routine = symbol->kind == LT_SYMBOL_CONSTRUCTOR || symbol->kind == LT_SYMBOL_DESTRUCTOR;
  if (symbol->kind != LT_SYMBOL_KERNEL && !is_routine)
    return resolve_global(load, symbol, loaded, cells);
  // An object built for other targets only may have been linked in; its kernels fail if launched.
  LT_TRY(load->device->backend->find_kernel(load->image, symbol->name, &loaded->kernel));
  return is_routine && !loaded->kernel ? lt_fail("it lacks the routine %s", symbol->name) : LT_OK;
}

static bool add_extra(lt_image_extras *extras, const lt_symbol *symbol,
                      const lt_loaded_symbol *loaded) {
  if (symbol->kind == LT_SYMBOL_CONSTRUCTOR) {
    if (!LT_VECTOR_RESERVE(extras->constructors, 1)) return false;
    LT_VECTOR_NEXT(extras->constructors) = loaded->kernel;
  } else if (symbol->kind == LT_SYMBOL_DESTRUCTOR) {
    if (!LT_VECTOR_RESERVE(extras->destructors, 1)) return false;
    LT_VECTOR_NEXT(extras->destructors) = loaded->kernel;
  } else if (symbol->kind == LT_SYMBOL_FUNCTION ||
             (symbol->kind == LT_SYMBOL_VTABLE && loaded->device)) {
    if (!LT_VECTOR_RESERVE(extras->counterparts, 1)) return false;
    LT_VECTOR_NEXT(extras->counterparts) = (lt_counterpart){
        symbol->host, loaded->device, symbol->kind == LT_SYMBOL_VTABLE ? symbol->size : 1};
  }
  return true;
}

static lt_status resolve_symbols(lt_load *load) {
  const lt_library *library = load->library;
  lt_batch cells = {0};
  lt_status status = LT_OK;
  for (size_t i = 0; !status && i < library->symbols.count; i++)
    status = resolve_symbol(load, &library->symbols.at[i], &load->symbols[i], &cells);
  if (!status) status = lt_device_run(load->device, &cells);
  lt_batch_destroy(&cells);
  for (size_t i = 0; !status && i < library->symbols.count; i++)
    if (!add_extra(&load->extras, &library->symbols.at[i], &load->symbols[i]))
      status = lt_out_of_memory();
  return status;
}

// Reads nothing of the library, which may be gone.
static void unload_image(lt_load *load) {
  if (load->image) load->device->backend->unload_image(load->image);
  load->image = NULL;
  LT_VECTOR_FREE(load->extras.constructors);
  LT_VECTOR_FREE(load->extras.destructors);
  LT_VECTOR_FREE(load->extras.counterparts);
}

static lt_status try_image(lt_load *load, const lt_image *image) {
  lt_status status = load_copy(load, image);
  if (!status) status = resolve_symbols(load);
  load->observed.bytes = image->bytes;
  if (!status) return LT_OK;
  unload_image(load);
  memset(load->symbols, 0, load->library->symbols.count * sizeof *load->symbols);
  return lt_status_wrap(status, "the image for %s cannot be loaded",
                        lt_target_name(image->target).text);
}

static lt_status load_best_image(lt_load *load) {
  lt_images images = lt_library_images(load->library);
  lt_target device = load->device->traits.target;
  lt_status first_failure = LT_OK;
  for (const lt_image *image = NULL;
       !load->image && (image = lt_choice_next(images, device, image));) {
    lt_status status = try_image(load, image);
    if (first_failure) lt_status_free(status);
    else first_failure = status;
  }
  if (!load->image) return first_failure;
  lt_status_free(first_failure);
  return LT_OK;
}

lt_load *lt_load_create(lt_library *library, lt_device *device) {
  lt_load *load = calloc(1, sizeof *load + library->symbols.count * sizeof *load->symbols);
  if (!load) return NULL;
  load->library = library;
  load->device = device;
  bool fits = lt_library_runs_on(library, device->traits.target);
  load->is_misfit = !fits && !library->unusable_image;
  lt_registry_lock();
  load->failure = fits ? lt_requires_check(library, device->number)
                       : lt_offer_explain_misfit(library, device->number);
  lt_registry_unlock();
  if (!load->failure) load->failure = load_best_image(load);
  return load;
}

lt_status lt_load_start(lt_load *load) {
  static _Atomic uint64_t observed_loads;
  lt_object file;
  if (lt_observing()) {
    load->observed.id = ++observed_loads;
    load->observed.file =
        lt_object_containing((uintptr_t)load->observed.bytes.at, &file) ? file.path : "";
    lt_observers_module->image_loaded(&load->device->observed, &load->observed);
  }
  return load->device->backend->start_image(load->image, &load->extras);
}

void lt_load_stop(lt_load *load) {
  if (load->is_started) load->device->backend->stop_image(load->image);
  if (load->observed.id)
    lt_observers_module->image_unloaded(&load->device->observed, load->observed.id);
  load->is_started = false;
  load->observed.id = 0;
}

void lt_load_destroy(lt_load *load) {
  lt_load_stop(load);
  unload_image(load);
  lt_status_free(load->failure);
  free(load);
}
