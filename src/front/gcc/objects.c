#include "front/gcc/objects.h"

#include "base/settings.h"
#include "front/gcc/caveats.h"
#include "front/gcc/original.h"
#include "front/gcc/reach.h"
#include "image/gcc_images.h"
#include "image/requirements.h"
#include "image/twin.h"
#include "runtime/dispatch.h"
#include "runtime/driver.h"

#include <dlfcn.h>

typedef struct {
  lt_gcc_originals all;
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

// A library that device code does not reach may still define a variable that a twin shares.
static void follow_import(lt_object_import import, void *argument) {
  closure *state = argument;
  lt_gcc_original *user = state->user;
  const lt_gcc_original *provider =
      lt_gcc_originals_find(&state->found->all, (uintptr_t)*import.slot);
  if (provider && provider->needs_twin && provider->elf.bytes && !user->needs_twin &&
      *user->object.path && have_one_compiler(provider, user) &&
      !lt_object_is_constant(&provider->object, (uintptr_t)*import.slot))
    want(state, user);
}

// Nothing marks a library of `declare target` functions. One from another compiler is like the C
// library, which the device shares with the host.
static bool may_be_device_code(const lt_gcc_original *from, const lt_gcc_original *to) {
  return to->needs_twin || have_one_compiler(from, to);
}

static void choose(const survey *found) {
  FOR_EACH_HELD(original, found) {
    original->has_twin = is_registered(&original->object);
    original->needs_twin = original->has_twin || has_device_code(original);
    if (original->needs_twin) lt_status_free(lt_gcc_original_open(original));
  }
  lt_status status = lt_gcc_reach_follow(&found->all, may_be_device_code);
  if (status) lt_stop(NULL, lt_status_wrap(status, "cannot read the program's device code"));
  FOR_EACH_HELD(original, found) original->needs_twin |= original->reach.is_reached;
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
        lt_gcc_original *holder = lt_gcc_originals_find(&found->all, table.at[i].host);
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

// For a library that is not registered yet, or under the registry's lock.
static void note_namings(const lt_gcc_reach *reach, lt_library *library) {
  if (!library->twin.uses || !reach->namings) return;
  if (reach->is_lost || reach->names_unknown || reach->calls_pointers)
    library->twin.may_name_any = true;
  for (size_t i = 0; i < LT_MIN(library->twin.statics.count, reach->outline.variables.count); i++)
    if (reach->namings[i] > library->twin.uses[i].naming)
      library->twin.uses[i].naming = reach->namings[i];
}

static lt_status add_statics(const lt_gcc_original *original, const lt_elf *twin,
                             lt_library *library) {
  const lt_object *object = &original->object;
  lt_outline outline = {0};
  lt_status status = lt_outline_read(twin, &outline);
  library->twin.statics = outline.variables;
  LT_VECTOR_FREE(outline.functions);
  LT_TRY(status);
  library->twin.uses = calloc(outline.variables.count + 1, sizeof *library->twin.uses);
  if (!library->twin.uses) return lt_out_of_memory();
  note_namings(&original->reach, library);
  uint64_t constants_end = 0;
  LT_ELF_FOR_EACH(Elf64_Phdr, segment, lt_elf_segments(twin))
    if (segment.p_type == PT_GNU_RELRO) constants_end = segment.p_vaddr + segment.p_memsz;
  LT_ELF_FOR_EACH(Elf64_Phdr, segment, lt_elf_segments(twin)) {
    uint64_t begin = LT_MAX(segment.p_vaddr, constants_end),
             end = segment.p_vaddr + segment.p_memsz;
    if (segment.p_type == PT_LOAD && (segment.p_flags & PF_W) && begin < end)
      LT_TRY(lt_library_add_symbol(
          library, (lt_symbol){LT_SYMBOL_STORAGE, object->bias + begin, end - begin, "", 0}));
  }
  return LT_OK;
}

static void update_twin(const lt_gcc_original *original) {
  lt_registry_lock();
  lt_library *library = lt_registry_find((void *)lt_object_identity(&original->object));
  if (library) note_namings(&original->reach, library);
  lt_registry_unlock();
}

typedef struct {
  const survey *found;
  const lt_gcc_original *original;
} making;

static bool is_bound_elsewhere(uint64_t slot, uint64_t addend, void *argument) {
  const making *twin = argument;
  uintptr_t bound;
  memcpy(&bound, (const void *)(twin->original->object.bias + slot), sizeof bound);
  const lt_gcc_original *holder = lt_gcc_originals_find(&twin->found->all, bound - addend);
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

static void expect_pointers(const lt_object *object, lt_library *library) {
  for (size_t i = 0; i < object->segment_count; i++) {
    const ElfW(Phdr) *segment = &object->segments[i];
    lt_range host = {object->bias + segment->p_vaddr, segment->p_memsz};
    if (segment->p_type == PT_LOAD && (segment->p_flags & PF_X)) library->twin.code = host;
    if (segment->p_type == PT_GNU_RELRO && lt_object_holds(object, host.address, host.size, PF_R))
      library->twin.tables = host;
  }
}

static lt_status note_requirements(const lt_gcc_original *original, lt_library *library) {
  lt_gcc_images images;
  LT_TRY(lt_gcc_images_find(&original->elf, &images));
  for (size_t i = 0; i < images.count; i++)
    if (images.at[i].requires_shared_memory)
      lt_units_add(&library->requirements, LT_REQUIRES_SHARED_MEMORY);
  return LT_OK;
}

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
  else if (original->reach.calls_pointers) expect_pointers(&original->object, library);
  if (original->elf.bytes) LT_TRY(note_requirements(original, library));
  if (!lt_gcc_original_table(&own).exists) return add_statics(original, &own.elf, library);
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
    if (original->has_twin) update_twin(original);
    if (!original->needs_twin || original->has_twin) continue;
    lt_status status = register_twin(&found, original);
    if (status)
      lt_stop(NULL, lt_status_wrap(status, "cannot make a device's copy of '%s'",
                                   lt_gcc_original_name(original)));
    lt_gcc_caveats_tell(original);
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
