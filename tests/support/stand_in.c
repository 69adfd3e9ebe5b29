#include "stand_in.h"

#include "front/llvm/run.h"
#include "runtime/offer.h"

#include <elf.h>
#include <stdio.h>
#include <string.h>

#define ADDRESS_TAG ((uintptr_t)1 << 62)
enum { MACHINE = 0x7001 };

struct stand_in stand_in;
static const char region = 0;

void *stand_in_memory(uintptr_t address) {
  if (!(address & ADDRESS_TAG)) abort();
  return (void *)(address - ADDRESS_TAG);
}

static int count_devices(void) { return 1; }

static lt_device_traits traits(int index) {
  (void)index;
  return (lt_device_traits){.uid = "stand-in", .target = {.machine = MACHINE}};
}

static lt_status open_device(int index, lt_device_place place, lt_backend_device **device) {
  (void)index, (void)place;
  *device = (lt_backend_device *)&stand_in;
  return LT_OK;
}

static lt_status load_image(lt_backend_device *device, const lt_image *copy, const void *facts,
                            lt_backend_image **image) {
  (void)copy, (void)facts;
  *image = (lt_backend_image *)device;
  return LT_OK;
}

static lt_status find_kernel(lt_backend_image *image, const char *name, void **kernel) {
  (void)name;
  *kernel = image;
  return LT_OK;
}

static lt_status start_image(lt_backend_image *image, const lt_image_extras *extras) {
  return image && extras ? LT_OK : lt_fail("no image");
}
static void leave_image(lt_backend_image *image) { (void)image; }

static bool allocate(lt_backend_device *device, lt_memory *memory) {
  (void)device;
  if (stand_in.allocations_until_failure == 1) return false;
  if (stand_in.allocations_until_failure > 1) stand_in.allocations_until_failure--;
  if (stand_in.capacity && stand_in.bytes_held + memory->size > stand_in.capacity) return false;
  void *storage;
  if (posix_memalign(&storage, memory->alignment, memory->size) != 0) return false;
  stand_in.bytes_held += memory->size;
  stand_in.allocations++;
  memory->address = (uintptr_t)storage + ADDRESS_TAG;
  return true;
}

static void release(lt_backend_device *device, lt_memory memory) {
  (void)device;
  stand_in.bytes_held -= memory.size;
  free(stand_in_memory(memory.address));
}

static lt_status submit(lt_backend_device *device, const lt_batch *batch,
                        lt_backend_queue **queue) {
  (void)device;
  stand_in.batches++;
  if (stand_in.batches_until_failure > 0 && --stand_in.batches_until_failure == 0)
    return lt_fail("the stand-in was told to fail");
  *queue = (lt_backend_queue *)batch;
  return LT_OK;
}

static void copy(const lt_batch *batch, const lt_op *op) {
  char *to = op->kind == LT_OP_COPY_OUT ? (char *)op->to : stand_in_memory(op->to);
  const char *from = op->kind == LT_OP_COPY_IN ? (char *)op->from : stand_in_memory(op->from);
  lt_rows rows = op->rows ? batch->rows.at[op->rows - 1] : (lt_rows){.count = 1};
  for (size_t row = 0; row < rows.count; row++)
    memcpy(to + row * rows.to_pitch, from + row * rows.from_pitch, op->size);
}

static lt_status finish(lt_backend_device *device, lt_backend_queue *queue) {
  (void)device;
  const lt_batch *batch = (const lt_batch *)queue;
  LT_FOR_EACH(const lt_range, fresh, batch->fresh)
    memset(stand_in_memory(fresh->address), 0xa5, fresh->size);
  LT_FOR_EACH(const lt_op, op, batch->ops) {
    if (op->kind == LT_OP_STORE) memcpy(stand_in_memory(op->to), &op->from, sizeof op->from);
    else if (op->kind == LT_OP_FILL) memset(stand_in_memory(op->to), (int)op->from, op->size);
    else if (op->kind == LT_OP_NOTIFY) batch->notify(batch->notify_argument);
    else if (op->kind != LT_OP_LAUNCH) copy(batch, op);
    else stand_in.kernel(batch->launch->parameters, batch->launch->parameter_count);
  }
  return LT_OK;
}

static lt_backend backend = {.kind = "cpu",
                             .machine = MACHINE,
                             .count_devices = count_devices,
                             .traits = traits,
                             .open = open_device,
                             .load_image = load_image,
                             .find_kernel = find_kernel,
                             .start_image = start_image,
                             .stop_image = leave_image,
                             .unload_image = leave_image,
                             .allocate = allocate,
                             .release = release,
                             .submit = submit,
                             .finish = finish};

const lt_backend *const lt_backends[] = {&backend, NULL};

void stand_in_act_as_gpu(void) { backend.has_high_latency = true; }

static void insist(lt_status status) {
  if (!status) return;
  fprintf(stderr, "%s\n", lt_status_text(status));
  abort();
}

lt_device *stand_in_device(void) {
  static const Elf64_Ehdr image = {{0x7f, 'E', 'L', 'F', ELFCLASS64, ELFDATA2LSB},
                                   .e_machine = MACHINE};
  static lt_device *device;
  if (device) return device;
  lt_library *library = lt_library_create(&image);
  insist(lt_library_add_image(library, (lt_bytes){(const unsigned char *)&image, sizeof image}));
  insist(lt_library_add_symbol(library,
                               (lt_symbol){LT_SYMBOL_KERNEL, (uintptr_t)&region, 0, "kernel", 0}));
  insist(lt_code_register(library));
  insist(lt_offer_devices());
  insist(lt_device_open(0, &device));
  insist(lt_code_prepare(device));
  return device;
}

lt_status stand_in_construct(lt_construct_kind kind, const lt_llvm_maps *maps) {
  lt_device *device = stand_in_device();
  lt_llvm_call call = {.maps = *maps};
  if (kind != LT_CONSTRUCT_TARGET) return lt_llvm_run_data(device, &call, kind);
  return lt_llvm_run_target(device, &call, (uintptr_t)&region, &(lt_launch){0});
}
