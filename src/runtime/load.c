#include "runtime/load.h"

#include "base/log.h"
#include "map/permanent.h"
#include "runtime/registry.h"

#include <string.h>

// The original belongs to a library that another thread may unload at any time.
static lt_status copy_image(const lt_library *library, size_t index, lt_image *copy) {
  lt_image image = library->images.at[index];
  void *bytes = malloc(image.bytes.size);
  if (!bytes) return lt_out_of_memory();
  lt_registry_lock();
  bool is_registered = library->registrations > 0;
  if (is_registered) memcpy(bytes, image.bytes.at, image.bytes.size);
  lt_registry_unlock();
  if (!is_registered) {
    free(bytes);
    return lt_fail("its library was unloaded");
  }
  image.bytes.at = bytes;
  *copy = image;
  return LT_OK;
}

static lt_status load_some_image(lt_load *load) {
  const lt_library *library = load->library;
  const lt_device *device = load->device;
  lt_status first_failure = LT_OK;
  for (size_t i = 0; !load->image && i < library->images.count; i++) {
    if (!lt_image_fit(&library->images.at[i], device->traits.target).rank) continue;
    lt_image copy = {0};
    lt_status status = copy_image(library, i, &copy);
    if (!status) status = device->backend->load_image(device->handle, &copy, &load->image);
    free((void *)copy.bytes.at);
    if (first_failure) lt_status_free(status);
    else first_failure = status;
  }
  if (!load->image)
    return first_failure ? lt_status_wrap(first_failure, "the device image cannot be loaded")
                         : lt_library_explain_misfit(library);
  lt_status_free(first_failure);
  return LT_OK;
}

static lt_status resolve_global(lt_load *load, const lt_symbol *symbol, lt_loaded_symbol *loaded,
                                lt_batch *cells) {
  const lt_device *device = load->device;
  uintptr_t address;
  if (!device->backend->find_global(load->image, symbol->name, symbol->size, &address))
    return lt_fail("the device image lacks the declare target symbol %s", symbol->name);
  if (symbol->kind == LT_SYMBOL_FUNCTION)
    return lt_batch_add(cells, (lt_op){LT_OP_COPY_OUT, 0, (uintptr_t)&loaded->device, address,
                                       sizeof loaded->device});
  loaded->device = address;
  bool points_at_host = symbol->kind == LT_SYMBOL_REFERENCE ||
                        (symbol->kind == LT_SYMBOL_LINK && device->table.shares_host_memory);
  if (!points_at_host) return LT_OK;
  return lt_batch_add(cells, (lt_op){LT_OP_STORE, 0, address, symbol->host_value, sizeof address});
}

static lt_status resolve_symbols(lt_load *load) {
  const lt_library *library = load->library;
  lt_batch cells = {0};
  lt_status status = LT_OK;
  for (size_t i = 0; !status && i < library->symbols.count; i++) {
    const lt_symbol *symbol = &library->symbols.at[i];
    lt_loaded_symbol *loaded = &load->symbols[i];
    // An object built for other targets only may have been linked in; its kernels fail if launched.
    if (symbol->kind == LT_SYMBOL_KERNEL)
      status = load->device->backend->find_kernel(load->image, symbol->name, &loaded->kernel);
    else status = resolve_global(load, symbol, loaded, &cells);
  }
  if (!status) status = lt_device_run(load->device, &cells);
  lt_batch_destroy(&cells);
  return status;
}

lt_load *lt_load_create(lt_library *library, lt_device *device) {
  lt_load *load = calloc(1, sizeof *load + library->symbols.count * sizeof *load->symbols);
  if (!load) return NULL;
  load->library = library;
  load->device = device;
  load->failure = load_some_image(load);
  if (!load->failure) load->failure = resolve_symbols(load);
  return load;
}

void lt_load_stop(lt_load *load) {
  if (!load->is_started) return;
  load->is_started = false;
  load->device->backend->stop_image(load->image);
}

void lt_load_destroy(lt_load *load) {
  lt_load_stop(load);
  if (load->image) load->device->backend->unload_image(load->image);
  lt_status_free(load->failure);
  free(load);
}

static lt_entry_kind entry_kind(const lt_symbol *symbol) {
  return symbol->kind == LT_SYMBOL_FUNCTION ? LT_ENTRY_FUNCTION : LT_ENTRY_GLOBAL;
}

static lt_status install_global(lt_table *table, const lt_symbol *symbol,
                                lt_loaded_symbol *loaded) {
  size_t size = symbol->kind == LT_SYMBOL_FUNCTION ? 1 : symbol->size;
  lt_binding binding = {entry_kind(symbol), symbol->host, loaded->device, size};
  lt_status status = lt_map_bind(table, binding, &loaded->is_installed);
  if (status)
    return lt_status_wrap(status, "cannot map the declare target symbol %s", symbol->name);
  // The variable itself is present too. Its size is unknown, but shared entries tolerate overlap.
  if (symbol->kind == LT_SYMBOL_REFERENCE)
    lt_status_free(
        lt_map_bind(table, (lt_binding){LT_ENTRY_GLOBAL, symbol->host_value, symbol->host_value, 1},
                    &loaded->binds_host_variable));
  return LT_OK;
}

// The region id of an inline function's kernel is shared by every library that has the function.
static lt_status install_kernel(lt_btree *kernels, const lt_symbol *symbol,
                                lt_loaded_symbol *loaded) {
  if (lt_btree_find(kernels, symbol->host).key) return LT_OK;
  loaded->is_installed = lt_btree_put(kernels, symbol->host, loaded);
  return loaded->is_installed ? LT_OK : lt_out_of_memory();
}

void lt_load_install(lt_load *load) {
  static const char topic;
  const lt_library *library = load->library;
  bool has_kernels = false, has_globals = false;
  for (size_t i = 0; i < library->symbols.count; i++) {
    const lt_symbol *symbol = &library->symbols.at[i];
    lt_loaded_symbol *loaded = &load->symbols[i];
    bool is_kernel = symbol->kind == LT_SYMBOL_KERNEL;
    lt_status status = LT_OK;
    loaded->load = load;
    if (is_kernel) status = install_kernel(&load->device->kernels, symbol, loaded);
    else if (!load->failure) status = install_global(&load->device->table, symbol, loaded);
    if (load->failure) lt_status_free(status);
    else load->failure = status;
    has_kernels |= is_kernel;
    has_globals |= !is_kernel;
  }
  // With no launch to report it, the missing variables would go unnoticed.
  if (load->failure && has_globals && !has_kernels)
    lt_log_warning(NULL, &topic,
                   lt_fail("a library's declare target variables are not on device %d: %s",
                           load->device->number, lt_status_text(load->failure)));
}

void lt_load_uninstall(lt_load *load) {
  lt_device *device = load->device;
  for (size_t i = 0; i < load->library->symbols.count; i++) {
    const lt_symbol *symbol = &load->library->symbols.at[i];
    const lt_loaded_symbol *loaded = &load->symbols[i];
    if (loaded->binds_host_variable)
      lt_status_free(lt_map_unbind(&device->table, LT_ENTRY_GLOBAL, symbol->host_value));
    if (!loaded->is_installed) continue;
    if (symbol->kind == LT_SYMBOL_KERNEL) lt_btree_remove(&device->kernels, symbol->host);
    else lt_status_free(lt_map_unbind(&device->table, entry_kind(symbol), symbol->host));
  }
}

lt_status lt_load_explain(const lt_loaded_symbol *symbol) {
  const lt_load *load = symbol->load;
  if (load->failure) return lt_fail("%s", lt_status_text(load->failure));
  return lt_fail("the device image has no kernel %s",
                 load->library->symbols.at[symbol - load->symbols].name);
}
