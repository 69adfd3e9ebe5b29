// An image of LLVM's: what its device runtime must be told before any of its code runs, and its
// constructors and destructors.
#include "base/settings.h"
#include "image/amd_code.h"
#include "kernel/llvm/llvm.h"

#include <stdio.h>

// The device's malloc never reuses memory, and does not notice when it runs out.
#define USUAL_HEAP (512 * LT_MIB)
#define HEAP_VARIABLE "__omp_rtl_device_memory_pool"

// Up to clang 16 it ends after the fourth field.
typedef struct {
  uint32_t debug_bits, device_count, device_number, team_memory;
  uint64_t clock_rate, indirect_table, indirect_count, resident_warps;
} device_environment;

typedef struct {
  uint64_t host, device;
} indirect_pair;

static lt_status find(lt_kernel_image *image, const char *name, lt_range *global) {
  return image->services->find_global(image, name, global);
}

// Writes no more than the variable holds.
static lt_status write_global(lt_kernel_image *image, lt_range global, const void *value,
                              size_t size) {
  lt_op copy = {LT_OP_COPY_IN, 0, global.address, (uintptr_t)value, LT_MIN(size, global.size)};
  return image->services->run(image, copy, NULL);
}

static int compare_pairs(const void *one, const void *other) {
  uint64_t a = ((const indirect_pair *)one)->host, b = ((const indirect_pair *)other)->host;
  return (a > b) - (a < b);
}

// A function has one pair, and a table of virtual functions one for each slot.
static lt_status write_indirect_table(lt_kernel_image *image, device_environment *told) {
  lt_llvm_image *own = image->state;
  size_t count = 0;
  LT_FOR_EACH(const lt_counterpart, code, own->extras->counterparts)
    count += (code->size + sizeof(void *) - 1) / sizeof(void *);
  if (count == 0) return LT_OK;
  indirect_pair *pairs = malloc(count * sizeof *pairs), *next = pairs;
  if (!pairs) return lt_out_of_memory();
  LT_FOR_EACH(const lt_counterpart, code, own->extras->counterparts)
    for (size_t offset = 0; offset < code->size; offset += sizeof(void *))
      *next++ = (indirect_pair){code->host + offset, code->device + offset};
  qsort(pairs, count, sizeof *pairs, compare_pairs);
  lt_memory *table = &own->indirect_table;
  lt_status status =
      image->services->grow(image, table, count * sizeof *pairs)
          ? write_global(image, (lt_range){table->address, table->size}, pairs, table->size)
          : lt_fail("the device has no memory left for the table of indirect calls");
  free(pairs);
  told->indirect_table = table->address;
  told->indirect_count = count;
  return status;
}

static lt_status describe_device(lt_kernel_image *image) {
  const lt_kernel_device *device = image->device;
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
  return write_global(image, global, &told, sizeof told);
}

static lt_status provide_heap(lt_kernel_image *image) {
  lt_llvm_image *own = image->state;
  lt_range global;
  if (!own->needs_heap) return LT_OK;
  LT_TRY(find(image, HEAP_VARIABLE, &global));
  if (!global.address) return LT_OK;
  size_t wanted = lt_setting_value(LT_SETTING_HEAP_SIZE), size = wanted ? wanted : USUAL_HEAP;
  while (!image->services->grow(image, &own->heap, size))
    if (wanted || (size /= 2) < LT_MIB)
      return lt_fail("the device has no memory left for a heap of %zu bytes; see "
                     "LIBOMPTARGET_HEAP_SIZE",
                     size);
  uint64_t pool[] = {own->heap.address, size};
  return write_global(image, global, pool, sizeof pool);
}

static lt_status connect_to_host(lt_kernel_image *image) {
  lt_llvm_image *own = image->state;
  lt_range global;
  LT_TRY(find(image, "__llvm_libc_rpc_client", &global));
  if (global.address)
    return lt_fail("it is linked with the C library for GPUs of LLVM 18 or 19, whose calls to the "
                   "host are not supported; link it with a later one");
  LT_TRY(find(image, "__llvm_rpc_client", &global));
  if (!global.address) return LT_OK;
  void *client = calloc(1, global.size + 1);
  if (!client) return lt_out_of_memory();
  lt_status status = lt_rpc_open(image, (lt_range){(uintptr_t)client, global.size}, &own->server);
  if (!status) status = write_global(image, global, client, global.size);
  free(client);
  return status;
}

typedef struct {
  const char *prefix, *start, *end, *nvidia_kernel, *amd_kernel;
} phase;

static const phase phases[] = {
    {"__init_array_object_", "__init_array_start", "__init_array_end", "nvptx$device$init",
     "amdgcn.device.init"},
    {"__fini_array_object_", "__fini_array_start", "__fini_array_end", "nvptx$device$fini",
     "amdgcn.device.fini"},
};

typedef struct {
  unsigned long priority;
  size_t position;
  uintptr_t cell;
} routine;

typedef LT_VECTOR(routine) routine_list;

static bool is_name_letter(unsigned char letter) {
  return letter == '_' || letter == '$' || (letter >= '0' && letter <= '9') ||
         ((letter | 0x20) >= 'a' && (letter | 0x20) <= 'z');
}

// NVIDIA's linker makes no lists of constructors and destructors. Each has a variable that points
// at it, and the host must gather those.
static void list_routines(const lt_image *image, FILE *list) {
  lt_bytes text =
      image->format == LT_IMAGE_ELF ? lt_elf_bytes_of(&image->elf, ".strtab") : image->bytes;
  for (size_t i = 0; image->target.machine == EM_CUDA && i < LT_COUNT_OF(phases); i++) {
    for (lt_bytes rest = text; (rest = lt_bytes_after(rest, phases[i].prefix)).size;) {
      fputs(phases[i].prefix, list);
      for (; rest.size && is_name_letter(*rest.at); rest = lt_bytes_from(rest, 1))
        fputc(*rest.at, list);
      fputc(' ', list);
    }
  }
}

// Two strings, one after the other.
static void *survey(const lt_image *image) {
  char *names = NULL;
  size_t size;
  FILE *list = open_memstream(&names, &size);
  if (!list) return NULL;
  list_routines(image, list);
  fputc('\0', list);
  lt_llvm_list_reductions(image, list);
  if (fclose(list) == 0) return names;
  free(names);
  return NULL;
}

static lt_status run_alone(lt_kernel_image *image, void *kernel) {
  uintptr_t spare[1];
  lt_launch request = {.kernel = kernel, .parameters = spare + 1, .teams = 1, .threads = 1};
  return image->services->run(image, (lt_op){.kind = LT_OP_LAUNCH}, &request);
}

static int compare_routines(const void *one, const void *other) {
  const routine *a = one, *b = other;
  if (a->priority != b->priority) return a->priority < b->priority ? -1 : 1;
  return (a->position > b->position) - (a->position < b->position);
}

static bool is_listed(const routine_list *list, uintptr_t cell) {
  LT_FOR_EACH(const routine, known, *list)
    if (known->cell == cell) return true;
  return false;
}

// Each name ends in its priority. A name may come twice, as PTX is text.
static lt_status find_cells(lt_kernel_image *image, const phase *wanted, routine_list *list) {
  const lt_llvm_image *own = image->state;
  char *names = strdup(own->routine_names), *rest = NULL;
  lt_status status = names ? LT_OK : lt_out_of_memory();
  for (const char *name = names ? strtok_r(names, " ", &rest) : NULL; !status && name;
       name = strtok_r(NULL, " ", &rest)) {
    lt_range cell = {0};
    if (strncmp(name, wanted->prefix, strlen(wanted->prefix)) == 0)
      status = find(image, name, &cell);
    if (status || !cell.address || is_listed(list, cell.address)) continue;
    routine found = {strtoul(strrchr(name, '_') + 1, NULL, 10), list->count, cell.address};
    if (LT_VECTOR_RESERVE(*list, 1)) LT_VECTOR_NEXT(*list) = found;
    else status = lt_out_of_memory();
  }
  free(names);
  if (list->count) qsort(list->at, list->count, sizeof *list->at, compare_routines);
  return status;
}

static lt_status write_bound(lt_kernel_image *image, const char *name, uint64_t value) {
  lt_range global;
  LT_TRY(find(image, name, &global));
  if (!global.address) return lt_fail("the device image lacks %s", name);
  return write_global(image, global, &value, sizeof value);
}

static lt_status write_array(lt_kernel_image *image, const phase *wanted, const routine_list *list,
                             lt_memory *array) {
  size_t size = list->count * sizeof(uint64_t);
  if (!image->services->grow(image, array, size))
    return lt_fail("the device has no memory left for the list of constructors");
  uint64_t *functions = malloc(size);
  lt_status status = functions ? LT_OK : lt_out_of_memory();
  for (size_t i = 0; !status && i < list->count; i++) {
    lt_op read = {LT_OP_COPY_OUT, 0, (uintptr_t)&functions[i], list->at[i].cell, sizeof *functions};
    status = image->services->run(image, read, NULL);
  }
  if (!status) status = write_global(image, (lt_range){array->address, size}, functions, size);
  free(functions);
  if (status) return status;
  LT_TRY(write_bound(image, wanted->start, array->address));
  return write_bound(image, wanted->end, array->address + size);
}

// From clang 18 on, one kernel calls them all.
static lt_status run_phase(lt_kernel_image *image, const phase *wanted) {
  const lt_llvm_image *own = image->state;
  bool is_nvidia = own->machine == EM_CUDA;
  if (is_nvidia && !strstr(own->routine_names, wanted->prefix)) return LT_OK;
  void *kernel = NULL;
  LT_TRY(image->services->find_kernel(image, is_nvidia ? wanted->nvidia_kernel : wanted->amd_kernel,
                                      &kernel));
  if (!kernel) return LT_OK;
  routine_list list = {0};
  lt_memory array = {0};
  lt_status status = is_nvidia ? find_cells(image, wanted, &list) : LT_OK;
  if (!status && list.count) status = write_array(image, wanted, &list, &array);
  if (!status) status = run_alone(image, kernel);
  image->services->release(image, array);
  LT_VECTOR_FREE(list);
  return status;
}

static lt_status open_image(lt_kernel_image *image, const lt_image *file, const void *facts) {
  size_t first_size = strlen(facts) + 1;
  size_t size = first_size + strlen((const char *)facts + first_size) + 1;
  lt_llvm_image *own = calloc(1, sizeof *own + size);
  if (!own) return lt_out_of_memory();
  own->machine = file->target.machine;
  // NVIDIA's images have the variable too, but use the driver's malloc.
  own->needs_heap = own->machine == EM_AMDGPU && lt_amd_code_may_use(&file->elf, HEAP_VARIABLE);
  own->convention = lt_convention_of(file);
  memcpy(own->routine_names, facts, size);
  own->reductions = own->routine_names + first_size;
  image->state = own;
  return LT_OK;
}

static void close_image(lt_kernel_image *image) {
  lt_llvm_image *own = image->state;
  if (own->server) lt_rpc_close(own->server);
  image->services->release(image, own->indirect_table);
  image->services->release(image, own->heap);
  free(own);
}

static lt_status start(lt_kernel_image *image, const lt_image_extras *extras) {
  lt_llvm_image *own = image->state;
  own->extras = extras;
  LT_TRY(describe_device(image));
  LT_TRY(provide_heap(image));
  LT_TRY(connect_to_host(image));
  LT_TRY(run_phase(image, &phases[0]));
  LT_FOR_EACH(void *, kernel, extras->constructors) LT_TRY(run_alone(image, *kernel));
  return LT_OK;
}

static lt_status stop(lt_kernel_image *image) {
  const lt_llvm_image *own = image->state;
  for (size_t i = own->extras->destructors.count; i-- > 0;)
    LT_TRY(run_alone(image, own->extras->destructors.at[i]));
  return run_phase(image, &phases[1]);
}

static void begin_launch(lt_kernel_image *image) {
  const lt_llvm_image *own = image->state;
  if (own->server) lt_rpc_begin(own->server);
}

static void end_launch(lt_kernel_image *image) {
  const lt_llvm_image *own = image->state;
  if (own->server) lt_rpc_end(own->server);
}

const lt_kernel_abi lt_llvm_abi = {
    .survey = survey,
    .open = open_image,
    .close = close_image,
    .start = start,
    .stop = stop,
    .prepare = lt_llvm_prepare,
    .shape = lt_llvm_shape,
    .arrange = lt_llvm_arrange,
    .begin_launch = begin_launch,
    .end_launch = end_launch,
};
