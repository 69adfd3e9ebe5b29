#include "backend/gpu/routines.h"

#include "backend/gpu/environment.h"
#include "backend/gpu/memory.h"
#include "backend/gpu/submit.h"

#include <stdio.h>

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

char *lt_gpu_list_routines(const lt_image *image) {
  lt_bytes text =
      image->format == LT_IMAGE_ELF ? lt_elf_bytes_of(&image->elf, ".strtab") : image->bytes;
  char *names = NULL;
  size_t size;
  FILE *list = open_memstream(&names, &size);
  if (!list) return NULL;
  for (size_t i = 0; image->target.machine == EM_CUDA && i < LT_COUNT_OF(phases); i++) {
    for (lt_bytes rest = text; (rest = lt_bytes_after(rest, phases[i].prefix)).size;) {
      fputs(phases[i].prefix, list);
      for (; rest.size && is_name_letter(*rest.at); rest = lt_bytes_from(rest, 1))
        fputc(*rest.at, list);
      fputc(' ', list);
    }
  }
  if (fclose(list) == 0) return names;
  free(names);
  return NULL;
}

static lt_status run_alone(lt_gpu_kernel *kernel) {
  uintptr_t spare[1];
  lt_launch request = {.kernel = kernel, .parameters = spare + 1, .teams = 1, .threads = 1};
  return lt_gpu_run(kernel->image->device, (lt_op){.kind = LT_OP_LAUNCH}, &request);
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
static lt_status find_cells(const lt_gpu_image *image, const phase *wanted, routine_list *list) {
  char *names = strdup(image->routine_names), *rest = NULL;
  lt_status status = names ? LT_OK : lt_out_of_memory();
  for (const char *name = names ? strtok_r(names, " ", &rest) : NULL; !status && name;
       name = strtok_r(NULL, " ", &rest)) {
    lt_range cell = {0};
    if (strncmp(name, wanted->prefix, strlen(wanted->prefix)) == 0)
      status = image->device->driver->find_global(image->module, name, &cell);
    if (status || !cell.address || is_listed(list, cell.address)) continue;
    routine found = {strtoul(strrchr(name, '_') + 1, NULL, 10), list->count, cell.address};
    if (LT_VECTOR_RESERVE(*list, 1)) LT_VECTOR_NEXT(*list) = found;
    else status = lt_out_of_memory();
  }
  free(names);
  if (list->count) qsort(list->at, list->count, sizeof *list->at, compare_routines);
  return status;
}

static lt_status write_bound(const lt_gpu_image *image, const char *name, uint64_t value) {
  lt_range global;
  LT_TRY(image->device->driver->find_global(image->module, name, &global));
  if (!global.address) return lt_fail("the device image lacks %s", name);
  return lt_gpu_write_global(image, global, &value, sizeof value);
}

static lt_status write_array(lt_gpu_image *image, const phase *wanted, const routine_list *list,
                             lt_memory *array) {
  size_t size = list->count * sizeof(uint64_t);
  if (!lt_gpu_grow_buffer(image->device, array, size))
    return lt_fail("the device has no memory left for the list of constructors");
  uint64_t *functions = malloc(size);
  lt_status status = functions ? LT_OK : lt_out_of_memory();
  for (size_t i = 0; !status && i < list->count; i++) {
    lt_op read = {LT_OP_COPY_OUT, 0, (uintptr_t)&functions[i], list->at[i].cell, sizeof *functions};
    status = lt_gpu_run(image->device, read, NULL);
  }
  if (!status)
    status = lt_gpu_write_global(image, (lt_range){array->address, size}, functions, size);
  free(functions);
  if (status) return status;
  LT_TRY(write_bound(image, wanted->start, array->address));
  return write_bound(image, wanted->end, array->address + size);
}

// From clang 18 on, one kernel calls them all.
static lt_status run_phase(lt_gpu_image *image, const phase *wanted) {
  bool is_nvidia = image->machine == EM_CUDA;
  if (is_nvidia && !strstr(image->routine_names, wanted->prefix)) return LT_OK;
  lt_gpu_kernel *kernel =
      lt_gpu_kernel_create(image, is_nvidia ? wanted->nvidia_kernel : wanted->amd_kernel);
  if (!kernel) return lt_out_of_memory();
  LT_TRY(image->device->driver->find_function(image->module, kernel->name, &kernel->function));
  if (!kernel->function.handle) return LT_OK;
  routine_list list = {0};
  lt_memory array = {0};
  lt_status status = is_nvidia ? find_cells(image, wanted, &list) : LT_OK;
  if (!status && list.count) status = write_array(image, wanted, &list, &array);
  if (!status) status = run_alone(kernel);
  lt_gpu_release((lt_backend_device *)image->device, array);
  LT_VECTOR_FREE(list);
  return status;
}

lt_status lt_gpu_run_constructors(lt_gpu_image *image) {
  LT_TRY(run_phase(image, &phases[0]));
  LT_FOR_EACH(void *, kernel, image->extras->constructors) LT_TRY(run_alone(*kernel));
  return LT_OK;
}

lt_status lt_gpu_run_destructors(lt_gpu_image *image) {
  for (size_t i = image->extras->destructors.count; i-- > 0;)
    LT_TRY(run_alone(image->extras->destructors.at[i]));
  return run_phase(image, &phases[1]);
}
