#include "runtime/install.h"

#include "base/log.h"
#include "runtime/link/globals.h"
#include "runtime/registry.h"
#include "runtime/twin.h"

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
  lt_library *library = load->library;
  lt_device *device = load->device;
  bool has_globals = false;
  assert(lt_registry_is_held() && !load->is_installed && !lt_load_on(library, device));
  for (size_t i = 0; i < library->symbols.count; i++) {
    const lt_symbol *symbol = &library->symbols.at[i];
    bool is_kernel = symbol->kind == LT_SYMBOL_KERNEL;
    load->symbols[i].load = load;
    lt_status status =
        is_kernel ? install_kernel(&device->kernels, symbol, &load->symbols[i]) : LT_OK;
    if (load->failure) lt_status_free(status);
    else load->failure = status;
    has_globals |= !is_kernel && symbol->kind <= LT_SYMBOL_FUNCTION;
  }
  if (!load->failure) load->failure = lt_globals_install(load);
  if (!load->failure && library->twin.file.at) load->failure = lt_twin_offer_storage(load);
  LT_FOR_EACH(const lt_foreign_import, import, load->imports)
    device->awaited = LT_MAX(device->awaited, import->provider);
  load->is_installed = true;
  load->next = library->loads;
  library->loads = load;
  device->loaded_through = library->serial;
  // With no launch to report it, the missing variables would go unnoticed.
  if (load->failure && has_globals && !library->has_kernels)
    lt_log_warning(NULL, &topic,
                   lt_fail("a library's declare target variables are not on device %d: %s",
                           load->device->number, lt_status_text(load->failure)));
}

void lt_load_retire(lt_load *load) {
  lt_library *library = load->library;
  lt_device *device = load->device;
  assert(lt_registry_is_held() && load->is_installed);
  for (size_t i = 0; i < library->symbols.count; i++)
    if (load->symbols[i].next_twin)
      uninstall_kernel(&device->kernels, &library->symbols.at[i], &load->symbols[i]);
  if (library->twin.file.at) lt_twin_withdraw_storage(load);
  lt_globals_release(load);
  lt_load **link = &library->loads;
  while (*link != load) link = &(*link)->next;
  *link = load->next;
  load->is_installed = false;
  load->is_retired = true;
  load->next = device->retired;
  device->retired = load;
}

lt_status lt_load_explain(const lt_loaded_symbol *symbol) {
  const lt_load *load = symbol->load;
  if (load->failure) return lt_fail("%s", lt_status_text(load->failure));
  return lt_fail("the device image has no kernel %s",
                 load->library->symbols.at[symbol - load->symbols].name);
}
