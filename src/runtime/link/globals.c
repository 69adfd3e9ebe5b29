#include "runtime/link/globals.h"

#include "base/object.h"
#include "map/permanent.h"
#include "runtime/link/needs.h"
#include "runtime/registry.h"

#include <stdio.h>

typedef struct {
  lt_load *load;
  const lt_image *image;
  const lt_definitions *variables;
  lt_object host;
  uintptr_t *unlisted; // the host's address for each of `variables`, or 0
} planning;

// No entry lists a static variable of an inline function, the guard of any variable's constructor,
// or the lock of a `critical` construct. The locks of reductions are each image's own affair.
static bool may_be_shared_unlisted(const char *name) {
  static const char lock[] = ".gomp_critical_user_";
  if (strncmp(name, lock, strlen(lock)) == 0) return !strstr(name, "reduction.var");
  return strncmp(name, "_ZZ", strlen("_ZZ")) == 0 || strncmp(name, "_ZGV", strlen("_ZGV")) == 0;
}

static void note_binding(lt_object_import import, void *argument) {
  const planning *plan = argument;
  const lt_elf_symbol *found = may_be_shared_unlisted(import.name)
                                   ? lt_definitions_find(plan->variables, import.name)
                                   : NULL;
  if (found) plan->unlisted[found - plan->variables->symbols.at] = (uintptr_t)*import.slot;
}

// A shared library reaches a variable that it shares through a slot. The program has its own.
static lt_status find_unlisted(planning *plan) {
  const lt_library *library = plan->load->library;
  bool has_any = false;
  LT_FOR_EACH(const lt_elf_symbol, variable, plan->variables->symbols)
    has_any |= may_be_shared_unlisted(variable->name);
  if (!has_any) return LT_OK;
  plan->unlisted = calloc(plan->variables->symbols.count, sizeof *plan->unlisted);
  if (!plan->unlisted) return lt_out_of_memory();
  lt_registry_lock();
  bool is_known =
      library->registrations && lt_object_containing((uintptr_t)library->descriptor, &plan->host);
  bool is_program = is_known && !*plan->host.path;
  if (is_known && !is_program) lt_object_imports(&plan->host, "", note_binding, plan);
  lt_registry_unlock();
  for (size_t i = 0; is_program && i < plan->variables->symbols.count; i++) {
    const char *name = plan->variables->symbols.at[i].name;
    uintptr_t host = may_be_shared_unlisted(name) ? lt_object_look_up(NULL, name) : 0;
    if (lt_object_holds(&plan->host, host, 1, 0)) plan->unlisted[i] = host;
  }
  return LT_OK;
}

static bool is_zero(const unsigned char *bytes, size_t size) {
  return !size || (!*bytes && memcmp(bytes, bytes + 1, size - 1) == 0);
}

static bool brings_value(const lt_image *image, const lt_elf_symbol *definition) {
  size_t offset;
  return definition->binding == STB_GLOBAL &&
         lt_elf_locate(&image->elf, definition->value, definition->size, &offset) &&
         !is_zero(image->bytes.at + offset, definition->size);
}

static lt_status add_global(const planning *plan, lt_global global, const char *name) {
  lt_load *load = plan->load;
  lt_global *home = lt_btree_find(&load->device->globals, global.host).value;
  const lt_elf_symbol *definition = lt_definitions_find(plan->variables, name);
  global.load = load;
  global.is_variable &= !lt_address_is_constant(global.host);
  if (definition) global.place = definition->value;
  if (home && global.is_variable && global.size > home->size)
    return lt_fail("it defines %s with %zu bytes, and %s with %zu; declare it alike in both", name,
                   global.size, lt_library_name(home->load->library).text, home->size);
  if (!LT_VECTOR_RESERVE(load->globals, 1)) return lt_out_of_memory();
  if (home) {
    LT_TRY(lt_needs_add(load, home->load, false));
    global.brings_value = definition && brings_value(plan->image, definition);
    global.home = home;
    home->users++;
  }
  LT_VECTOR_NEXT(load->globals) = global;
  return LT_OK;
}

static lt_status list_globals(const planning *plan) {
  if (!plan->load->library->registrations) return lt_fail("its library was unloaded");
  LT_FOR_EACH(const lt_symbol, symbol, plan->load->library->symbols) {
    if (symbol->kind == LT_SYMBOL_KERNEL || symbol->kind > LT_SYMBOL_VTABLE) continue;
    lt_global listed = {.symbol = symbol, .host = symbol->host, .size = lt_symbol_extent(symbol)};
    listed.is_variable = symbol->kind == LT_SYMBOL_VARIABLE || symbol->kind == LT_SYMBOL_LINK;
    LT_TRY(add_global(plan, listed, symbol->name));
  }
  for (size_t i = 0; plan->unlisted && i < plan->variables->symbols.count; i++) {
    const lt_elf_symbol *variable = &plan->variables->symbols.at[i];
    lt_global unlisted = {.host = plan->unlisted[i], .size = variable->size, .is_variable = true};
    if (unlisted.host && unlisted.size && !lt_address_is_constant(unlisted.host))
      LT_TRY(add_global(plan, unlisted, variable->name));
  }
  return LT_OK;
}

static int by_address(const void *one, const void *other) {
  uint64_t first = ((const lt_moved_variable *)one)->address;
  uint64_t second = ((const lt_moved_variable *)other)->address;
  return (first > second) - (first < second);
}

static lt_status list_moved(const lt_load *load, lt_moved_variables *moved) {
  LT_FOR_EACH(const lt_global, global, load->globals) {
    if (!lt_global_is_away(global)) continue;
    if (!LT_VECTOR_RESERVE(*moved, 1)) return lt_out_of_memory();
    LT_VECTOR_NEXT(*moved) = (lt_moved_variable){global->place, global->size, global->home->device};
  }
  if (moved->count) qsort(moved->at, moved->count, sizeof *moved->at, by_address);
  return LT_OK;
}

lt_status lt_globals_plan(lt_load *load, const lt_image *image, const lt_definitions *variables,
                          lt_moved_variables *moved) {
  planning plan = {.load = load, .image = image, .variables = variables};
  LT_TRY(find_unlisted(&plan));
  lt_registry_lock();
  lt_status status = list_globals(&plan);
  lt_registry_unlock();
  free(plan.unlisted);
  return status ? status : list_moved(load, moved);
}

// Where a GPU's driver does not know the name, the variable stays its image's own.
static lt_status locate_unlisted(lt_global *global, const lt_definitions *variables) {
  const lt_load *load = global->load;
  const lt_backend *backend = load->device->backend;
  if (!lt_machine_is_gpu(load->source->target.machine)) {
    global->device = backend->image_bias(load->image) + global->place;
    return LT_OK;
  }
  LT_FOR_EACH(const lt_elf_symbol, variable, variables->symbols)
    if (variable->value == global->place && may_be_shared_unlisted(variable->name))
      return backend->find_global(load->image, variable->name, global->size, &global->device);
  return LT_OK;
}

lt_status lt_globals_locate(lt_load *load, const lt_definitions *variables) {
  LT_FOR_EACH(lt_global, global, load->globals) {
    if (global->symbol)
      global->device = load->symbols[global->symbol - load->library->symbols.at].device;
    else LT_TRY(locate_unlisted(global, variables));
  }
  return LT_OK;
}

// The routine is named __omp_offloading_DEVICE_FILE_VARIABLE_lLINE_ctor, with no mangling.
static bool is_named_after(const char *routine, const char *variable) {
  int begin = 0;
  sscanf(routine, "__omp_offloading%*[_]%*[0-9a-f]_%*[0-9a-f]_%n", &begin);
  const char *end = routine + begin;
  for (const char *next = end; (next = strstr(next, "_l")); next++) end = next;
  return begin &&
         memmem(variable, strlen(variable), routine + begin, (size_t)(end - routine - begin));
}

bool lt_globals_home_has_routine(const lt_load *load, const lt_symbol *routine) {
  LT_FOR_EACH(const lt_global, global, load->globals) {
    if (!lt_global_is_away(global) || !global->symbol ||
        !is_named_after(routine->name, global->symbol->name))
      continue;
    LT_FOR_EACH(const lt_symbol, twin, global->home->load->library->symbols)
      if (strcmp(twin->name, routine->name) == 0) return true;
  }
  return false;
}

static lt_status bring_value(const lt_global *global, unsigned char *bytes) {
  lt_device *device = global->load->device;
  uintptr_t buffer = (uintptr_t)bytes, home = global->home->device;
  LT_TRY(lt_device_copy(device, (lt_op){LT_OP_COPY_OUT, 0, buffer, home, global->size}));
  if (!is_zero(bytes, global->size) && !lt_library_is_beside(global->load->library, global->host))
    return LT_OK;
  LT_TRY(lt_device_copy(device, (lt_op){LT_OP_COPY_OUT, 0, buffer, global->device, global->size}));
  return lt_device_copy(device, (lt_op){LT_OP_COPY_IN, 0, home, buffer, global->size});
}

lt_status lt_globals_bring_values(const lt_load *load) {
  LT_FOR_EACH(const lt_global, global, load->globals) {
    if (!global->is_variable || !global->brings_value || !global->device) continue;
    unsigned char *bytes = malloc(global->size);
    lt_status status = bytes ? bring_value(global, bytes) : lt_out_of_memory();
    free(bytes);
    LT_TRY(status);
  }
  return LT_OK;
}

static lt_entry_kind entry_kind(const lt_symbol *symbol) {
  return symbol->kind == LT_SYMBOL_FUNCTION ? LT_ENTRY_FUNCTION : LT_ENTRY_GLOBAL;
}

static lt_status make_present(lt_device *device, const lt_symbol *symbol, lt_global *home) {
  lt_binding binding = {entry_kind(symbol), home->host, home->device, home->size,
                        home->load->source->is_twin};
  bool is_added = false;
  lt_status status = lt_map_bind(&device->table, binding, &is_added);
  if (status)
    return lt_status_wrap(status, "cannot map the declare target symbol %s", symbol->name);
  if (!is_added) return LT_OK;
  home->bound = *symbol;
  if (symbol->kind == LT_SYMBOL_VARIABLE)
    LT_TELL(lt_watchers, global_added, &device->watched, symbol->name, home->host,
            (lt_range){home->device, home->size});
  // The variable itself is present too. Its size is unknown, but shared entries tolerate overlap.
  binding = (lt_binding){LT_ENTRY_GLOBAL, symbol->host_value, symbol->host_value, 1, false};
  if (symbol->kind == LT_SYMBOL_REFERENCE)
    lt_status_free(lt_map_bind(&device->table, binding, &home->binds_host_variable));
  return LT_OK;
}

lt_status lt_globals_install(lt_load *load) {
  lt_device *device = load->device;
  LT_FOR_EACH(lt_global, global, load->globals) {
    if (!global->device) continue;
    if (!global->home) {
      // One library may list a variable twice.
      lt_global *home = lt_btree_find(&device->globals, global->host).value;
      if (!home && !lt_btree_put(&device->globals, global->host, global)) return lt_out_of_memory();
      global->home = home ? home : global;
      global->home->users++;
    }
    global->home->has_mirrors |= global->mirrored != NULL;
    if (global->symbol && global->symbol->kind != LT_SYMBOL_VTABLE && !global->home->bound.host)
      LT_TRY(make_present(device, global->symbol, global->home));
  }
  return LT_OK;
}

void lt_globals_release(lt_load *load) {
  lt_device *device = load->device;
  LT_FOR_EACH(lt_global, global, load->globals) {
    lt_global *home = global->is_released ? NULL : global->home;
    global->is_released = true;
    if (!home || --home->users > 0) continue;
    lt_btree_remove(&device->globals, home->host);
    if (home->binds_host_variable)
      lt_status_free(lt_map_unbind(&device->table, LT_ENTRY_GLOBAL, home->bound.host_value));
    if (home->bound.host)
      lt_status_free(lt_map_unbind(&device->table, entry_kind(&home->bound), home->host));
  }
}

uintptr_t lt_globals_address_of(const lt_load *load, uint64_t place) {
  LT_FOR_EACH(const lt_global, global, load->globals)
    if (lt_global_is_away(global) && global->place == place) return global->home->device;
  return load->device->backend->image_bias(load->image) + place;
}
