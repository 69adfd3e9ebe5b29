#include "backend/gpu/image.h"

#include "backend/gpu/environment.h"
#include "backend/gpu/memory.h"
#include "backend/gpu/routines.h"
#include "image/amd_kernels.h"

lt_status lt_gpu_check_image(const lt_image *image, void **facts) {
  *facts = lt_gpu_list_routines(image);
  return *facts ? LT_OK : lt_out_of_memory();
}

static lt_status read_warp_size(const lt_image *image, uint32_t *warp_size) {
  lt_amd_kernels kernels = {0};
  lt_status status =
      image->target.machine == EM_AMDGPU ? lt_amd_kernels_read(&image->elf, &kernels) : LT_OK;
  if (!status && kernels.count) *warp_size = kernels.at->wave_size;
  LT_VECTOR_FREE(kernels);
  return status;
}

lt_status lt_gpu_load_image(lt_backend_device *handle, const lt_image *copy, const void *facts,
                            lt_backend_image **loaded) {
  lt_gpu_device *device = (lt_gpu_device *)handle;
  LT_TRY(lt_gpu_enter(device));
  lt_gpu_image *image = calloc(1, sizeof *image);
  if (!image) return lt_out_of_memory();
  *image = (lt_gpu_image){.device = device,
                          .machine = copy->target.machine,
                          .convention = lt_convention_of(copy),
                          .warp_size = device->limits.warp_size,
                          .routine_names = strdup(facts)};
  lt_status status = image->routine_names
                         ? device->driver->load(device->context, copy, &image->module)
                         : lt_out_of_memory();
  if (!status) status = read_warp_size(copy, &image->warp_size);
  if (status) lt_gpu_unload_image((lt_backend_image *)image);
  else *loaded = (lt_backend_image *)image;
  return status;
}

lt_status lt_gpu_find_global(lt_backend_image *loaded, const char *name, size_t size,
                             uintptr_t *address) {
  lt_gpu_image *image = (lt_gpu_image *)loaded;
  lt_gpu_device *device = image->device;
  lt_range global;
  LT_TRY(lt_gpu_enter(device));
  LT_TRY(device->driver->find_global(image->module, name, &global));
  if (!global.address || global.size < size) return LT_OK;
  if (!LT_VECTOR_RESERVE(image->globals, 1)) return lt_out_of_memory();
  lt_gpu_region region = {global.address, global.address + global.size, global.address, 0};
  if (!lt_gpu_regions_add(&device->memory, region)) return lt_out_of_memory();
  *address = LT_VECTOR_NEXT(image->globals) = global.address;
  return LT_OK;
}

lt_status lt_gpu_find_kernel(lt_backend_image *loaded, const char *name, void **kernel) {
  lt_gpu_kernel *created = lt_gpu_kernel_create((lt_gpu_image *)loaded, name);
  if (created) *kernel = created;
  return created ? LT_OK : lt_out_of_memory();
}

lt_status lt_gpu_start_image(lt_backend_image *loaded, const lt_image_extras *extras) {
  lt_gpu_image *image = (lt_gpu_image *)loaded;
  image->extras = extras;
  LT_TRY(lt_gpu_enter(image->device));
  LT_TRY(lt_gpu_write_environment(image));
  return lt_gpu_run_constructors(image);
}

// At exit the driver may have shut down already, and there is nobody left to tell.
void lt_gpu_stop_image(lt_backend_image *loaded) {
  lt_gpu_image *image = (lt_gpu_image *)loaded;
  if (lt_gpu_try_enter(image->device)) lt_status_free(lt_gpu_run_destructors(image));
}

void lt_gpu_unload_image(lt_backend_image *loaded) {
  lt_gpu_image *image = (lt_gpu_image *)loaded;
  lt_gpu_device *device = image->device;
  if (image->module && lt_gpu_try_enter(device)) {
    LT_FOR_EACH(const uintptr_t, global, image->globals)
      lt_gpu_regions_remove(&device->memory, *global);
    if (image->server) lt_gpu_rpc_close(image->server);
    lt_gpu_release((lt_backend_device *)device, image->indirect_table);
    lt_gpu_release((lt_backend_device *)device, image->heap);
    device->driver->unload(image->module);
  }
  for (lt_gpu_kernel *kernel = image->kernels, *next; kernel; kernel = next) {
    next = kernel->next;
    free(kernel);
  }
  LT_VECTOR_FREE(image->globals);
  free(image->routine_names);
  free(image);
}
