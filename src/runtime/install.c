#include "runtime/install.h"

#include "base/log.h"
#include "map/permanent.h"
#include "runtime/checking.h"

static lt_entry_kind entry_kind(const lt_symbol *symbol) {
  return symbol->kind == LT_SYMBOL_FUNCTION ? LT_ENTRY_FUNCTION : LT_ENTRY_GLOBAL;
}

static lt_status install_global(lt_device *device, const lt_symbol *symbol,
                                lt_loaded_symbol *loaded) {
  lt_table *table = &device->table;
  size_t size = symbol->kind == LT_SYMBOL_FUNCTION ? 1 : symbol->size;
  lt_binding binding = {entry_kind(symbol), symbol->host, loaded->device, size};
  lt_status status = lt_map_bind(table, binding, &loaded->is_installed);
  if (status)
    return lt_status_wrap(status, "cannot map the declare target symbol %s", symbol->name);
  if (device->is_checked && loaded->is_installed && symbol->kind == LT_SYMBOL_VARIABLE)
    lt_checking->add_global(device->handle, symbol->name, symbol->host,
                            (lt_range){loaded->device, size});
  // The variable itself is present too. Its size is unknown, but shared entries tolerate overlap.
  if (symbol->kind == LT_SYMBOL_REFERENCE)
    lt_status_free(
        lt_map_bind(table, (lt_binding){LT_ENTRY_GLOBAL, symbol->host_value, symbol->host_value, 1},
                    &loaded->binds_host_variable));
  return LT_OK;
}

// Libraries share the region id of an inline function's kernel, and so do two sets of images that
// were wrapped for one source file.
static lt_status install_kernel(lt_btree *kernels, const lt_symbol *symbol,
                                lt_loaded_symbol *loaded) {
  lt_loaded_symbol *first = lt_btree_find(kernels, symbol->host).value;
  if (!first && !lt_btree_put(kernels, symbol->host, loaded)) return lt_out_of_memory();
  loaded->next_twin = first ? first : loaded;
  loaded->previous_twin = first ? first->previous_twin : loaded;
  loaded->previous_twin->next_twin = loaded;
  loaded->next_twin->previous_twin = loaded;
  loaded->is_installed = true;
  return LT_OK;
}

static void uninstall_kernel(lt_btree *kernels, const lt_symbol *symbol, lt_loaded_symbol *loaded) {
  loaded->previous_twin->next_twin = loaded->next_twin;
  loaded->next_twin->previous_twin = loaded->previous_twin;
  if (lt_btree_find(kernels, symbol->host).value != loaded) return;
  if (loaded->next_twin == loaded || !lt_btree_put(kernels, symbol->host, loaded->next_twin))
    lt_btree_remove(kernels, symbol->host);
}

const lt_loaded_symbol *lt_load_find_kernel(const lt_device *device, uintptr_t region) {
  const lt_loaded_symbol *first = lt_btree_find(&device->kernels, region).value, *twin = first;
  if (!first) return NULL;
  do {
    if (twin->kernel && !twin->load->failure) return twin;
  } while ((twin = twin->next_twin) != first);
  return first;
}

void lt_load_install(lt_load *load) {
  static const char topic;
  const lt_library *library = load->library;
  bool has_globals = false;
  for (size_t i = 0; i < library->symbols.count; i++) {
    const lt_symbol *symbol = &library->symbols.at[i];
    lt_loaded_symbol *loaded = &load->symbols[i];
    bool is_kernel = symbol->kind == LT_SYMBOL_KERNEL;
    bool is_global = !is_kernel && symbol->kind <= LT_SYMBOL_FUNCTION;
    lt_status status = LT_OK;
    loaded->load = load;
    if (is_kernel) status = install_kernel(&load->device->kernels, symbol, loaded);
    else if (is_global && !load->failure) status = install_global(load->device, symbol, loaded);
    if (load->failure) lt_status_free(status);
    else load->failure = status;
    has_globals |= is_global;
  }
  // With no launch to report it, the missing variables would go unnoticed.
  if (load->failure && has_globals && !library->has_kernels)
    lt_log_warning(NULL, &topic,
                   lt_fail("a library's declare target variables are not on device %d: %s",
                           load->device->number, lt_status_text(load->failure)));
}

void lt_load_uninstall(lt_load *load) {
  lt_device *device = load->device;
  for (size_t i = 0; i < load->library->symbols.count; i++) {
    const lt_symbol *symbol = &load->library->symbols.at[i];
    lt_loaded_symbol *loaded = &load->symbols[i];
    if (loaded->binds_host_variable)
      lt_status_free(lt_map_unbind(&device->table, LT_ENTRY_GLOBAL, symbol->host_value));
    if (!loaded->is_installed) continue;
    if (symbol->kind == LT_SYMBOL_KERNEL) uninstall_kernel(&device->kernels, symbol, loaded);
    else lt_status_free(lt_map_unbind(&device->table, entry_kind(symbol), symbol->host));
  }
}

lt_status lt_load_explain(const lt_loaded_symbol *symbol) {
  const lt_load *load = symbol->load;
  if (load->failure) return lt_fail("%s", lt_status_text(load->failure));
  return lt_fail("the device image has no kernel %s",
                 load->library->symbols.at[symbol - load->symbols].name);
}
