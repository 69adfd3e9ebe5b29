#include "driver.h"

#include <stdlib.h>
#include <string.h>

enum { MACHINE_CUDA = 190, FIRST_WIDE_ABI = 8 };

// A caller may try an image to learn whether it fits, so that is no mistake.
static CUresult load_cubin(const Elf64_Ehdr *cubin, CUmodule *module) {
  REQUIRE(cubin->e_machine == MACHINE_CUDA, INVALID_IMAGE, "the image is for another machine");
  int shift = cubin->e_ident[EI_ABIVERSION] >= FIRST_WIDE_ABI ? 8 : 0;
  int sm = (int)(cubin->e_flags >> shift & UINT8_MAX);
  if (sm / 10 != current->sm / 10 || sm > current->sm) return CUDA_ERROR_NO_BINARY_FOR_GPU;
  *module = handle_create("module handle", sizeof **module);
  (*module)->context = current;
  (*module)->imports_malloc = memmem(cubin, core_elf_size(cubin), "\0malloc", sizeof "\0malloc");
  (*module)->loaded = core_module_load(&current->device, cubin, core_elf_size(cubin));
  return CUDA_SUCCESS;
}

// The size of the log is replaced by the length of what was written.
static void write_log(unsigned count, const CUjit_option *options, void **values,
                      const char *text) {
  char *log = NULL;
  void **room = NULL;
  for (unsigned i = 0; i < count; i++) {
    if (options[i] == CU_JIT_ERROR_LOG_BUFFER) log = values[i];
    if (options[i] == CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES) room = &values[i];
  }
  if (!log || !room || !*room) return;
  size_t length = strnlen(text, (size_t)*room - 1);
  memcpy(log, text, length);
  log[length] = '\0';
  *room = (void *)length;
}

API cuModuleLoadDataEx(CUmodule *module, const void *image, unsigned count, CUjit_option *options,
                       void **values) {
  CONTEXT_CALL(UNKNOWN);
  REQUIRE(image && (!count || (options && values)), INVALID_VALUE, "a pointer is null");
  if (strncmp(image, ELFMAG, SELFMAG) == 0) return load_cubin(image, module);
  REQUIRE(strstr(image, ".version"), INVALID_IMAGE, "the image is neither a cubin nor PTX");
  void *cubin = NULL;
  CUresult outcome = assemble_ptx(image, current->sm, &cubin);
  write_log(count, options, values, outcome ? "ptxas refused the text" : "");
  if (outcome == CUDA_SUCCESS) outcome = load_cubin(cubin, module);
  free(cubin);
  return outcome;
}

static CUresult check_module(CUmodule module) {
  REQUIRE(handle_is_live(module, "module handle"), INVALID_HANDLE, "no such module");
  REQUIRE(module->context == current, INVALID_CONTEXT, "the module is of another context");
  return CUDA_SUCCESS;
}

API cuModuleUnload(CUmodule module) {
  CORE_CALL(CUDA_ERROR_UNKNOWN);
  if (handle_is_live(module, "module handle") && module->context->infers_contexts)
    current = module->context;
  TRY(check_context());
  TRY(check_module(module));
  REQUIRE(!module->kernels_queued, INVALID_VALUE, "a kernel of the module has yet to run");
  core_module_unload(module->loaded);
  for (CUfunction function = module->functions; function; function = function->next) {
    handle_destroy(function);
    handle_retire(function);
  }
  handle_destroy(module);
  handle_retire(module);
  return CUDA_SUCCESS;
}

API cuModuleGetGlobal_v2(CUdeviceptr *address, size_t *size, CUmodule module, const char *name) {
  CONTEXT_CALL(UNKNOWN);
  TRY(check_module(module));
  const core_block *global = core_module_global(module->loaded, name);
  if (!global) return CUDA_ERROR_NOT_FOUND;
  if (address) *address = global->address;
  if (size) *size = global->size;
  return CUDA_SUCCESS;
}

API cuModuleGetFunction(CUfunction *function, CUmodule module, const char *name) {
  CONTEXT_CALL(UNKNOWN);
  TRY(check_module(module));
  const void *cubin = core_module_image(module->loaded);
  if (!is_kernel(cubin, name)) return CUDA_ERROR_NOT_FOUND;
  *function = handle_create("function", sizeof **function + strlen(name) + 1);
  (*function)->module = module;
  (*function)->next = module->functions;
  module->functions = *function;
  (*function)->name = memcpy(*function + 1, name, strlen(name) + 1);
  read_kernel_facts(cubin, *function);
  return CUDA_SUCCESS;
}
