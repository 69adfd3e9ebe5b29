#include "runtime/link/imports.h"

#include "base/object.h"
#include "runtime/compiled.h"
#include "runtime/link/globals.h"
#include "runtime/link/mirror.h"
#include "runtime/link/needs.h"
#include "runtime/registry.h"

typedef struct {
  lt_load *load;
  bool is_short_of_memory;
} listing;

// A twin's original has the same slot, which is the better witness unless it is bound lazily.
static uintptr_t find_on_host(const lt_library *library, const lt_import *import) {
  uintptr_t bound = 0;
  lt_range own = library->twin.host;
  lt_registry_lock();
  if (own.size && library->registrations)
    bound = *(const uintptr_t *)(library->twin.bias + import->slot) - import->addend;
  lt_registry_unlock();
  return bound && bound - own.address >= own.size
             ? bound
             : lt_object_look_up(library->descriptor, import->name);
}

static void list_import(const lt_import *import, void *argument) {
  listing *list = argument;
  lt_load *load = list->load;
  if (import->is_system || import->is_weak || lt_is_openmp_routine(import->name)) return;
  lt_foreign_import added = {
      .slot = import->slot, .addend = import->addend, .symbol = import->symbol};
  lt_object host;
  uintptr_t address = find_on_host(load->library, import);
  if (address && lt_object_containing(address, &host)) {
    if (lt_is_system_library(basename(host.path))) return;
    added.host_object = (lt_range){host.bias, lt_object_end(&host) - host.bias};
    added.is_of_program = !*host.path;
  }
  added.name = LT_VECTOR_RESERVE(load->imports, 1) ? strdup(import->name) : NULL;
  if (added.name) LT_VECTOR_NEXT(load->imports) = added;
  else list->is_short_of_memory = true;
}

static bool has_host_version(const lt_library *library, const lt_foreign_import *import) {
  return (uintptr_t)library->descriptor - import->host_object.address < import->host_object.size;
}

static lt_status try_provider(lt_library *library, const lt_load *load, lt_foreign_import *import) {
  const lt_image *image = lt_compiled_choice(library, load->device);
  const lt_definitions *definitions;
  if (library == load->library || !image) return LT_OK;
  LT_TRY(lt_library_definitions(library, image, &definitions));
  if (lt_definitions_find(definitions, import->name)) import->provider = library->serial;
  else if (definitions->is_stripped && has_host_version(library, import))
    return lt_fail("it uses %s of %s, whose image has no symbols; link that without -s",
                   import->name, lt_library_name(library).text);
  return LT_OK;
}

// Linking bitcode drops each function that its own library has no need of. The host's version must
// not run in its place, on the host's variables.
static lt_status refuse_if_dropped(const lt_load *load, const lt_foreign_import *import) {
  LT_FOR_EACH_LIBRARY(library, 0) {
    if (import->provider || library == load->library || !has_host_version(library, import))
      continue;
    const lt_image *image = lt_compiled_choice(library, load->device);
    if (image && image->is_compiled)
      return lt_fail("it uses %s of %s, whose bitcode lacks that; make it declare target with "
                     "__attribute__((used)), or build that file without -fopenmp-target-jit",
                     import->name, lt_library_name(library).text);
  }
  return LT_OK;
}

static lt_status find_provider(const lt_load *load, lt_foreign_import *import) {
  LT_FOR_EACH_LIBRARY(library, 0)
    if (!import->provider && has_host_version(library, import))
      LT_TRY(try_provider(library, load, import));
  // The program has stand-ins for the libraries' variables and functions, and need not export its
  // own. And some code is for devices alone.
  if (import->host_object.size && !import->is_of_program) return LT_OK;
  LT_FOR_EACH_LIBRARY(library, 0)
    if (!import->provider) LT_TRY(try_provider(library, load, import));
  return LT_OK;
}

lt_status lt_imports_plan(lt_load *load, const lt_shared_object *object, unsigned char *copy) {
  listing list = {load, false};
  lt_shared_object_imports(object, list_import, &list);
  if (list.is_short_of_memory) return lt_out_of_memory();
  if (!load->imports.count) return LT_OK;
  lt_compiled_make_others(load);
  lt_status status = LT_OK;
  lt_registry_lock();
  lt_needs_enlist(load);
  LT_FOR_EACH(lt_foreign_import, import, load->imports) {
    if (!status) status = find_provider(load, import);
    if (!status) status = refuse_if_dropped(load, import);
  }
  lt_registry_unlock();
  // Even one with no provider may get one, from a library whose constructors have yet to run.
  lt_shared_object_keep_writable(object, copy);
  LT_FOR_EACH(const lt_foreign_import, import, load->imports)
    if (import->provider) lt_shared_object_mark_linked(object, import->symbol, copy);
  return status;
}

void lt_imports_free(lt_load *load) {
  LT_FOR_EACH(const lt_foreign_import, import, load->imports) free(import->name);
  LT_VECTOR_FREE(load->imports);
}

static lt_load *provider_of(const lt_foreign_import *import, const lt_device *device) {
  const lt_library *library = lt_registry_after(import->provider - 1);
  return library && library->serial == import->provider ? lt_load_on(library, device) : NULL;
}

static lt_status bind(lt_load *load, lt_foreign_import *import, lt_load *provider,
                      lt_batch *stores) {
  const lt_definitions *definitions;
  if (!provider || provider->failure || provider == load) return LT_OK;
  LT_TRY(lt_library_definitions(provider->library, provider->source, &definitions));
  const lt_elf_symbol *found = lt_definitions_find(definitions, import->name);
  if (!found) return refuse_if_dropped(load, import);
  uintptr_t slot = load->device->backend->image_bias(load->image) + import->slot;
  uintptr_t address = lt_globals_address_of(provider, found->value) + import->addend;
  LT_TRY(lt_needs_add(load, provider, true));
  LT_TRY(lt_batch_add(stores, (lt_op){LT_OP_STORE, 0, slot, address, sizeof address}));
  import->is_bound = true;
  return LT_OK;
}

lt_status lt_imports_bind(lt_load *starting, lt_batch *stores) {
  LT_FOR_EACH_LINKED(load, starting->device) {
    if (!load->is_installed || load->failure) continue;
    LT_FOR_EACH(lt_foreign_import, import, load->imports) {
      if (import->is_bound) continue;
      if (import->provider) LT_TRY(bind(load, import, provider_of(import, load->device), stores));
      else if (has_host_version(starting->library, import))
        LT_TRY(bind(load, import, starting, stores));
    }
  }
  return LT_OK;
}

static lt_status explain_failed(const lt_load *callee) {
  return lt_fail("its code calls %s, which cannot run there: %s",
                 lt_library_name(callee->library).text, lt_status_text(callee->failure));
}

static lt_status check_callee(const lt_load *caller, const lt_load *callee) {
  if (callee->failure) return explain_failed(callee);
  LT_FOR_EACH(const lt_foreign_import, import, callee->imports) {
    if (!import->provider || import->is_bound) continue;
    const lt_load *provider = provider_of(import, callee->device);
    return provider && provider->failure
               ? explain_failed(provider)
               : lt_fail("its code uses %s, which no image there has", import->name);
  }
  return lt_mirrors_check_call(caller, callee);
}

lt_status lt_imports_check(lt_load *load) { return lt_needs_check_callees(load, check_callee); }
