#include "front/gcc/objects.h"

#include "base/settings.h"
#include "front/gcc/original.h"
#include "image/twin.h"
#include "runtime/dispatch.h"
#include "runtime/driver.h"

#include <dlfcn.h>

typedef struct {
  LT_VECTOR(lt_gcc_original) all;
  bool is_short_of_memory;
} survey;

static bool is_programs(const lt_object *object) {
  const char *file = basename(object->path);
  return !lt_is_system_library(file) && !lt_object_is_image(object) &&
         strncmp(file, "lighter-", strlen("lighter-")) != 0 && !strstr(file, "linux-vdso") &&
         !strstr(file, "san.so") && !lt_object_holds(object, (uintptr_t)is_programs, 1, 0);
}

// The loader's own copy of the path goes with the object.
static bool list_object(const lt_object *object, void *argument) {
  survey *found = argument;
  if (!is_programs(object)) return true;
  lt_object listed = *object;
  listed.path = LT_VECTOR_RESERVE(found->all, 1) ? strdup(object->path) : NULL;
  if (listed.path) LT_VECTOR_NEXT(found->all) = (lt_gcc_original){.object = listed};
  found->is_short_of_memory = !listed.path;
  return listed.path;
}

static bool is_registered(const lt_object *object) {
  lt_registry_lock();
  bool is_found = lt_registry_find((void *)lt_object_identity(object));
  lt_registry_unlock();
  return is_found;
}

// This waits for another thread that is still loading it.
static void hold(lt_gcc_original *original) {
  struct link_map *link = NULL;
  const char *path = original->object.path;
  void *handle = dlopen(*path ? path : NULL, RTLD_LAZY | RTLD_NOLOAD);
  if (handle && dlinfo(handle, RTLD_DI_LINKMAP, (void *)&link) == 0 &&
      link->l_addr == original->object.bias)
    original->handle = handle;
  else if (handle) dlclose(handle);
  else dlerror();
}

#define FOR_EACH_HELD(original, found)                                                             \
  LT_FOR_EACH(lt_gcc_original, original, (found)->all)                                             \
    if ((original)->handle)

static lt_gcc_original *holder_of(const survey *found, uintptr_t address) {
  FOR_EACH_HELD(original, found)
  if (lt_object_holds(&original->object, address, 1, 0)) return original;
  return NULL;
}

typedef struct {
  bool offloads, uses_libomp;
} evidence;

static void weigh_import(lt_object_import import, void *argument) {
  static const char *const signs[] = {"GOMP_target",
                                      "GOACC_",
                                      "acc_",
                                      "omp_target_",
                                      "omp_get_mapped",
                                      "omp_get_num_devices",
                                      "omp_is_initial_device",
                                      "omp_get_device_num"};
  evidence *seen = argument;
  seen->uses_libomp |=
      strncmp(import.name, "__tgt_", 6) == 0 || strncmp(import.name, "__kmpc_", 7) == 0;
  for (size_t i = 0; import.is_versioned && i < LT_COUNT_OF(signs); i++)
    seen->offloads |= strncmp(import.name, signs[i], strlen(signs[i])) == 0;
}

// A library may have `declare target` variables and no call at all.
static bool has_device_code(lt_gcc_original *original) {
  evidence seen = {0};
  lt_object_imports(&original->object, "", weigh_import, &seen);
  if (seen.offloads || seen.uses_libomp) return !seen.uses_libomp;
  lt_status_free(lt_gcc_original_open(original));
  return original->elf.bytes && lt_gcc_original_table(original).count;
}

static bool have_one_compiler(const lt_gcc_original *one, const lt_gcc_original *other) {
  lt_bytes theirs = lt_elf_bytes_of(&other->elf, ".comment");
  lt_bytes own = lt_elf_bytes_of(&one->elf, ".comment");
  // The system's start-up files may have brought the name of another, which comes first.
  const unsigned char *last = own.size > 1 ? memrchr(own.at, 0, own.size - 1) : NULL;
  own = lt_bytes_from(own, last ? (size_t)(last + 1 - own.at) : 0);
  return own.size && theirs.size && memmem(theirs.at, theirs.size, own.at, own.size);
}

typedef struct {
  const survey *found;
  lt_gcc_original *user;
  bool has_grown;
} closure;

static void want(closure *state, lt_gcc_original *original) {
  state->has_grown |= !original->needs_twin;
  original->needs_twin = true;
}

// Nothing marks a library of `declare target` functions. It needs a twin if it shares a variable
// with one, or may have variables of which its compiler made no table.
static void follow_import(lt_object_import import, void *argument) {
  closure *state = argument;
  lt_gcc_original *user = state->user;
  lt_gcc_original *provider = holder_of(state->found, (uintptr_t)*import.slot);
  bool is_unlisted = user->needs_twin && !lt_gcc_original_table(user).exists;
  if (provider == user && !import.is_own && is_unlisted)
    provider = holder_of(state->found,
                         lt_object_look_up((void *)lt_object_identity(&user->object), import.name));
  if (!provider || provider->needs_twin == user->needs_twin || !provider->elf.bytes) return;
  if (is_unlisted && have_one_compiler(user, provider)) want(state, provider);
  else if (provider->needs_twin && have_one_compiler(provider, user) &&
           !lt_object_is_constant(&provider->object, (uintptr_t)*import.slot) && *user->object.path)
    want(state, user);
}

static void choose(const survey *found) {
  FOR_EACH_HELD(original, found) {
    original->has_twin = is_registered(&original->object);
    original->needs_twin = original->has_twin || has_device_code(original);
    if (original->needs_twin) lt_status_free(lt_gcc_original_open(original));
  }
  for (closure state = {found, NULL, true}; state.has_grown;) {
    state.has_grown = false;
    FOR_EACH_HELD(original, found) {
      if (!original->elf.bytes) continue;
      state.user = original;
      lt_object_imports(&original->object, "", follow_import, &state);
      // The program has its own copy of a library's variable.
      lt_gcc_table table =
          original->needs_twin ? lt_gcc_original_table(original) : (lt_gcc_table){0};
      for (size_t i = 0; i < table.count; i++) {
        lt_gcc_original *holder = holder_of(found, table.at[i].host);
        if (holder) want(&state, holder);
      }
    }
  }
}

static lt_status add_variables(const survey *found, const lt_object *object, lt_library *library) {
  FOR_EACH_HELD(lister, found) {
    lt_gcc_table table = lister->elf.bytes ? lt_gcc_original_table(lister) : (lt_gcc_table){0};
    for (size_t i = 0; i < table.count; i++) {
      lt_gcc_variable listed = table.at[i];
      if (listed.size && lt_object_holds(object, listed.host, listed.size, 0))
        LT_TRY(lt_library_add_symbol(
            library,
            (lt_symbol){listed.is_link ? LT_SYMBOL_STORAGE : LT_SYMBOL_VARIABLE, listed.host,
                        listed.size, lt_library_symbol_at(library, listed.host), 0}));
    }
  }
  return LT_OK;
}

// With no table, device code may name any static variable.
static lt_status add_statics(const lt_object *object, lt_library *library) {
  for (size_t i = 0; i < object->segment_count; i++) {
    const ElfW(Phdr) *segment = &object->segments[i];
    if (segment->p_type == PT_LOAD && (segment->p_flags & PF_W))
      LT_TRY(lt_library_add_symbol(library,
                                   (lt_symbol){LT_SYMBOL_STORAGE, object->bias + segment->p_vaddr,
                                               segment->p_memsz, "", 0}));
  }
  return LT_OK;
}

typedef struct {
  const survey *found;
  const lt_gcc_original *original;
} making;

static bool is_bound_elsewhere(uint64_t slot, uint64_t addend, void *argument) {
  const making *twin = argument;
  uintptr_t bound;
  memcpy(&bound, (const void *)(twin->original->object.bias + slot), sizeof bound);
  const lt_gcc_original *holder = holder_of(twin->found, bound - addend);
  return holder && holder != twin->original && holder->needs_twin;
}

// __dso_handle, which dlclose passes to __cxa_finalize, is the word that points at itself.
static void *find_dso_handle(const lt_gcc_original *original) {
  LT_ELF_FOR_EACH(Elf64_Rela, relocation, lt_elf_bytes_of(&original->elf, ".rela.dyn"))
    if (ELF64_R_TYPE(relocation.r_info) == R_X86_64_RELATIVE &&
        relocation.r_offset == (uint64_t)relocation.r_addend)
      return (void *)(original->object.bias + relocation.r_offset);
  return NULL;
}

static void unregister(void *identity) { lt_code_unregister(identity); }

static lt_status make_library(const survey *found, lt_gcc_original *original, lt_library *library) {
  lt_gcc_original own = {.object = original->object};
  LT_TRY(lt_gcc_original_open(&own));
  lt_bytes file = {own.elf.bytes, own.elf.size};
  lt_status damage = lt_twin_make((unsigned char *)file.at, file.size, is_bound_elsewhere,
                                  &(making){found, original});
  lt_status status = lt_library_add_twin(library, file, &original->object);
  if (damage) lt_status_free(status);
  LT_TRY(damage ? damage : status);
  // Another process can have those addresses too.
  if (lt_twin_is_fixed(&own.elf)) lt_settings_require_isolation();
  if (!lt_gcc_original_table(&own).exists) return add_statics(&original->object, library);
  return add_variables(found, &original->object, library);
}

static lt_status register_twin(const survey *found, lt_gcc_original *original) {
  void *identity = (void *)lt_object_identity(&original->object);
  lt_library *library = lt_library_create(identity);
  lt_status status = library ? make_library(found, original, library) : lt_out_of_memory();
  if (status && library) lt_library_destroy(library);
  LT_TRY(status);
  void *owner = *original->object.path ? find_dso_handle(original) : NULL;
  if (!owner || __cxa_atexit(unregister, identity, owner) != 0) lt_object_pin(&original->object);
  return lt_code_register(library);
}

// Threads may race, since a lock could not be held while the loader is called. A library then
// counts several registrations.
static LT_NOINLINE void look_around(void) {
  static _Atomic uint64_t loads_seen;
  if (lt_objects_visit(NULL, NULL) == loads_seen) return;
  survey found = {0};
  uint64_t loads = lt_objects_visit(list_object, &found);
  if (found.is_short_of_memory) lt_stop(NULL, lt_out_of_memory());
  LT_FOR_EACH(lt_gcc_original, original, found.all) hold(original);
  choose(&found);
  FOR_EACH_HELD(original, &found) {
    if (!original->needs_twin || original->has_twin) continue;
    lt_status status = register_twin(&found, original);
    if (status)
      lt_stop(NULL, lt_status_wrap(status, "cannot make a device's copy of '%s'",
                                   lt_gcc_original_name(original)));
  }
  LT_FOR_EACH(lt_gcc_original, original, found.all) {
    lt_gcc_original_close(original);
    free((void *)original->object.path);
  }
  LT_VECTOR_FREE(found.all);
  loads_seen = loads;
}

void lt_gcc_objects_catch_up(const void *code) {
  static LT_THREAD_LOCAL struct {
    lt_range code;
    uint64_t generation;
  } last;
  if (LT_LIKELY((uintptr_t)code - last.code.address < last.code.size &&
                last.generation == lt_registry_generation))
    return;
  look_around();
  lt_object object;
  last.generation = lt_registry_generation;
  last.code = lt_object_containing((uintptr_t)code, &object) && is_registered(&object)
                  ? (lt_range){object.bias, lt_object_end(&object) - object.bias}
                  : (lt_range){0};
}
