#include "images.h"

#include "backend/cpu/device.h"
#include "backend/cpu/loader.h"
#include "host/host.h"
#include "host_code.h"
#include "libraries.h"
#include "mirror.h"

#include <stdio.h>

typedef struct served_kernel {
  void *kernel;
  char *place; // its source line, once the host has told it
  struct served_kernel *next;
} served_kernel;

typedef struct {
  lt_backend_image *image;
  lt_image_extras extras;
  served_kernel *kernels;
  LT_VECTOR(lt_range) ranges;
  bool is_started, is_mirrored;
} served_image;

static lt_mutex noting; // over places, and this
static const served_kernel *last_launched;

static bool is_cpu(const lt_served_device *device) { return device->backend->has_host_memory; }

static void *look_up(lt_served_device *device, const lt_btree *known, uint64_t number) {
  lt_mutex_lock(&device->lock);
  void *found = lt_btree_find(known, number).value;
  lt_mutex_unlock(&device->lock);
  return found;
}

static lt_status enlist(lt_served_device *device, lt_btree *known, void *thing) {
  lt_mutex_lock(&device->lock);
  bool is_added = lt_btree_put(known, (uintptr_t)thing, thing);
  lt_mutex_unlock(&device->lock);
  return is_added ? LT_OK : lt_out_of_memory();
}

static void strike_off(lt_served_device *device, lt_btree *known, const void *thing) {
  lt_mutex_lock(&device->lock);
  if (lt_btree_find(known, (uintptr_t)thing).key) lt_btree_remove(known, (uintptr_t)thing);
  lt_mutex_unlock(&device->lock);
}

void *lt_images_kernel_to_launch(lt_server *server, uint64_t number) {
  const served_kernel *served = look_up(server->device, &server->device->kernels, number);
  if (!served) return NULL;
  if (server->last_kernel) {
    lt_mutex_lock(&noting);
    if (served != last_launched && served->place) {
      snprintf(server->last_kernel->text, sizeof server->last_kernel->text, "%s", served->place);
      last_launched = served;
    }
    lt_mutex_unlock(&noting);
  }
  return served->kernel;
}

static lt_status add_range(lt_served_device *device, served_image *served, lt_range range) {
  if (!LT_VECTOR_RESERVE(served->ranges, 1) || !lt_served_add_range(device, range))
    return lt_out_of_memory();
  LT_VECTOR_NEXT(served->ranges) = range;
  return LT_OK;
}

static void unload(lt_served_device *device, served_image *served) {
  strike_off(device, &device->images, served);
  LT_FOR_EACH(const lt_range, range, served->ranges) lt_served_remove_range(device, *range);
  for (served_kernel *kernel = served->kernels, *next; kernel; kernel = next) {
    next = kernel->next;
    strike_off(device, &device->kernels, kernel);
    free(kernel->place);
    free(kernel);
  }
  if (served->is_mirrored) lt_mirror_remove(lt_cpu_image_object(served->image));
  if (served->image) device->backend->unload_image(served->image);
  LT_VECTOR_FREE(served->ranges);
  LT_VECTOR_FREE(served->extras.constructors);
  LT_VECTOR_FREE(served->extras.destructors);
  LT_VECTOR_FREE(served->extras.counterparts);
  free(served);
}

// The bytes are the worker's to change, whether they were staged or are still in the request.
static lt_status load_copy(lt_served_device *device, const lt_command *command, lt_bytes copy,
                           served_image *served) {
  lt_image image;
  void *facts = NULL;
  LT_TRY(lt_image_open(copy, copy, &image));
  if (image.target.machine != device->backend->machine) return lt_damaged_request();
  image.has_container = command->subject & LT_WIRE_IMAGE_HAS_CONTAINER;
  image.is_twin = command->subject & LT_WIRE_IMAGE_IS_TWIN;
  image.clang_versions = command->amount;
  LT_TRY(device->backend->check_image(&image, &facts));
  lt_status status = device->backend->load_image(device->handle, &image, facts, &served->image);
  free(facts);
  return status;
}

// A kernel can hand the host the address of any variable of a CPU image, listed or not.
static lt_status add_segments(lt_served_device *device, served_image *served,
                              lt_wire_image *loaded) {
  const lt_object *object = lt_cpu_image_object(served->image);
  *loaded = (lt_wire_image){loaded->image, object->bias, object->bias, lt_object_end(object)};
  for (size_t i = 0; i < object->segment_count; i++) {
    const ElfW(Phdr) *segment = &object->segments[i];
    if (segment->p_type == PT_LOAD)
      LT_TRY(
          add_range(device, served, (lt_range){object->bias + segment->p_vaddr, segment->p_memsz}));
  }
  return LT_OK;
}

static lt_status load(lt_server *server, const lt_command *command, lt_bytes bytes) {
  lt_served_device *device = server->device;
  served_image *served = calloc(1, sizeof *served);
  if (!served) return lt_out_of_memory();
  lt_wire_image loaded = {.image = (uintptr_t)served};
  lt_status status = load_copy(device, command, bytes, served);
  if (!status && is_cpu(device)) status = lt_libraries_rebind(lt_cpu_image_object(served->image));
  if (!status && is_cpu(device)) status = add_segments(device, served, &loaded);
  if (!status) status = lt_server_add_result(server, &loaded, sizeof loaded);
  if (!status) status = enlist(device, &device->images, served);
  if (status) unload(device, served);
  return status;
}

static lt_status find_global(lt_server *server, served_image *served, const char *name,
                             size_t size) {
  lt_served_device *device = server->device;
  uintptr_t address = 0;
  LT_TRY(device->backend->find_global(served->image, name, size, &address));
  if (address && !is_cpu(device)) LT_TRY(add_range(device, served, (lt_range){address, size}));
  return lt_server_add_result(server, &address, sizeof address);
}

static lt_status find_kernel(lt_server *server, served_image *served, const char *name) {
  lt_served_device *device = server->device;
  lt_wire_kernel found = {0};
  void *kernel = NULL;
  LT_TRY(device->backend->find_kernel(served->image, name, &kernel));
  if (kernel) {
    served_kernel *added = malloc(sizeof *added);
    if (!added) return lt_out_of_memory();
    *added = (served_kernel){kernel, NULL, served->kernels};
    served->kernels = added;
    LT_TRY(enlist(device, &device->kernels, added));
    found.kernel = (uintptr_t)added;
    if (is_cpu(device)) found.entry = (uintptr_t)((lt_cpu_kernel *)kernel)->entry;
  }
  return lt_server_add_result(server, &found, sizeof found);
}

static lt_status note_place(lt_served_device *device, uint64_t number, const char *place) {
  served_kernel *served = look_up(device, &device->kernels, number);
  if (!served || !place) return lt_damaged_request();
  lt_mutex_lock(&noting);
  if (!served->place) served->place = strdup(place);
  last_launched = NULL; // it may have had this address
  lt_mutex_unlock(&noting);
  return LT_OK;
}

static lt_status add_counterpart(lt_served_device *device, lt_image_extras *extras,
                                 lt_bytes bytes) {
  lt_counterpart pair;
  if (!lt_bytes_read(bytes, 0, &pair, sizeof pair) || !pair.host || !pair.size ||
      !lt_fits(pair.host, pair.size, PTRDIFF_MAX))
    return lt_damaged_request();
  // A table of virtual functions gets copied from.
  if (is_cpu(device) && pair.size > 1)
    LT_TRY(lt_served_check(device, (lt_range){pair.device, pair.size}, 1, 0));
  if (!LT_VECTOR_RESERVE(extras->counterparts, 1)) return lt_out_of_memory();
  LT_VECTOR_NEXT(extras->counterparts) = pair;
  return LT_OK;
}

static lt_status add_extra(lt_served_device *device, served_image *served, uint64_t list,
                           lt_bytes bytes) {
  lt_image_extras *extras = &served->extras;
  uint64_t number = 0;
  if (served->is_started || list > LT_WIRE_COUNTERPARTS) return lt_damaged_request();
  if (list == LT_WIRE_COUNTERPARTS) return add_counterpart(device, extras, bytes);
  const served_kernel *routine = lt_bytes_read(bytes, 0, &number, sizeof number)
                                     ? look_up(device, &device->kernels, number)
                                     : NULL;
  if (!routine) return lt_damaged_request();
  if (!LT_VECTOR_RESERVE(extras->constructors, 1) || !LT_VECTOR_RESERVE(extras->destructors, 1))
    return lt_out_of_memory();
  if (list == LT_WIRE_CONSTRUCTORS) LT_VECTOR_NEXT(extras->constructors) = routine->kernel;
  else LT_VECTOR_NEXT(extras->destructors) = routine->kernel;
  return LT_OK;
}

void lt_images_prepare_for_code(lt_server *server, uint64_t device_count) {
  // Every thread reads this line, so a steady state must not write to it.
  if (lt_served_device_count != (int)device_count) lt_served_device_count = (int)device_count;
  if (!server->spins_briefly) server->spins_briefly = lt_host.shorten_spinning(true);
}

static lt_status start(lt_server *server, served_image *served, uint64_t device_count) {
  if (served->is_started) return lt_damaged_request();
  lt_images_prepare_for_code(server, device_count);
  LT_TRY(server->device->backend->start_image(served->image, &served->extras));
  served->is_started = true;
  return LT_OK;
}

static lt_status add_mirror(const lt_served_device *device, served_image *served) {
  if (device->checks_ranges || served->is_started || served->is_mirrored)
    return lt_damaged_request();
  lt_mirror_add(lt_cpu_image_object(served->image));
  served->is_mirrored = true;
  return LT_OK;
}

static lt_status stop(const lt_served_device *device, served_image *served) {
  if (!served->is_started) return lt_damaged_request();
  device->backend->stop_image(served->image);
  served->is_started = false;
  lt_host_code_forget();
  return LT_OK;
}

lt_status lt_images_carry_out(lt_server *server, const lt_command *command, lt_bytes bytes) {
  lt_served_device *device = server->device;
  const char *text = bytes.size && !bytes.at[bytes.size - 1] ? (const char *)bytes.at : NULL;
  if (command->kind == LT_COMMAND_OPEN_LIBRARY)
    return text ? lt_libraries_open(text, command->subject) : lt_damaged_request();
  if (command->kind == LT_COMMAND_LOAD) return load(server, command, bytes);
  if (command->kind == LT_COMMAND_PLACE) return note_place(device, command->subject, text);
  served_image *served = look_up(device, &device->images, command->subject);
  if (!served) return lt_damaged_request();
  switch (command->kind) {
  case LT_COMMAND_FIND_GLOBAL:
    return text ? find_global(server, served, text, command->amount) : lt_damaged_request();
  case LT_COMMAND_FIND_KERNEL:
    return text ? find_kernel(server, served, text) : lt_damaged_request();
  case LT_COMMAND_ADD_EXTRAS: return add_extra(device, served, command->amount, bytes);
  case LT_COMMAND_MIRROR: return add_mirror(device, served);
  case LT_COMMAND_START: return start(server, served, command->amount);
  case LT_COMMAND_STOP: return stop(device, served);
  case LT_COMMAND_UNLOAD:
    if (served->is_started) LT_TRY(stop(device, served));
    unload(device, served);
    return LT_OK;
  default: return lt_damaged_request();
  }
}
