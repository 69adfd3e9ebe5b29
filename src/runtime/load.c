#include "runtime/load.h"

#include "base/machine.h"
#include "base/object.h"
#include "image/relink.h"
#include "runtime/compiled.h"
#include "runtime/link/globals.h"
#include "runtime/link/imports.h"
#include "runtime/link/mirror.h"
#include "runtime/link/needs.h"
#include "runtime/offer.h"
#include "runtime/registry.h"
#include "runtime/requires.h"
#include "runtime/twin.h"

#include <string.h>

static lt_status open_once(const lt_image *image, lt_image_check *check) {
  if (check->object || image->target.machine != LT_MACHINE) return LT_OK;
  lt_shared_object *object = malloc(sizeof *object);
  lt_status status = object ? lt_shared_object_open(&image->elf, object) : lt_out_of_memory();
  if (status) free(object);
  else check->object = object;
  return status;
}

static lt_status check_once(const lt_backend *backend, const lt_image *image,
                            lt_image_check *check) {
  LT_TRY(open_once(image, check));
  // Such a back end leaves it to its worker, and must not answer for one that shares the image.
  if (!backend->check_image) return LT_OK;
  lt_image opened = *image;
  opened.tables = check->object;
  // A failure is not remembered, as it may be for want of memory.
  if (!check->is_done) LT_TRY(backend->check_image(&opened, &check->facts));
  check->is_done = true;
  return LT_OK;
}

// The image as it is handed to the back end.
typedef struct {
  lt_image image;
  unsigned char *bytes;
  lt_bytes relinked; // takes their place, if there is any
  lt_definitions variables;
  lt_moved_variables moved;
} working_copy;

static lt_image_check *check_of(const lt_load *load) {
  return lt_library_check(load->library, load->source);
}

// The original belongs to a library that another thread may unload at any time.
static lt_status make_copy(const lt_load *load, working_copy *copy) {
  const lt_image *image = load->source;
  copy->bytes = malloc(image->bytes.size);
  if (!copy->bytes) return lt_out_of_memory();
  lt_registry_lock();
  lt_status status = load->library->registrations
                         ? check_once(load->device->backend, image, check_of(load))
                         : lt_fail("its library was unloaded");
  if (!status) memcpy(copy->bytes, image->bytes.at, image->bytes.size);
  lt_registry_unlock();
  copy->image = lt_image_moved(*image, copy->bytes);
  return status;
}

static lt_status link_copy(lt_load *load, working_copy *copy) {
  // A twin imports each variable that it shares, so none has to move.
  if (!copy->image.is_twin) LT_TRY(lt_definitions_read(&copy->image, false, &copy->variables));
  LT_TRY(lt_globals_plan(load, &copy->image, &copy->variables, &copy->moved));
  if (!check_of(load)->object) {
    if (copy->moved.count) load->why_mirrors = lt_fail("it is for a GPU");
    return LT_OK;
  }
  lt_shared_object object = *check_of(load)->object;
  object.elf = copy->image.elf;
  LT_TRY(lt_imports_plan(load, &object, copy->bytes));
  if (copy->moved.count) load->why_mirrors = lt_relink(&object, &copy->moved, &copy->relinked);
  if (!copy->relinked.at) return LT_OK;
  copy->image = lt_image_moved(copy->image, copy->relinked.at);
  copy->image.bytes.size = copy->image.elf.size = copy->relinked.size;
  return LT_OK;
}

// The host lists tables that the device's compilation may have had no use for, and variables in a
// team's memory, which have no address that a GPU's driver could give.
static bool may_be_absent(const lt_load *load, const lt_symbol *symbol) {
  return symbol->kind == LT_SYMBOL_VTABLE ||
         (symbol->kind == LT_SYMBOL_VARIABLE && lt_machine_is_gpu(load->source->target.machine));
}

static lt_status resolve_global(lt_load *load, const lt_symbol *symbol, lt_loaded_symbol *loaded,
                                lt_batch *cells) {
  const lt_device *device = load->device;
  bool is_code = lt_symbol_is_code(symbol);
  uintptr_t address = 0;
  if (load->source->is_twin) {
    loaded->device =
        device->backend->image_bias(load->image) + (symbol->host - load->library->twin.bias);
    return LT_OK;
  }
  LT_TRY(device->backend->find_global(load->image, symbol->name,
                                      is_code ? sizeof address : symbol->size, &address));
  if (!address)
    return may_be_absent(load, symbol)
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

static bool is_routine(const lt_symbol *symbol) {
  return symbol->kind == LT_SYMBOL_CONSTRUCTOR || symbol->kind == LT_SYMBOL_DESTRUCTOR;
}

static lt_status resolve_symbol(lt_load *load, const lt_symbol *symbol, lt_loaded_symbol *loaded,
                                lt_batch *cells) {
  if (symbol->kind != LT_SYMBOL_KERNEL && !is_routine(symbol))
    return resolve_global(load, symbol, loaded, cells);
  // An object built for other targets only may have been linked in; its kernels fail if launched.
  LT_TRY(load->device->backend->find_kernel(load->image, symbol->name, &loaded->kernel));
  return is_routine(symbol) && !loaded->kernel ? lt_fail("it lacks the routine %s", symbol->name)
                                               : LT_OK;
}

static bool add_extra(lt_load *load, const lt_symbol *symbol, const lt_loaded_symbol *loaded) {
  lt_image_extras *extras = &load->extras;
  if (!is_routine(symbol) || lt_globals_home_has_routine(load, symbol)) return true;
  if (symbol->kind == LT_SYMBOL_CONSTRUCTOR) {
    if (!LT_VECTOR_RESERVE(extras->constructors, 1)) return false;
    LT_VECTOR_NEXT(extras->constructors) = loaded->kernel;
  } else {
    if (!LT_VECTOR_RESERVE(extras->destructors, 1)) return false;
    LT_VECTOR_NEXT(extras->destructors) = loaded->kernel;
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
    if (!add_extra(load, &library->symbols.at[i], &load->symbols[i])) status = lt_out_of_memory();
  return status;
}

static lt_status load_copy(lt_load *load, working_copy *copy) {
  const lt_device *device = load->device;
  LT_TRY(make_copy(load, copy));
  LT_TRY(link_copy(load, copy));
  LT_TRY(device->backend->load_image(device->handle, &copy->image, check_of(load)->facts,
                                     &load->image));
  LT_TRY(resolve_symbols(load));
  LT_TRY(lt_globals_locate(load, &copy->variables));
  if (load->source->is_compiled && !copy->moved.count) lt_compiled_specialize(load);
  return load->why_mirrors ? lt_mirrors_create(load) : LT_OK;
}

static void unload_image(lt_load *load) {
  lt_compiled_stop_specializing(load);
  if (load->image) load->device->backend->unload_image(load->image);
  load->image = NULL;
  lt_registry_lock();
  lt_twin_forget_kernels(load);
  lt_globals_release(load);
  lt_needs_drop(load);
  lt_registry_unlock();
  LT_FOR_EACH(const lt_global, global, load->globals) free(global->mirrored);
  LT_VECTOR_FREE(load->globals);
  lt_imports_free(load);
  lt_status_free(load->why_mirrors);
  load->why_mirrors = LT_OK;
  LT_VECTOR_FREE(load->extras.constructors);
  LT_VECTOR_FREE(load->extras.destructors);
  LT_VECTOR_FREE(load->extras.counterparts);
}

static lt_status try_image(lt_load *load, const lt_image *image, bool *lacks_llvm) {
  working_copy copy = {0};
  *lacks_llvm = false;
  if (image->format == LT_IMAGE_BITCODE)
    LT_TRY(lt_compiled_make(load->library, load->device, &image, lacks_llvm));
  load->source = image;
  load->watched.bytes = image->bytes;
  lt_status status = load_copy(load, &copy);
  free(copy.bytes);
  free((void *)copy.relinked.at);
  LT_VECTOR_FREE(copy.variables.symbols);
  LT_VECTOR_FREE(copy.moved);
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
  bool is_misfit = true;
  for (const lt_image *image = NULL;
       !load->image && (image = lt_choice_next(images, device, image));) {
    bool lacks_llvm;
    lt_status status = try_image(load, image, &lacks_llvm);
    is_misfit &= lacks_llvm;
    if (first_failure) lt_status_free(status);
    else first_failure = status;
  }
  load->is_misfit = is_misfit;
  if (!load->image) return first_failure;
  lt_status_free(first_failure);
  return LT_OK;
}

lt_load *lt_load_create(lt_library *library, lt_device *device) {
  assert(!lt_registry_is_held());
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

// One that another library defines is known only once the imports are bound.
static lt_status locate_table_again(lt_global *table) {
  lt_device *device = table->load->device;
  uintptr_t cell = 0;
  LT_TRY(device->backend->find_global(table->load->image, table->symbol->name, sizeof cell, &cell));
  if (!cell) return LT_OK;
  return lt_device_copy(device,
                        (lt_op){LT_OP_COPY_OUT, 0, (uintptr_t)&table->device, cell, sizeof cell});
}

// A GPU's code cannot reach another image's.
static lt_status list_counterparts(lt_load *load) {
  bool is_gpu = lt_machine_is_gpu(load->source->target.machine);
  LT_FOR_EACH(lt_global, global, load->globals) {
    if (!global->symbol || !lt_symbol_is_code(global->symbol)) continue;
    if (global->symbol->kind == LT_SYMBOL_VTABLE && load->imports.count)
      LT_TRY(locate_table_again(global));
    if (!global->device) continue;
    const lt_global *used = global->home && !is_gpu ? global->home : global;
    if (used->device == used->host) continue; // no image has it
    if (!LT_VECTOR_RESERVE(load->extras.counterparts, 1)) return lt_out_of_memory();
    LT_VECTOR_NEXT(load->extras.counterparts) =
        (lt_counterpart){used->host, used->device, used->size};
  }
  const lt_range parts[] = {load->library->twin.code, load->library->twin.tables};
  for (size_t i = 0; i < LT_COUNT_OF(parts); i++) {
    if (!parts[i].size) continue;
    if (!LT_VECTOR_RESERVE(load->extras.counterparts, 1)) return lt_out_of_memory();
    uintptr_t place = parts[i].address - load->library->twin.bias;
    LT_VECTOR_NEXT(load->extras.counterparts) = (lt_counterpart){
        parts[i].address, load->device->backend->image_bias(load->image) + place, parts[i].size};
  }
  return LT_OK;
}

lt_status lt_load_start(lt_load *load) {
  static _Atomic uint64_t watched_loads;
  lt_object file;
  assert(!lt_registry_is_held() && !load->failure && !load->is_started);
  if (lt_watchers) {
    load->watched.id = ++watched_loads;
    load->watched.file =
        lt_object_containing((uintptr_t)load->library->descriptor, &file) ? file.path : "";
    LT_TELL(lt_watchers, image_loaded, &load->device->watched, &load->watched);
  }
  LT_TRY(list_counterparts(load));
  LT_TRY(lt_globals_bring_values(load));
  lt_status status = load->why_mirrors ? lt_mirrors_begin_turn(load) : LT_OK;
  if (!status) status = load->device->backend->start_image(load->image, &load->extras);
  load->is_started = !status;
  return load->why_mirrors ? lt_mirrors_end_turn(load, status) : status;
}

void lt_load_stop(lt_load *load) {
  bool takes_turn = load->is_started && load->why_mirrors;
  lt_status status = takes_turn ? lt_mirrors_begin_turn(load) : LT_OK;
  if (load->is_started) load->device->backend->stop_image(load->image);
  if (takes_turn) lt_status_free(lt_mirrors_end_turn(load, status));
  if (load->watched.id)
    LT_TELL(lt_watchers, image_unloaded, &load->device->watched, load->watched.id);
  load->is_started = false;
  load->watched.id = 0;
}

void lt_load_destroy(lt_load *load) {
  assert(!load->is_installed && !load->is_started);
  unload_image(load);
  lt_status_free(load->failure);
  free(load);
}
