#include "runtime/twin.h"

#include "image/twin.h"
#include "runtime/registry.h"

#include <stdio.h>

lt_load *lt_twin_at(const lt_device *device, uintptr_t host) {
  LT_FOR_EACH_LIBRARY(library, 0)
    if (host - library->twin.host.address < library->twin.host.size)
      return lt_load_on(library, device);
  return NULL;
}

lt_status lt_twin_find_kernel(lt_load *load, uintptr_t region, const lt_twin_kernel **found) {
  if (load->failure) return lt_fail("%s", lt_status_text(load->failure));
  lt_twin_kernel *known = lt_btree_find(&load->twin_kernels, region).value;
  if (!known) {
    char name[1024];
    void *kernel = NULL;
    size_t size =
        1 + (size_t)snprintf(name, sizeof name, LT_TWIN_KERNEL_FORMAT,
                             lt_watchers ? lt_library_symbol_at(load->library, region) : "",
                             (unsigned long long)(region - load->library->twin.bias));
    LT_TRY(load->device->backend->find_kernel(load->image, name, &kernel));
    if (!kernel) return lt_fail("the region's address is not one of code");
    known = malloc(sizeof *known + size);
    if (!known || !lt_btree_put(&load->twin_kernels, region, known)) {
      free(known);
      return lt_out_of_memory();
    }
    known->kernel = kernel;
    memcpy(known->name, name, size);
  }
  *found = known;
  return LT_OK;
}

void lt_twin_forget_kernels(lt_load *load) {
  for (lt_btree_pair next = {0}; (next = lt_btree_above(&load->twin_kernels, next.key)).key;)
    free(next.value);
  lt_btree_clear(&load->twin_kernels);
}

lt_status lt_twin_offer_storage(lt_load *load) {
  lt_device *device = load->device;
  bool has_room = true;
  lt_mutex_lock(&device->pool.lock);
  LT_FOR_EACH(const lt_symbol, symbol, load->library->symbols)
    if (symbol->kind == LT_SYMBOL_STORAGE)
      has_room &= lt_btree_put(&device->twin_storage, symbol->host + symbol->size,
                               &load->symbols[symbol - load->library->symbols.at]);
  lt_mutex_unlock(&device->pool.lock);
  return has_room ? LT_OK : lt_out_of_memory();
}

void lt_twin_withdraw_storage(const lt_load *load) {
  lt_range host = load->library->twin.host;
  lt_mutex_lock(&load->device->pool.lock);
  lt_btree_remove_range(&load->device->twin_storage, host.address + 1, host.address + host.size);
  lt_mutex_unlock(&load->device->pool.lock);
}

bool lt_twin_place_entry(const lt_device *device, lt_entry *entry) {
  const lt_loaded_symbol *loaded = lt_btree_above(&device->twin_storage, entry->begin).value;
  if (!loaded) return false;
  const lt_symbol *symbol = &loaded->load->library->symbols.at[loaded - loaded->load->symbols];
  if (!lt_fits(entry->begin - symbol->host, entry->end - entry->begin, symbol->size)) return false;
  entry->offset = loaded->device - symbol->host;
  return true;
}
