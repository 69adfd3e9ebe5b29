// Code objects that are loaded on a GPU.
#ifndef LIGHTER_BACKEND_HSA_MODULE_H
#define LIGHTER_BACKEND_HSA_MODULE_H

#include "backend/hsa/context.h"
#include "image/amd_kernels.h"

struct lt_gpu_function {
  lt_amd_kernel kernel;
  _Atomic uint64_t descriptor;   // its address on the device
  atomic_bool has_dynamic_stack; // in v4, only the descriptor says so
  bool has_hidden_grid;          // from code object v5 on
};

LT_MUST_USE lt_status lt_hsa_module_load(lt_gpu_context *context, const lt_image *image,
                                         lt_gpu_module **module);
void lt_hsa_module_unload(lt_gpu_module *module);
lt_status lt_hsa_module_find_global(lt_gpu_module *module, const char *name, lt_range *global);
LT_MUST_USE lt_status lt_hsa_module_find_function(lt_gpu_module *module, const char *name,
                                                  lt_gpu_function_facts *facts);

// Whether the address is among the variables of a module, which no other GPU can reach.
bool lt_hsa_module_holds(lt_gpu_context *context, uintptr_t address);

#endif
