// Getting an image or one of its variants, from the cache or from lighter-jit.
#ifndef LIGHTER_JIT_RECIPE_H
#define LIGHTER_JIT_RECIPE_H

#include "jit/cache.h"
#include "jit/jit.h"

// It never changes, and refers to nothing of the program's.
struct lt_jit_recipe {
  atomic_int users;
  lt_bytes bitcode;
  lt_target target;
  lt_words command, libraries, environment;
  char *input;      // a file that takes the bitcode's place, or null
  char *cache;      // its folder, or null
  lt_cache_key key; // stands for all that the image depends on
};

// As `compile` in jit.h.
LT_MUST_USE lt_status lt_recipe_create(lt_jit_request *request, lt_jit_recipe **recipe,
                                       bool *lacks_llvm);
void lt_recipe_release(lt_jit_recipe *recipe);

LT_MUST_USE lt_status lt_recipe_make_image(const lt_jit_recipe *recipe, lt_bytes *native,
                                           bool *lacks_llvm);

// Only on a thread of Lighter's own. `values` are as "1=4,3=65536".
LT_MUST_USE lt_status lt_recipe_make_variant(const lt_jit_recipe *recipe, const char *kernel,
                                             const char *values, lt_bytes *native);

// A line on stderr, if LIGHTER_JIT_VERBOSE asks for it.
#define LT_JIT_SAY(format, ...)                                                                    \
  (lt_setting_value(LT_SETTING_JIT_VERBOSE) ? lt_log_report("lighter: jit: " format, __VA_ARGS__)  \
                                            : (void)0)

#endif
