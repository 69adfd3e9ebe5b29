#include "backend/gpu/environment.h"

#include "backend/gpu/memory.h"
#include "backend/gpu/submit.h"
#include "base/settings.h"

// The device's malloc never reuses memory, and does not notice when it runs out.
#define USUAL_HEAP (512 * LT_MIB)

// Up to clang 16 it ends after the fourth field.
typedef struct {
  uint32_t debug_bits, device_count, device_number, team_memory;
  uint64_t clock_rate, indirect_table, indirect_count, resident_warps;
} device_environment;

typedef struct {
  uint64_t host, device;
} indirect_pair;

static lt_status find(const lt_gpu_image *image, const char *name, lt_range *global) {
  return image->device->driver->find_global(image->module, name, global);
}

lt_status lt_gpu_write_global(const lt_gpu_image *image, lt_range global, const void *value,
                              size_t size) {
  lt_op copy = {LT_OP_COPY_IN, 0, global.address, (uintptr_t)value, LT_MIN(size, global.size)};
  return lt_gpu_run(image->device, copy, NULL);
}

static int compare_pairs(const void *one, const void *other) {
  uint64_t a = ((const indirect_pair *)one)->host, b = ((const indirect_pair *)other)->host;
  return (a > b) - (a < b);
}

// A function has one pair, and a table of virtual functions one for each slot.
static lt_status write_indirect_table(lt_gpu_image *image, device_environment *told) {
  size_t count = 0;
  LT_FOR_EACH(const lt_counterpart, code, image->extras->counterparts)
    count += (code->size + sizeof(void *) - 1) / sizeof(void *);
  if (count == 0) return LT_OK;
  indirect_pair *pairs = malloc(count * sizeof *pairs), *next = pairs;
  if (!pairs) return lt_out_of_memory();
  LT_FOR_EACH(const lt_counterpart, code, image->extras->counterparts)
    for (size_t offset = 0; offset < code->size; offset += sizeof(void *))
      *next++ = (indirect_pair){code->host + offset, code->device + offset};
  qsort(pairs, count, sizeof *pairs, compare_pairs);
  lt_memory *table = &image->indirect_table;
  lt_status status =
      lt_gpu_grow_buffer(image->device, table, count * sizeof *pairs)
          ? lt_gpu_write_global(image, (lt_range){table->address, table->size}, pairs, table->size)
          : lt_fail("the device has no memory left for the table of indirect calls");
  free(pairs);
  told->indirect_table = table->address;
  told->indirect_count = count;
  return status;
}

static lt_status describe_device(lt_gpu_image *image) {
  const lt_gpu_device *device = image->device;
  lt_range global;
  LT_TRY(find(image, "__omp_rtl_device_environment", &global));
  if (!global.address) LT_TRY(find(image, "omptarget_device_environment", &global));
  if (!global.address) return LT_OK;
  device_environment told = {
      .debug_bits = (uint32_t)lt_setting_value(LT_SETTING_DEVICE_DEBUG),
      .device_count = (uint32_t)*device->place.device_count,
      .device_number = (uint32_t)device->place.number,
      .team_memory = (uint32_t)LT_MIN(lt_setting_value(LT_SETTING_TEAM_MEMORY), UINT32_MAX),
      .clock_rate = device->limits.clock_rate,
      .resident_warps = device->limits.resident_warps};
  LT_TRY(write_indirect_table(image, &told));
  return lt_gpu_write_global(image, global, &told, sizeof told);
}

// NVIDIA's images have the variable too, but use the driver's malloc.
static lt_status provide_heap(lt_gpu_image *image) {
  lt_range global;
  if (image->machine != EM_AMDGPU) return LT_OK;
  LT_TRY(find(image, "__omp_rtl_device_memory_pool", &global));
  if (!global.address) return LT_OK;
  size_t wanted = lt_setting_value(LT_SETTING_HEAP_SIZE), size = wanted ? wanted : USUAL_HEAP;
  while (!lt_gpu_grow_buffer(image->device, &image->heap, size))
    if (wanted || (size /= 2) < LT_MIB)
      return lt_fail("the device has no memory left for a heap of %zu bytes; see "
                     "LIBOMPTARGET_HEAP_SIZE",
                     size);
  uint64_t pool[] = {image->heap.address, size};
  return lt_gpu_write_global(image, global, pool, sizeof pool);
}

static lt_status connect_to_host(lt_gpu_image *image) {
  const lt_gpu_device *device = image->device;
  lt_range global;
  LT_TRY(find(image, "__llvm_libc_rpc_client", &global));
  if (global.address)
    return lt_fail("it is linked with the C library for GPUs of LLVM 18 or 19, whose calls to the "
                   "host are not supported; link it with a later one");
  LT_TRY(find(image, LT_GPU_RPC_CLIENT, &global));
  if (!global.address) return LT_OK;
  lt_gpu_limits limits = device->limits;
  limits.warp_size = image->warp_size;
  void *client = calloc(1, global.size + 1);
  if (!client) return lt_out_of_memory();
  lt_status status = lt_gpu_rpc_open(device->driver, device->context, &limits,
                                     (lt_range){(uintptr_t)client, global.size}, &image->server);
  if (!status) status = lt_gpu_write_global(image, global, client, global.size);
  free(client);
  return status;
}

lt_status lt_gpu_write_environment(lt_gpu_image *image) {
  LT_TRY(describe_device(image));
  LT_TRY(provide_heap(image));
  return connect_to_host(image);
}
