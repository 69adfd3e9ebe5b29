// What answers to the name libgomp.so.1 under `lighter run`. It lists the real one, to which all
// but the offloading routines bind. Many programs use libgomp and never offload, so the runtime is
// only loaded by the first call of one of those.
#include "front/gcc/entries.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
  void *_Atomic target;
  const char *name;
} slot;

// Each entry is a jump, which leaves the arguments and the caller's address as they are.
#define DEFINE(name, version)                                                                      \
  __asm__(".pushsection .data\n .balign 8\n"                                                       \
          "1: .quad first_call, 2f\n"                                                              \
          "2: .asciz \"" #name "\"\n .popsection\n"                                                \
          ".pushsection .text\n .globl " #name "\n .type " #name ", @function\n"                   \
          ".symver " #name ", " #name "@@@" version "\n" #name ": endbr64\n"                       \
          "lea 1b(%rip), %r11\n jmp *(%r11)\n .size " #name ", . - " #name "\n .popsection");
LT_GCC_ENTRIES(DEFINE)

// None of them takes a floating-point argument.
__asm__(".pushsection .text\n first_call: .cfi_startproc\n endbr64\n"
        ".irp saved, rax, rdi, rsi, rdx, rcx, r8, r9\n"
        "push %\\saved\n .cfi_adjust_cfa_offset 8\n .endr\n"
        "mov %r11, %rdi\n call resolve\n mov %rax, %r11\n"
        ".irp saved, r9, r8, rcx, rdx, rsi, rdi, rax\n"
        "pop %\\saved\n .cfi_adjust_cfa_offset -8\n .endr\n"
        "jmp *%r11\n .cfi_endproc\n .popsection");

static void *need(void *found) {
  if (found) return found;
  fprintf(stderr, "lighter: error: cannot load the runtime: %s\n", dlerror());
  _Exit(EXIT_FAILURE);
}

// No lock is held here, since a constructor, with the loader's, may come this way too.
static __attribute__((used)) void *resolve(slot *entry) {
  char path[PATH_MAX + sizeof LIGHTER_RUNTIME_FILE], name[80];
  Dl_info self = {0};
  dladdr(entry, &self);
  snprintf(path, sizeof path, "%.*s" LIGHTER_RUNTIME_FILE,
           (int)(basename(self.dli_fname) - self.dli_fname), self.dli_fname);
  void *runtime = need(dlopen(path, RTLD_NOW | RTLD_LOCAL));
  if (!((bool (*)(void))need(dlsym(runtime, LT_GCC_START)))())
    return entry->target = need(dlsym(need(dlopen(LIGHTER_GOMP_ALIAS, RTLD_LAZY)), entry->name));
  snprintf(name, sizeof name, LT_GCC_PREFIX "%s", entry->name);
  void *found = dlsym(runtime, name);
  return entry->target = found ? found : need(dlsym(runtime, entry->name));
}
