#include "backend/gpu/gpu.h"
#include "base/log.h"
#include "image/amd_kernels.h"

// Only LLVM's images are registered so far.
static const lt_kernel_abi *abi_of(const lt_image *file) {
  (void)file;
  return &lt_llvm_abi;
}

static lt_gpu_device *device_of(lt_kernel_image *image) { return ((lt_gpu_image *)image)->device; }

static lt_gpu_kernel *create_kernel(lt_gpu_image *image, const char *name) {
  size_t size = strlen(name) + 1;
  lt_gpu_kernel *kernel = calloc(1, sizeof *kernel + size);
  if (!kernel) return NULL;
  kernel->base = (lt_kernel){.image = &image->base, .name = memcpy(kernel->name, name, size)};
  kernel->next = image->kernels;
  return image->kernels = kernel;
}

static lt_status find_global(lt_kernel_image *image, const char *name, lt_range *global) {
  return device_of(image)->driver->find_global(((lt_gpu_image *)image)->module, name, global);
}

static lt_status find_kernel(lt_kernel_image *base, const char *name, void **found) {
  lt_gpu_image *image = (lt_gpu_image *)base;
  lt_gpu_kernel *kernel = create_kernel(image, name);
  if (!kernel) return lt_out_of_memory();
  LT_TRY(image->device->driver->find_function(image->module, name, &kernel->function));
  *found = kernel->function.handle ? kernel : NULL;
  return LT_OK;
}

static lt_status run(lt_kernel_image *image, lt_op op, const lt_launch *launch) {
  return lt_gpu_run(device_of(image), op, launch);
}

static bool grow(lt_kernel_image *image, lt_memory *buffer, size_t size) {
  return lt_gpu_grow_buffer(device_of(image), buffer, size);
}

static void release(lt_kernel_image *image, lt_memory buffer) {
  lt_gpu_release((lt_backend_device *)device_of(image), buffer);
}

static uintptr_t take_scratch(lt_backend_queue *handle, size_t size) {
  lt_gpu_queue *queue = (lt_gpu_queue *)handle;
  return lt_gpu_grow_buffer(queue->device, &queue->scratch, size) ? queue->scratch.address : 0;
}

static lt_status write_scratch(lt_backend_queue *queue, uintptr_t to, const void *from,
                               size_t size) {
  return lt_gpu_copy_bytes((lt_gpu_queue *)queue, to, from, size);
}

static const lt_kernel_services services = {
    .find_global = find_global,
    .find_kernel = find_kernel,
    .run = run,
    .grow = grow,
    .release = release,
    .take_scratch = take_scratch,
    .write_scratch = write_scratch,
};

lt_status lt_gpu_check_image(const lt_image *image, void **facts) {
  *facts = abi_of(image)->survey(image);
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
  *image = (lt_gpu_image){.base = {.services = &services,
                                   .device = &device->facts,
                                   .warp_size = device->facts.limits.warp_size},
                          .device = device};
  lt_status status = device->driver->load(device->context, copy, &image->module);
  if (!status) status = read_warp_size(copy, &image->base.warp_size);
  if (!status) status = abi_of(copy)->open(&image->base, copy, facts);
  if (!status) image->abi = abi_of(copy);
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
  lt_gpu_kernel *created = create_kernel((lt_gpu_image *)loaded, name);
  if (created) *kernel = created;
  return created ? LT_OK : lt_out_of_memory();
}

lt_status lt_gpu_start_image(lt_backend_image *loaded, const lt_image_extras *extras) {
  lt_gpu_image *image = (lt_gpu_image *)loaded;
  LT_TRY(lt_gpu_enter(image->device));
  return image->abi->start(&image->base, extras);
}

// After a fork, the destructors are the parent's to run.
void lt_gpu_stop_image(lt_backend_image *loaded) {
  lt_gpu_image *image = (lt_gpu_image *)loaded;
  if (lt_gpu_is_inherited(image->device)) return;
  lt_status status = lt_gpu_enter(image->device);
  if (!status) status = image->abi->stop(&image->base);
  if (status)
    lt_log_warning(NULL, &services,
                   lt_status_wrap(status, "the destructors on device %d could not run",
                                  image->device->facts.place.number));
}

void lt_gpu_unload_image(lt_backend_image *loaded) {
  lt_gpu_image *image = (lt_gpu_image *)loaded;
  lt_gpu_device *device = image->device;
  if (image->abi) image->abi->close(&image->base);
  if (image->module && lt_gpu_try_enter(device)) {
    LT_FOR_EACH(const uintptr_t, global, image->globals)
      lt_gpu_regions_remove(&device->memory, *global);
    device->driver->unload(image->module);
  }
  for (lt_gpu_kernel *kernel = image->kernels, *next; kernel; kernel = next) {
    next = kernel->next;
    free(kernel->base.state);
    free(kernel);
  }
  LT_VECTOR_FREE(image->globals);
  free(image);
}
