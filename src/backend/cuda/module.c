// Cubins and PTX, loaded as CUDA modules. The handles are CUDA's own.
#include "backend/cuda/driver.h"

lt_status lt_cuda_load(lt_gpu_context *context, const lt_image *image, lt_gpu_module **module) {
  (void)context;
  // The driver reads PTX up to a null byte, which the image need not have.
  char *text = image->format == LT_IMAGE_PTX
                   ? strndup((const char *)image->bytes.at, image->bytes.size)
                   : NULL;
  if (image->format == LT_IMAGE_PTX && !text) return lt_out_of_memory();
  char log[400] = "";
  int options[] = {LT_CUDA_LOG_BUFFER, LT_CUDA_LOG_SIZE};
  void *values[] = {log, (void *)(sizeof log - 1)}, *loaded = NULL;
  lt_status status =
      LT_CUDA(cuModuleLoadDataEx, &loaded, text ? text : (const char *)image->bytes.at,
              LT_COUNT_OF(options), options, values);
  free(text);
  if (!status) *module = loaded;
  log[strcspn(log, "\n")] = '\0';
  return status && *log ? lt_status_wrap(status, "%s", log) : status;
}

void lt_cuda_unload(lt_gpu_module *module) { lt_cuda.cuModuleUnload(module); }

lt_status lt_cuda_find_global(lt_gpu_module *module, const char *name, lt_range *global) {
  int result = lt_cuda.cuModuleGetGlobal_v2(&global->address, &global->size, module, name);
  if (result != LT_CUDA_NOT_FOUND) return lt_cuda_check("cuModuleGetGlobal", result);
  *global = (lt_range){0};
  return LT_OK;
}

lt_status lt_cuda_find_function(lt_gpu_module *module, const char *name,
                                lt_gpu_function_facts *facts) {
  void *function = NULL;
  int result = lt_cuda.cuModuleGetFunction(&function, module, name), threads, memory;
  *facts = (lt_gpu_function_facts){0};
  if (result == LT_CUDA_NOT_FOUND) return LT_OK;
  LT_TRY(lt_cuda_check("cuModuleGetFunction", result));
  LT_TRY(LT_CUDA(cuFuncGetAttribute, &threads, LT_CUDA_FUNCTION_MOST_THREADS, function));
  LT_TRY(LT_CUDA(cuFuncGetAttribute, &memory, LT_CUDA_FUNCTION_STATIC_MEMORY, function));
  *facts = (lt_gpu_function_facts){function, (uint32_t)threads, 0, (uint32_t)memory};
  return LT_OK;
}
