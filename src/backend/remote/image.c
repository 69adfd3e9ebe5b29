// The image operations of the remote back end.
#include "backend/remote/call.h"
#include "backend/remote/libraries.h"
#include "backend/remote/surroundings.h"

static void open_library(const char *path, void *call) {
  lt_call_add(call, LT_COMMAND(OPEN_LIBRARY, lt_remote_library_is_programs(path), 0), path,
              strlen(path) + 1);
}

lt_status lt_remote_load_image(lt_backend_device *device, const lt_image *copy, const void *facts,
                               lt_backend_image **loaded) {
  (void)facts;
  if (!lt_machine_is_gpu(((lt_remote_device *)device)->machine))
    LT_TRY(lt_remote_libraries_check(&copy->elf));
  lt_remote_image *image = calloc(1, sizeof *image);
  if (!image) return lt_out_of_memory();
  image->device = (lt_remote_device *)device;
  lt_call call;
  lt_call_begin(&call, image->device);
  lt_surroundings_note_image(image->device, copy);
  if (!lt_machine_is_gpu(image->device->machine)) {
    lt_remote_libraries_drop_unused(&copy->elf);
    lt_remote_libraries_of(&copy->elf, open_library, &call);
  }
  unsigned traits = (copy->has_container ? LT_WIRE_IMAGE_HAS_CONTAINER : 0U) |
                    (copy->is_twin ? LT_WIRE_IMAGE_IS_TWIN : 0U);
  lt_call_ask(&call, LT_COMMAND(LOAD, traits, copy->clang_versions), copy->bytes,
              (lt_range){(uintptr_t)&image->loaded, sizeof image->loaded});
  lt_status status = lt_call_end(&call);
  if (status) free(image);
  else *loaded = (lt_backend_image *)image;
  return status;
}

static lt_status find(const lt_remote_image *image, lt_command command, const char *name,
                      lt_range result) {
  lt_call call;
  lt_call_begin(&call, image->device);
  lt_call_ask(&call, command, (lt_bytes){(const unsigned char *)name, strlen(name) + 1}, result);
  return lt_call_end(&call);
}

lt_status lt_remote_find_global(lt_backend_image *loaded, const char *name, size_t size,
                                uintptr_t *address) {
  const lt_remote_image *image = (lt_remote_image *)loaded;
  uint64_t found = 0;
  LT_TRY(find(image, LT_COMMAND(FIND_GLOBAL, image->loaded.image, size), name,
              (lt_range){(uintptr_t)&found, sizeof found}));
  if (found) *address = found;
  return LT_OK;
}

lt_status lt_remote_find_kernel(lt_backend_image *loaded, const char *name, void **kernel) {
  lt_remote_image *image = (lt_remote_image *)loaded;
  lt_wire_kernel sent = {0};
  LT_TRY(find(image, LT_COMMAND(FIND_KERNEL, image->loaded.image, 0), name,
              (lt_range){(uintptr_t)&sent, sizeof sent}));
  if (!sent.kernel) return LT_OK;
  size_t size = strlen(name) + 1;
  lt_remote_kernel *found = malloc(sizeof *found + size);
  if (!found) return lt_out_of_memory();
  *found = (lt_remote_kernel){.found = sent, .next = image->kernels};
  memcpy(found->name, name, size);
  *kernel = image->kernels = found;
  return LT_OK;
}

uintptr_t lt_remote_image_bias(const lt_backend_image *image) {
  return ((const lt_remote_image *)image)->loaded.bias;
}

static void add_routine(lt_call *call, uint64_t image, lt_wire_list list,
                        const lt_remote_kernel *routine) {
  lt_call_add(call, LT_COMMAND(ADD_EXTRAS, image, list), &routine->found.kernel,
              sizeof routine->found.kernel);
}

lt_status lt_remote_start_image(lt_backend_image *loaded, const lt_image_extras *extras) {
  const lt_remote_image *image = (lt_remote_image *)loaded;
  uint64_t number = image->loaded.image;
  lt_call call;
  lt_call_begin(&call, image->device);
  LT_FOR_EACH(void *, routine, extras->constructors)
    add_routine(&call, number, LT_WIRE_CONSTRUCTORS, *routine);
  LT_FOR_EACH(void *, routine, extras->destructors)
    add_routine(&call, number, LT_WIRE_DESTRUCTORS, *routine);
  LT_FOR_EACH(const lt_counterpart, pair, extras->counterparts)
    lt_call_add(&call, LT_COMMAND(ADD_EXTRAS, number, LT_WIRE_COUNTERPARTS), pair, sizeof *pair);
  lt_surroundings_send(&call, true);
  lt_remote_flush_output();
  lt_call_reserve(&call, LT_COMMAND(START, number, (uint64_t)*image->device->place.device_count));
  return lt_call_end(&call);
}

// If the worker is lost, the image is gone with it.
void lt_remote_stop_image(lt_backend_image *loaded) {
  const lt_remote_image *image = (lt_remote_image *)loaded;
  lt_remote_flush_output();
  lt_status_free(lt_call_once(image->device, LT_COMMAND(STOP, image->loaded.image, 0)));
}

void lt_remote_unload_image(lt_backend_image *loaded) {
  lt_remote_image *image = (lt_remote_image *)loaded;
  lt_status_free(lt_call_once(image->device, LT_COMMAND(UNLOAD, image->loaded.image, 0)));
  for (lt_remote_kernel *kernel = image->kernels, *next; kernel; kernel = next) {
    next = kernel->next;
    free(kernel);
  }
  free(image);
}
