#include "runtime/compiled.h"

#include "backend/cpu/cpu.h"
#include "base/module.h"
#include "jit/jit.h"
#include "runtime/registry.h"

static const lt_jit *_Atomic jit;

// What tells apart the images that are made of one bitcode.
typedef struct {
  lt_target_text target;
  bool may_specialize;
} purpose;

typedef struct {
  lt_compiled known; // first, as the library frees this
  const lt_image *bitcode;
  purpose made_for;
  lt_jit_recipe *recipe;
} compiled_image;

static void release_recipe(lt_compiled *known) { jit->release(((compiled_image *)known)->recipe); }

// A wrapper on the back end, such as the checker, wants to see the image's own kernels.
static purpose purpose_of(const lt_device *device) {
  return (purpose){lt_target_name(device->traits.target), device->backend == &lt_cpu_backend};
}

static const lt_image *find(const lt_library *library, const lt_image *bitcode,
                            const lt_device *device) {
  purpose wanted = purpose_of(device);
  for (const lt_compiled *known = library->compiled; known; known = known->next) {
    const compiled_image *one = (const compiled_image *)known;
    if (one->bitcode == bitcode && one->made_for.may_specialize == wanted.may_specialize &&
        strcmp(one->made_for.target.text, wanted.target.text) == 0)
      return &known->image;
  }
  return NULL;
}

static bool copy_needs(const lt_library *library, lt_words *needs) {
  lt_object host;
  if (!lt_object_containing((uintptr_t)library->descriptor, &host)) return true;
  uintptr_t names = lt_object_dynamic(&host, DT_STRTAB);
  const ElfW(Dyn) *entry = (const ElfW(Dyn) *)lt_object_identity(&host);
  for (; entry && entry->d_tag != DT_NULL; entry++)
    if (entry->d_tag == DT_NEEDED && lt_object_holds(&host, names + entry->d_un.d_val, 1, PF_R) &&
        !lt_words_take(needs, strdup((const char *)(names + entry->d_un.d_val))))
      return false;
  return true;
}

// The original belongs to a library that another thread may unload at any time.
static lt_status copy_input(const lt_library *library, lt_bytes bitcode, lt_jit_request *request) {
  unsigned char *copy = malloc(bitcode.size);
  lt_registry_lock();
  lt_status status = !library->registrations ? lt_fail("its library was unloaded")
                     : copy && copy_needs(library, &request->needs) ? LT_OK
                                                                    : lt_out_of_memory();
  if (!status && copy) memcpy(copy, bitcode.at, bitcode.size);
  lt_registry_unlock();
  request->bitcode = (lt_bytes){copy, bitcode.size};
  if (!status) return LT_OK;
  free(copy);
  lt_words_free(&request->needs);
  return status;
}

static lt_status compile(const lt_library *library, const lt_device *device, compiled_image *made,
                         bool *lacks_llvm) {
  const void *table = jit;
  if (!table) LT_TRY(lt_module_load(LIGHTER_JIT_FILE, LT_JIT_SYMBOL, &table));
  jit = table;
  lt_device_info own, host;
  device->backend->describe(lt_devices.slots[device->number].index, &own);
  lt_cpu_backend.describe(0, &host);
  lt_jit_request request = {.target = device->traits.target,
                            .processor = strcmp(own.name, host.name) == 0 ? own.name : NULL,
                            .may_specialize = made->made_for.may_specialize};
  lt_bytes native;
  lt_image *image = &made->known.image;
  LT_TRY(copy_input(library, made->bitcode->bytes, &request));
  LT_TRY(jit->compile(&request, &native, &made->recipe, lacks_llvm));
  lt_status status = lt_image_open(native, native, image);
  if (!status && !lt_image_fit(image, request.target).rank)
    status = lt_fail("%s", lt_image_fit(image, request.target).reason);
  if (!status && (image->format == LT_IMAGE_BITCODE || image->bytes.at != native.at))
    status = lt_fail("it is no object file");
  if (status) {
    free((void *)native.at);
    jit->release(made->recipe);
    return lt_status_wrap(status, "the result cannot be used");
  }
  image->is_compiled = true;
  image->has_container = made->bitcode->has_container;
  return LT_OK;
}

lt_status lt_compiled_make(lt_library *library, const lt_device *device, const lt_image **image,
                           bool *lacks_llvm) {
  lt_registry_lock();
  const lt_image *earlier = find(library, *image, device);
  lt_registry_unlock();
  if (earlier) {
    *image = earlier;
    return LT_OK;
  }
  compiled_image *made = calloc(1, sizeof *made);
  if (!made) return lt_out_of_memory();
  *made = (compiled_image){
      .known.release = release_recipe, .bitcode = *image, .made_for = purpose_of(device)};
  lt_status status = compile(library, device, made, lacks_llvm);
  lt_registry_lock();
  if (status) {
    free(made);
    status = lt_status_wrap(status, "the bitcode of %s cannot be compiled for %s",
                            lt_library_name(library).text, purpose_of(device).target.text);
  } else {
    made->known.next = library->compiled;
    library->compiled = &made->known;
    *image = &made->known.image;
  }
  lt_registry_unlock();
  return status;
}

// A failure comes again when that library's own turn does.
void lt_compiled_make_others(const lt_load *load) {
  lt_registry_lock();
  for (lt_library *library = lt_registry_after(0); library;) {
    uint64_t serial = library->serial;
    const lt_image *image =
        lt_choice_next(lt_library_images(library), load->device->traits.target, NULL);
    if (library != load->library && image && image->format == LT_IMAGE_BITCODE &&
        !lt_load_on(library, load->device)) {
      bool lacks_llvm;
      library->users++;
      lt_registry_unlock();
      lt_status_free(lt_compiled_make(library, load->device, &image, &lacks_llvm));
      lt_registry_lock();
      lt_registry_release(library);
    }
    library = lt_registry_after(serial);
  }
  lt_registry_unlock();
}

const lt_image *lt_compiled_choice(const lt_library *library, const lt_device *device) {
  const lt_image *image = NULL;
  while ((image = lt_choice_next(lt_library_images(library), device->traits.target, image)) &&
         image->format == LT_IMAGE_BITCODE) {
    const lt_image *compiled = find(library, image, device);
    if (compiled) return compiled;
  }
  return image;
}

// A variant would not be tied to the other images as this one is.
void lt_compiled_specialize(lt_load *load) {
  const compiled_image *source = (const compiled_image *)load->source;
  if (!source->made_for.may_specialize || load->imports.count || load->why_mirrors) return;
  load->specializer = jit->open(source->recipe, load->device->handle, load->image);
  for (size_t i = 0; load->specializer && i < load->library->symbols.count; i++) {
    const lt_symbol *symbol = &load->library->symbols.at[i];
    if (symbol->kind == LT_SYMBOL_KERNEL && load->symbols[i].kernel)
      jit->watch(load->specializer, symbol->name, load->symbols[i].kernel);
  }
}

void lt_compiled_stop_specializing(lt_load *load) {
  if (load->specializer) jit->close(load->specializer);
  load->specializer = NULL;
}
