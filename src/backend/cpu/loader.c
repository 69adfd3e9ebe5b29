#include "backend/cpu/loader.h"

#include "backend/cpu/counterparts.h"
#include "backend/cpu/memory_file.h"
#include "base/object.h"
#include "image/entries.h"
#include "image/twin.h"

#include <dlfcn.h>
#include <string.h>
#include <unistd.h>

typedef struct {
  void **routines;
  size_t count;
} routine_list;

typedef struct {
  lt_cpu_device *device;
  const lt_cpu_runtime *runtime;
  bool is_twin;
  lt_memory_file file;
  lt_object object;
  unsigned needs;
  routine_list constructors, destructors;
  const lt_image_extras *extras;
  lt_bytes entries, unvisited_entries; // see find_listed
  lt_convention convention;
  lt_cpu_kernel *kernels;
  lt_cpu_code code;
} cpu_image;

typedef struct {
  lt_shared_object shared;
  Elf64_Shdr entries; // zeroed unless symbols must be found through them
} image_facts;

void (*lt_cpu_after_load)(const lt_object *image);

// Left to dlopen, constructors would run before the imports are redirected, under the loader's
// lock, and once for every thread that raced to load the image.
static void hide_routine_list(const lt_shared_object *shared, int size_tag, unsigned char *bytes) {
  size_t offset = shared->tags[size_tag].file_offset;
  if (offset) memset(bytes + offset, 0, sizeof(uint64_t));
}

static routine_list find_routine_list(const cpu_image *image, const lt_shared_object *shared,
                                      int array_tag, int size_tag) {
  return (routine_list){(void **)(image->object.bias + shared->tags[array_tag].value),
                        shared->tags[size_tag].value / sizeof(void *)};
}

static bool is_sound_list(const cpu_image *image, routine_list list) {
  for (size_t i = 0; i < list.count; i++)
    if (!lt_object_holds(&image->object, (uintptr_t)list.routines[i], 1, PF_X)) return false;
  return true;
}

static lt_status adopt(cpu_image *image, const lt_shared_object *shared) {
  struct link_map *link;
  if (dlinfo(image->file.handle, RTLD_DI_LINKMAP, (void *)&link) != 0 ||
      !lt_object_containing((uintptr_t)link->l_ld, &image->object))
    return lt_fail("the dynamic loader does not list it");
  if (image->is_twin && lt_twin_is_fixed(&shared->elf) && image->object.bias)
    return lt_fail(
        "it is a program with fixed addresses, which are taken; build it with -fPIE -pie");
  image->constructors = find_routine_list(image, shared, DT_INIT_ARRAY, DT_INIT_ARRAYSZ);
  image->destructors = find_routine_list(image, shared, DT_FINI_ARRAY, DT_FINI_ARRAYSZ);
  if (!is_sound_list(image, image->constructors) || !is_sound_list(image, image->destructors))
    return lt_fail("its list of constructors and destructors is damaged");
  LT_TRY(lt_object_unprotect(&image->object));
  image->needs = image->runtime->bind(shared, &image->object);
  lt_object_protect(&image->object);
  if (lt_cpu_after_load) lt_cpu_after_load(&image->object);
  return LT_OK;
}

lt_status lt_cpu_check_image(const lt_image *image, void **facts) {
  image_facts *found = calloc(1, sizeof *found);
  if (!found) return lt_out_of_memory();
  if (image->tables) found->shared = *image->tables;
  lt_status status = image->tables ? LT_OK : lt_shared_object_open(&image->elf, &found->shared);
  if (status) {
    free(found);
    return status;
  }
  found->shared.elf = (lt_elf){0};
  if (!image->clang_versions || (image->clang_versions & LT_CLANG(14, 14)))
    lt_elf_find_section(&image->elf, "omp_offloading_entries", &found->entries);
  *facts = found;
  return LT_OK;
}

lt_status lt_cpu_load_image(lt_backend_device *device, const lt_image *copy, const void *facts,
                            lt_backend_image **loaded) {
  const image_facts *known = facts;
  unsigned char *bytes = (unsigned char *)copy->bytes.at;
  lt_shared_object shared = known->shared;
  shared.elf = copy->elf;
  hide_routine_list(&shared, DT_INIT_ARRAYSZ, bytes);
  hide_routine_list(&shared, DT_FINI_ARRAYSZ, bytes);
  if (copy->is_twin) lt_twin_weaken_imports(&shared, bytes);
  else lt_shared_object_prefer_own(&shared, bytes);
  cpu_image *image = calloc(1, sizeof *image);
  if (!image) return lt_out_of_memory();
  image->device = (lt_cpu_device *)device;
  image->is_twin = copy->is_twin;
  image->runtime = copy->is_twin ? lt_libgomp_host.kernels : lt_libomp_host.kernels;
  image->convention = lt_convention_of(copy);
  lt_status status = lt_memory_file_load(bytes, copy->bytes.size, &image->file);
  if (!status) status = adopt(image, &shared);
  uintptr_t entries = image->object.bias + known->entries.sh_addr;
  if (!status && lt_object_holds(&image->object, entries, known->entries.sh_size, PF_R))
    image->entries = (lt_bytes){(const unsigned char *)entries, known->entries.sh_size};
  if (status) lt_cpu_unload_image((lt_backend_image *)image);
  else *loaded = (lt_backend_image *)image;
  return status;
}

static void *take_named(lt_bytes *table, const lt_object *object, const char *name) {
  size_t size = strlen(name) + 1;
  for (lt_offload_entry entry; lt_entries_take(table, &entry);)
    if (lt_object_holds(object, entry.name, size, PF_R) &&
        memcmp((const void *)entry.name, name, size) == 0)
      return (void *)entry.host;
  return NULL;
}

// Images from clang 14 export neither their constructors nor their static variables, of which two
// may even have one name, but their own table of entries lists them. This goes on from the last one
// that it found, as the host's table has the same order.
static void *find_listed(cpu_image *image, const char *name) {
  // Cells are never listed.
  if (!image->entries.size || lt_entry_names_cell(name)) return NULL;
  lt_bytes rest = image->unvisited_entries;
  void *found = take_named(&rest, &image->object, name);
  if (!found) {
    rest = image->entries;
    found = take_named(&rest, &image->object, name);
  }
  if (found) image->unvisited_entries = rest;
  return found;
}

// dlsym also searches the image's libraries, where a host variable may have the same name.
static void *find_own(cpu_image *image, const char *name, size_t size, unsigned access) {
  void *symbol = image->is_twin ? (void *)(image->object.bias + lt_twin_place_in(name))
                                : find_listed(image, name);
  // The entry for a variable that lives in another image has been led there.
  if (lt_object_holds(&image->object, (uintptr_t)symbol, size, access)) return symbol;
  if (image->is_twin) return NULL;
  symbol = dlsym(image->file.handle, name);
  if (!symbol) dlerror();
  return lt_object_holds(&image->object, (uintptr_t)symbol, size, access) ? symbol : NULL;
}

lt_status lt_cpu_find_global(lt_backend_image *loaded, const char *name, size_t size,
                             uintptr_t *address) {
  void *symbol = find_own((cpu_image *)loaded, name, size, 0);
  if (symbol) *address = (uintptr_t)symbol;
  return LT_OK;
}

lt_status lt_cpu_find_kernel(lt_backend_image *loaded, const char *name, void **kernel) {
  cpu_image *image = (cpu_image *)loaded;
  void *entry = find_own(image, name, 1, PF_X);
  if (!entry) return LT_OK;
  lt_cpu_kernel *found = malloc(sizeof *found);
  if (!found) return lt_out_of_memory();
  unsigned needs = image->runtime->needs_of(loaded, image->needs, name, lt_cpu_find_global);
  *found = (lt_cpu_kernel){entry,
                           image->device,
                           needs,
                           .convention = image->convention,
                           .next = image->kernels,
                           .runtime = image->runtime};
  *kernel = image->kernels = found;
  return LT_OK;
}

lt_status lt_cpu_start_image(lt_backend_image *loaded, const lt_image_extras *extras) {
  cpu_image *image = (cpu_image *)loaded;
  LT_TRY(lt_cpu_counterparts_add(image->device, extras));
  image->extras = extras;
  image->code = (lt_cpu_code){.object = &image->object, .device = image->device};
  lt_cpu_code_add(&image->code);
  unsigned needs = image->runtime->needs_of(loaded, image->needs, NULL, lt_cpu_find_global);
  if (extras->counterparts.count) image->device->needs_of_counterparts |= needs;
  if (image->needs & LT_CPU_FORKS) image->device->has_forking_image = true;
  // What the loader passes: argc, argv and the environment. A device has no command line.
  char *no_arguments[] = {NULL};
  uintptr_t arguments[] = {0, (uintptr_t)no_arguments, (uintptr_t)environ};
  for (size_t i = 0; i < image->constructors.count; i++) {
    lt_cpu_kernel kernel = {
        .entry = image->constructors.routines[i], .device = image->device, .needs = needs};
    image->runtime->construct(&kernel, arguments, LT_COUNT_OF(arguments));
  }
  LT_FOR_EACH(void *, kernel, extras->constructors) image->runtime->construct(*kernel, NULL, 0);
  return LT_OK;
}

void lt_cpu_stop_image(lt_backend_image *loaded) {
  const cpu_image *image = (cpu_image *)loaded;
  for (size_t i = image->extras->destructors.count; i-- > 0;)
    image->runtime->destruct(image->device,
                             ((lt_cpu_kernel *)image->extras->destructors.at[i])->entry);
  for (size_t i = image->destructors.count; i-- > 0;)
    image->runtime->destruct(image->device, image->destructors.routines[i]);
  lt_cpu_counterparts_remove(image->device, image->extras);
}

void lt_cpu_unload_image(lt_backend_image *loaded) {
  cpu_image *image = (cpu_image *)loaded;
  if (image->code.device) lt_cpu_code_remove(&image->code);
  if (image->file.handle) lt_memory_file_unload(&image->file);
  for (lt_cpu_kernel *kernel = image->kernels, *next; kernel; kernel = next) {
    next = kernel->next;
    free(kernel);
  }
  free(image);
}

const lt_object *lt_cpu_image_object(const lt_backend_image *loaded) {
  return &((const cpu_image *)loaded)->object;
}
