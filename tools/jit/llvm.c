#include "llvm.h"

#include <dlfcn.h>
#include <stdio.h>

lt_llvm llvm;

static void start_back_end(void *library, const char *name) {
  static const char *const parts[] = {"TargetInfo", "Target", "TargetMC", "AsmPrinter",
                                      "AsmParser"};
  for (size_t i = 0; i < LT_COUNT_OF(parts); i++) {
    char symbol[64];
    snprintf(symbol, sizeof symbol, "LLVMInitialize%s%s", name, parts[i]);
    void (*start)(void) = (void (*)(void))dlsym(library, symbol);
    if (start) start();
  }
}

lt_status lt_llvm_load(const char *path) {
  static const char *const back_ends[] = {"X86", "AArch64", "NVPTX", "AMDGPU"};
  void *library = dlopen(path, RTLD_LAZY | RTLD_LOCAL);
  if (!library) return lt_fail("cannot load LLVM: %s", dlerror());
#define BIND(result, name, parameters)                                                             \
  llvm.name = (__typeof__(llvm.name))dlsym(library, "LLVM" #name);
#define REQUIRE(result, name, parameters)                                                          \
  if (!llvm.name) return lt_fail("%s lacks LLVM" #name, path);
  LT_LLVM_FUNCTIONS(BIND)
  LT_LLVM_NEWER_FUNCTIONS(BIND)
  LT_LLVM_FUNCTIONS(REQUIRE)
  for (size_t i = 0; i < LT_COUNT_OF(back_ends); i++) start_back_end(library, back_ends[i]);
  return LT_OK;
}
