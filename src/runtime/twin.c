#include "runtime/twin.h"

#include "image/twin.h"
#include "map/permanent.h"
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
  const lt_library *library = load->library;
  for (size_t i = 0; library->twin.uses && i < library->twin.statics.count; i++)
    if (library->twin.uses[i].was_made_present)
      lt_status_free(lt_map_unbind(&load->device->table, LT_ENTRY_GLOBAL,
                                   library->twin.bias + library->twin.statics.at[i].begin));
}

static bool find_static(const lt_device *device, lt_range host, lt_twin_static *found) {
  const lt_loaded_symbol *loaded = lt_btree_above(&device->twin_storage, host.address).value;
  if (!loaded) return false;
  const lt_library *library = loaded->load->library;
  const lt_symbol *symbol = &library->symbols.at[loaded - loaded->load->symbols];
  if (!lt_fits(host.address - symbol->host, host.size, symbol->size)) return false;
  *found = (lt_twin_static){.offset = loaded->device - symbol->host, .name = symbol->name};
  found->is_listed = !library->twin.uses;
  found->naming = found->is_listed             ? LT_NAMED
                  : library->twin.may_name_any ? LT_PERHAPS_NAMED
                                               : LT_UNNAMED;
  const lt_landmark *variable =
      lt_landmarks_find(&library->twin.statics, host.address - library->twin.bias);
  if (!variable || found->is_listed) return true;
  lt_static_use *use = &library->twin.uses[variable - library->twin.statics.at];
  found->host = (lt_range){library->twin.bias + variable->begin, variable->end - variable->begin};
  found->name = variable->name;
  found->naming = LT_MAX(found->naming, (lt_naming)use->naming);
  found->use = use;
  return true;
}

bool lt_twin_place_entry(const lt_device *device, lt_entry *entry) {
  lt_twin_static found;
  if (!find_static(device, (lt_range){entry->begin, entry->end - entry->begin}, &found) ||
      !found.naming)
    return false;
  entry->offset = found.offset;
  return true;
}

bool lt_twin_find_static(lt_device *device, uintptr_t host, lt_twin_static *found) {
  lt_mutex_lock(&device->pool.lock);
  bool is_found = find_static(device, (lt_range){host, 1}, found);
  lt_mutex_unlock(&device->pool.lock);
  return is_found;
}

void lt_twin_make_present(lt_device *device, lt_twin_static variable) {
  lt_range own = {variable.host.address + variable.offset, variable.host.size};
  lt_binding binding = {LT_ENTRY_GLOBAL, variable.host.address, own.address, own.size, true};
  bool is_added = false;
  variable.use->was_made_present = true;
  lt_status_free(lt_map_bind(&device->table, binding, &is_added));
  if (is_added)
    LT_TELL(lt_watchers, global_added, &device->watched, variable.name, binding.host, own);
}

void lt_twin_make_absent(lt_device *device, lt_twin_static variable) {
  lt_status_free(lt_map_unbind(&device->table, LT_ENTRY_GLOBAL, variable.host.address));
}
