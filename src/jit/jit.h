// What the runtime takes from the module that compiles bitcode images. Any thread may call it, with
// none of the runtime's locks held unless it says otherwise.
#ifndef LIGHTER_JIT_JIT_H
#define LIGHTER_JIT_JIT_H

#include "backend/backend.h"

#define LT_JIT_SYMBOL "lighter_jit"

// From malloc, as each of them is.
typedef LT_VECTOR(char *) lt_words;

static inline LT_MUST_USE bool lt_words_take(lt_words *words, char *word) {
  bool has_room = word && LT_VECTOR_RESERVE(*words, 1);
  if (has_room) LT_VECTOR_NEXT(*words) = word;
  else free(word);
  return has_room;
}

static inline void lt_words_free(lt_words *words) {
  LT_FOR_EACH(char *, word, *words) free(*word);
  LT_VECTOR_FREE(*words);
}

typedef struct {
  lt_bytes bitcode; // from malloc
  lt_words needs;   // the names of the libraries that the host's side of that code lists
  lt_target target;
  const char *processor; // the name of the device's, if this machine has the same; else null
  bool may_specialize;
} lt_jit_request;

typedef struct lt_jit_recipe lt_jit_recipe;   // all that is needed to compile one image
typedef struct lt_specializer lt_specializer; // of that image's kernels on one CPU device

typedef struct {
  // Takes over the bitcode and the needs, also on failure. `native` is from malloc. `*lacks_llvm`
  // is set if that is the failure.
  lt_status (*compile)(lt_jit_request *request, lt_bytes *native, lt_jit_recipe **recipe,
                       bool *lacks_llvm);
  void (*release)(lt_jit_recipe *recipe); // under any lock

  // For an image that the CPU back end has loaded. Null if none of its kernels can be specialized.
  lt_specializer *(*open)(lt_jit_recipe *recipe, lt_backend_device *device,
                          lt_backend_image *image);
  // Before the kernel's first launch.
  void (*watch)(lt_specializer *specializer, const char *name, void *kernel);
  // After the last launch. It does not wait for a compiler that is still running.
  void (*close)(lt_specializer *specializer);
} lt_jit;

#endif
