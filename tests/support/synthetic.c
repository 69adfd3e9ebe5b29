// A machine that is described by a string, for a runtime that is otherwise the real one.
//
// SYNTHETIC_MACHINE lists devices, such as "sm_86 gfx942:xnack+/apu x86-64-v2". Its GPUs take real
// images and run nothing, and its CPUs are real devices that claim the given level. An image whose
// target is in SYNTHETIC_REFUSES fails to load. What happens to images is printed to stdout.
#include "backend/cpu/cpu.h"

#include <stdio.h>
#include <string.h>

enum { MOST_DEVICES = 16, MOST_GLOBALS = 64 };

typedef struct {
  lt_device_traits traits;
  int number;
} synthetic_device;

typedef struct {
  const synthetic_device *device;
  lt_target_text name;
  void *globals[MOST_GLOBALS];
  size_t global_count;
} synthetic_image;

typedef struct {
  synthetic_device devices[MOST_DEVICES];
  int count;
} device_list;

static device_list of_cuda, of_hsa, of_cpu;
static lt_backend cuda, hsa, cpu;
const lt_backend *const lt_backends[] = {&cuda, &hsa, &cpu, NULL};

static void add_device(char *word) {
  char *extra = word + strcspn(word, "/");
  if (*extra) *extra++ = '\0';
  lt_device_traits traits = {.is_apu = strcmp(extra, "apu") == 0};
  if (lt_target_parse(word, &traits.target)) abort();
  traits.meets = lt_requirements_possible(traits.target);
  uint16_t machine = traits.target.machine;
  if (machine == EM_CUDA) traits.meets &= ~(uint64_t)LT_REQUIRES_SHARED_MEMORY;
  snprintf(traits.uid, sizeof traits.uid, "%s", word);
  device_list *list = machine == EM_CUDA ? &of_cuda : machine == EM_AMDGPU ? &of_hsa : &of_cpu;
  if (list->count == MOST_DEVICES) abort();
  list->devices[list->count++].traits = traits;
}

static lt_status open_gpu(synthetic_device *gpu, lt_device_place place,
                          lt_backend_device **device) {
  gpu->number = place.number;
  *device = (lt_backend_device *)gpu;
  return LT_OK;
}

#define KIND(kind)                                                                                 \
  static int count_##kind(void) {                                                                  \
    puts("survey " #kind);                                                                         \
    return of_##kind.count;                                                                        \
  }                                                                                                \
  static lt_device_traits traits_##kind(int index) { return of_##kind.devices[index].traits; }
KIND(cuda)
KIND(hsa)
KIND(cpu)

static lt_status open_cuda(int index, lt_device_place place, lt_backend_device **device) {
  return open_gpu(&of_cuda.devices[index], place, device);
}

static lt_status open_hsa(int index, lt_device_place place, lt_backend_device **device) {
  return open_gpu(&of_hsa.devices[index], place, device);
}

static void report(const char *event, const synthetic_image *image) {
  printf("%s %s on %d\n", event, image->name.text, image->device->number);
}

static lt_status check_image(const lt_image *image, void **facts) {
  (void)facts;
  printf("check %s\n", lt_target_name(image->target).text);
  return LT_OK;
}

static lt_status load_image(lt_backend_device *device, const lt_image *copy, const void *facts,
                            lt_backend_image **loaded) {
  (void)facts;
  synthetic_image image = {(synthetic_device *)device, lt_target_name(copy->target), {0}, 0};
  const char *refused = getenv("SYNTHETIC_REFUSES");
  if (refused && strstr(refused, image.name.text)) return lt_fail("the driver refuses it");
  synthetic_image *kept = malloc(sizeof *kept);
  if (!kept) return lt_out_of_memory();
  *kept = image;
  report("load", kept);
  *loaded = (lt_backend_image *)kept;
  return LT_OK;
}

static lt_status find_global(lt_backend_image *loaded, const char *name, size_t size,
                             uintptr_t *address) {
  (void)name;
  synthetic_image *image = (synthetic_image *)loaded;
  if (image->global_count == MOST_GLOBALS) return lt_out_of_memory();
  *address = (uintptr_t)(image->globals[image->global_count++] = calloc(1, size));
  return *address ? LT_OK : lt_out_of_memory();
}

static lt_status find_kernel(lt_backend_image *image, const char *name, void **kernel) {
  (void)name;
  *kernel = image;
  return LT_OK;
}

static lt_status start_image(lt_backend_image *image, const lt_image_extras *extras) {
  (void)image, (void)extras;
  return LT_OK;
}

static void stop_image(lt_backend_image *image) { (void)image; }

static void unload_image(lt_backend_image *loaded) {
  synthetic_image *image = (synthetic_image *)loaded;
  report("unload", image);
  while (image->global_count) free(image->globals[--image->global_count]);
  free(image);
}

static lt_status submit(lt_backend_device *device, const lt_batch *batch,
                        lt_backend_queue **queue) {
  LT_FOR_EACH(lt_op, op, batch->ops) {
    lt_batch single = *batch;
    single.ops.at = op;
    single.ops.count = 1;
    if (op->kind == LT_OP_LAUNCH) report("launch", batch->launch->kernel);
    else LT_TRY(lt_cpu_backend.submit(device, &single, queue));
  }
  return LT_OK;
}

__attribute__((constructor)) static void build_machine(void) {
  const char *machine = getenv("SYNTHETIC_MACHINE");
  char words[512], *rest = NULL;
  snprintf(words, sizeof words, "%s", machine ? machine : "");
  for (char *word = strtok_r(words, " ", &rest); word; word = strtok_r(NULL, " ", &rest))
    add_device(word);
  cpu = lt_cpu_backend;
  cpu.count_devices = count_cpu;
  cpu.traits = traits_cpu;
  cuda = hsa = (lt_backend){.check_image = check_image,
                            .load_image = load_image,
                            .find_global = find_global,
                            .find_kernel = find_kernel,
                            .start_image = start_image,
                            .stop_image = stop_image,
                            .unload_image = unload_image,
                            .allocate = cpu.allocate,
                            .release = cpu.release,
                            .submit = submit};
  cuda.kind = "cuda", cuda.machine = EM_CUDA, cuda.open = open_cuda;
  cuda.count_devices = count_cuda, cuda.traits = traits_cuda;
  hsa.kind = "hsa", hsa.machine = EM_AMDGPU, hsa.open = open_hsa;
  hsa.count_devices = count_hsa, hsa.traits = traits_hsa;
}
