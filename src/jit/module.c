#include "jit/recipe.h"
#include "jit/specializer.h"

static lt_status compile(lt_jit_request *request, lt_bytes *native, lt_jit_recipe **made,
                         bool *lacks_llvm) {
  lt_jit_recipe *recipe = NULL;
  lt_status status = lt_recipe_create(request, &recipe, lacks_llvm);
  if (status) return status;
  status = lt_recipe_make_image(recipe, native, lacks_llvm);
  if (status) lt_recipe_release(recipe);
  else *made = recipe;
  return status;
}

__attribute__((visibility("default"))) const lt_jit lighter_jit = {
    .compile = compile,
    .release = lt_recipe_release,
    .open = lt_specializer_open,
    .watch = lt_specializer_watch,
    .close = lt_specializer_close,
};
