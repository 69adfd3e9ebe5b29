#include "backend/hsa/module.h"

#include "image/amd_code.h"

#include <stdio.h>

enum { ABI_OF_V4 = 2, ABI_OF_V5 = 3, ABI_OF_V6 = 4 };

struct lt_gpu_module {
  lt_gpu_context *context;
  lt_hsa_reader reader;
  lt_hsa_executable executable;
  lt_gpu_function *functions; // in the order of their symbols
  size_t function_count;
  lt_gpu_module *next;               // this and the range are under the context's lock
  uintptr_t lowest, highest_end;     // of the variables that were found
  _Alignas(16) unsigned char code[]; // HSA reads it for as long as it is loaded
};

static int compare_symbols(const void *left, const void *right) {
  lt_bytes a = ((const lt_gpu_function *)left)->kernel.symbol;
  lt_bytes b = ((const lt_gpu_function *)right)->kernel.symbol;
  if (a.size != b.size) return a.size < b.size ? -1 : 1;
  return memcmp(a.at, b.at, a.size);
}

static lt_status list_functions(lt_gpu_module *module, const lt_elf *elf) {
  int abi = elf->header.e_ident[EI_ABIVERSION];
  if (abi < ABI_OF_V4 || abi > ABI_OF_V6)
    return lt_fail("it is a code object of version %d, and only 4 to 6 are supported", abi + 2);
  lt_amd_kernels kernels = {0};
  lt_status status = lt_amd_kernels_read(elf, &kernels);
  if (!status) module->functions = calloc(kernels.count + 1, sizeof *module->functions);
  if (module->functions) {
    LT_FOR_EACH(lt_amd_kernel, kernel, kernels)
      module->functions[module->function_count++] =
          (lt_gpu_function){.kernel = *kernel, .has_hidden_grid = abi >= ABI_OF_V5};
    qsort(module->functions, kernels.count, sizeof *module->functions, compare_symbols);
  }
  LT_VECTOR_FREE(kernels);
  return status || module->functions ? status : lt_out_of_memory();
}

static lt_status make_executable(lt_gpu_module *module, size_t size) {
  const lt_hsa_library *hsa = module->context->hsa;
  lt_hsa_result result =
      hsa->code_object_reader_create_from_memory(module->code, size, &module->reader);
  if (!result)
    result = hsa->executable_create_alt(
        LT_HSA_PROFILE_FULL, LT_HSA_DEFAULT_FLOAT_ROUNDING_MODE_NEAR, NULL, &module->executable);
  if (!result)
    result = hsa->executable_load_agent_code_object(module->executable, module->context->agent,
                                                    module->reader, NULL, NULL);
  if (!result) result = hsa->executable_freeze(module->executable, NULL);
  return lt_hsa_check(hsa, result, "load the code object");
}

static void enlist(lt_gpu_module *module) {
  lt_gpu_context *context = module->context;
  lt_mutex_lock(&context->lock);
  module->next = context->modules;
  context->modules = module;
  lt_mutex_unlock(&context->lock);
}

lt_status lt_hsa_module_load(lt_gpu_context *context, const lt_image *image,
                             lt_gpu_module **module) {
  LT_TRY(lt_hsa_fault_check(context));
  if (image->format != LT_IMAGE_ELF) return lt_fail("it is not a code object");
  LT_TRY(lt_amd_code_check_host_calls(&image->elf));
  lt_gpu_module *loaded = calloc(1, sizeof *loaded + image->bytes.size);
  if (!loaded) return lt_out_of_memory();
  loaded->context = context;
  loaded->lowest = UINTPTR_MAX;
  enlist(loaded);
  lt_image kept = lt_image_moved(*image, memcpy(loaded->code, image->bytes.at, image->bytes.size));
  lt_status status = list_functions(loaded, &kept.elf);
  if (!status) status = make_executable(loaded, image->bytes.size);
  if (status) lt_hsa_module_unload(loaded);
  else *module = loaded;
  return status;
}

void lt_hsa_module_unload(lt_gpu_module *module) {
  lt_gpu_context *context = module->context;
  if (context->fault) return; // a kernel of it may never have ended
  lt_mutex_lock(&context->lock);
  lt_gpu_module **link = &context->modules;
  while (*link != module) link = &(*link)->next;
  *link = module->next;
  lt_mutex_unlock(&context->lock);
  if (module->executable.handle && context->hsa->executable_destroy(module->executable)) {
    enlist(module); // an executable that stays needs its reader and its code
    return;
  }
  if (module->reader.handle) context->hsa->code_object_reader_destroy(module->reader);
  free(module->functions);
  free(module);
}

// The handle is 0 if the module has no symbol of that name and kind.
static lt_status find_symbol(lt_gpu_module *module, const char *name, uint32_t kind,
                             lt_hsa_symbol *symbol) {
  const lt_hsa_library *hsa = module->context->hsa;
  uint32_t found = 0;
  __auto_type result =
      hsa->executable_get_symbol_by_name(module->executable, name, &module->context->agent, symbol);
  bool is_absent = result == LT_HSA_STATUS_ERROR_INVALID_SYMBOL_NAME;
  if (!result)
    result = hsa->executable_symbol_get_info(*symbol, LT_HSA_EXECUTABLE_SYMBOL_INFO_TYPE, &found);
  if (result || found != kind) symbol->handle = 0;
  return is_absent ? LT_OK : lt_hsa_check(hsa, result, "look up a symbol");
}

lt_status lt_hsa_module_find_global(lt_gpu_module *module, const char *name, lt_range *global) {
  const lt_hsa_library *hsa = module->context->hsa;
  __auto_type get = hsa->executable_symbol_get_info;
  lt_hsa_symbol symbol;
  uint64_t address = 0;
  uint32_t size = 0;
  *global = (lt_range){0};
  LT_TRY(find_symbol(module, name, LT_HSA_SYMBOL_KIND_VARIABLE, &symbol));
  if (!symbol.handle) return LT_OK;
  __auto_type result = get(symbol, LT_HSA_EXECUTABLE_SYMBOL_INFO_VARIABLE_ADDRESS, &address);
  if (!result) result = get(symbol, LT_HSA_EXECUTABLE_SYMBOL_INFO_VARIABLE_SIZE, &size);
  LT_TRY(lt_hsa_check(hsa, result, "find a variable"));
  *global = (lt_range){address, size};
  lt_mutex_lock(&module->context->lock);
  module->lowest = LT_MIN(module->lowest, address);
  module->highest_end = LT_MAX(module->highest_end, address + size);
  lt_mutex_unlock(&module->context->lock);
  return LT_OK;
}

static lt_status find_descriptor(lt_gpu_module *module, const char *name,
                                 lt_gpu_function_facts *facts) {
  const lt_hsa_library *hsa = module->context->hsa;
  lt_hsa_symbol symbol;
  LT_TRY(find_symbol(module, name, LT_HSA_SYMBOL_KIND_KERNEL, &symbol));
  if (!symbol.handle) return LT_OK;
  lt_gpu_function key = {.kernel.symbol = {(const unsigned char *)name, strlen(name)}};
  lt_gpu_function *function =
      bsearch(&key, module->functions, module->function_count, sizeof key, compare_symbols);
  if (!function) return lt_fail("the code object's metadata does not describe %s", name);
  uint64_t descriptor = 0;
  LT_TRY(lt_hsa_check(hsa,
                      hsa->executable_symbol_get_info(
                          symbol, LT_HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_OBJECT, &descriptor),
                      "find a kernel's descriptor"));
  bool has_dynamic_stack = false;
  hsa->executable_symbol_get_info(symbol, LT_HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_DYNAMIC_CALLSTACK,
                                  &has_dynamic_stack);
  function->descriptor = descriptor;
  function->has_dynamic_stack = has_dynamic_stack || function->kernel.has_dynamic_stack;
  uint32_t words = (function->kernel.explicit_size + 7) / 8;
  *facts = (lt_gpu_function_facts){function,
                                   function->kernel.most_threads,
                                   function->kernel.wave_size,
                                   function->kernel.team_memory,
                                   {true, words}};
  return LT_OK;
}

lt_status lt_hsa_module_find_function(lt_gpu_module *module, const char *name,
                                      lt_gpu_function_facts *facts) {
  char *symbol;
  if (asprintf(&symbol, "%s.kd", name) < 0) return lt_out_of_memory();
  *facts = (lt_gpu_function_facts){0};
  lt_status status = find_descriptor(module, symbol, facts);
  free(symbol);
  return status;
}

bool lt_hsa_module_holds(lt_gpu_context *context, uintptr_t address) {
  lt_mutex_lock(&context->lock);
  const lt_gpu_module *module = context->modules;
  while (module && (address < module->lowest || address >= module->highest_end))
    module = module->next;
  lt_mutex_unlock(&context->lock);
  return module != NULL;
}
