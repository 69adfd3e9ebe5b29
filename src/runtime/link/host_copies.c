#include "runtime/link/host_copies.h"

#include "base/object.h"
#include "map/permanent.h"
#include "runtime/registry.h"

typedef struct {
  const lt_load *holder;
  const lt_definitions *definitions;
  const char *found;
} search;

static bool holds_variables(const lt_load *load) {
  LT_FOR_EACH(const lt_global, global, load->globals)
    if (global->is_variable && global->symbol) return true;
  return false;
}

// A function that the library defines too is inline, and what that uses is among the imports.
static void look_at_import(lt_object_import import, void *argument) {
  search *state = argument;
  const lt_elf_symbol *found = lt_definitions_find(state->definitions, import.name);
  if (!found) return;
  const lt_global *home =
      lt_btree_find(&state->holder->device->globals, (uintptr_t)*import.slot).value;
  if (found->type == STT_FUNC ? !import.is_own : home && home->is_variable)
    state->found = import.name;
}

static lt_status refuse(const char *name, const lt_load *holder) {
  return lt_fail("its library uses %s, and the variables of %s are on the device", name,
                 lt_library_name(holder->library).text);
}

static lt_status check_against(const lt_object *host, const lt_load *holder) {
  search state = {.holder = holder};
  if (!holder || holder->failure || !holds_variables(holder)) return LT_OK;
  LT_TRY(lt_library_definitions(holder->library, holder->source, &state.definitions));
  lt_object_imports(host, "", look_at_import, &state);
  return state.found ? refuse(state.found, holder) : LT_OK;
}

lt_status lt_host_copies_check(lt_load *misfit) {
  lt_device *device = misfit->device;
  lt_object host;
  uintptr_t copy;
  // With no image to define it, a variable is mapped like any other.
  LT_FOR_EACH(const lt_symbol, symbol, misfit->library->symbols)
    if (symbol->kind == LT_SYMBOL_VARIABLE &&
        !lt_btree_find(&device->globals, symbol->host).value &&
        lt_map_look_up(&device->table, symbol->host, &copy) && copy != symbol->host)
      return lt_fail("its library's variable %s is mapped to the device", symbol->name);
  if (misfit->cleared_in == lt_registry_generation) return LT_OK;
  LT_FOR_EACH(const lt_symbol, symbol, misfit->library->symbols) {
    const lt_global *home = lt_btree_find(&device->globals, symbol->host).value;
    if (home && home->is_variable) return refuse(symbol->name, home->load);
  }
  if (lt_object_containing((uintptr_t)misfit->library->descriptor, &host))
    LT_FOR_EACH_LIBRARY(library, 0) LT_TRY(check_against(&host, lt_load_on(library, device)));
  misfit->cleared_in = lt_registry_generation;
  return LT_OK;
}
