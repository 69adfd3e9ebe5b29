#include "runtime/compiled.h"

#include "base/module.h"
#include "jit/jit.h"
#include "runtime/registry.h"

lt_status lt_compiled_image(const lt_load *load, const lt_image **image) {
  const void *table = NULL;
  lt_bytes native;
  LT_TRY(lt_module_load(LIGHTER_JIT_FILE, LT_JIT_SYMBOL, &table));
  LT_TRY(((const lt_jit *)table)->compile((*image)->bytes, load->device->traits.target, &native));
  lt_compiled *compiled = calloc(1, sizeof *compiled);
  if (!compiled) return lt_out_of_memory();
  LT_TRY(lt_image_open(native, native, &compiled->image));
  compiled->image.is_compiled = true;
  compiled->image.has_container = (*image)->has_container;
  lt_registry_lock();
  compiled->next = load->library->compiled;
  load->library->compiled = compiled;
  lt_registry_unlock();
  *image = &compiled->image;
  return LT_OK;
}
