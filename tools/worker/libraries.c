#include "libraries.h"

#include "base/mutex.h"
#include "base/object.h"
#include "confinement.h"
#include "host/libomp.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

void (*lt_libraries_after_load)(void);

static const char marker[] = "__kmpc_global_thread_num";

// The loader has made the addresses in this program's dynamic section absolute.
static void bind_imports(const lt_object *self, void *libomp, long table_tag, bool binds_marker) {
  const ElfW(Rela) *table = (const ElfW(Rela) *)lt_object_dynamic(self, table_tag);
  const ElfW(Sym) *symbols = (const ElfW(Sym) *)lt_object_dynamic(self, DT_SYMTAB);
  const char *names = (const char *)lt_object_dynamic(self, DT_STRTAB);
  size_t size = lt_object_dynamic(self, table_tag == DT_RELA ? DT_RELASZ : DT_PLTRELSZ);
  for (size_t i = 0; i < size / sizeof *table; i++) {
    const ElfW(Sym) *symbol = &symbols[ELF64_R_SYM(table[i].r_info)];
    const char *name = names + symbol->st_name;
    if (symbol->st_shndx != SHN_UNDEF || ELF64_ST_BIND(symbol->st_info) != STB_WEAK ||
        !(strstr(name, "kmp") || strstr(name, "omp_")) ||
        (strcmp(name, marker) == 0) != binds_marker)
      continue;
    *(void *_Atomic *)(self->bias + table[i].r_offset) = dlsym(libomp, name);
  }
}

// A worker in an MPI job starts before it can know which libomp the program has, so the loader
// left the CPU back end's weak imports null. The one that says "libomp is there" is bound last.
static lt_status adopt_libomp(void *libomp) {
  lt_object self;
  if (!lt_object_containing((uintptr_t)marker, &self))
    return lt_fail("it cannot find its own code");
  LT_TRY(lt_object_unprotect(&self));
  for (int binds_marker = 0; binds_marker < 2; binds_marker++) {
    bind_imports(&self, libomp, DT_JMPREL, binds_marker);
    bind_imports(&self, libomp, DT_RELA, binds_marker);
  }
  lt_object_protect(&self);
  return LT_OK;
}

typedef struct {
  const char *path;
  int flags;
  void *library;
} opening;

static void open_library(void *argument) {
  opening *wanted = argument;
  const char *name = strrchr(wanted->path, '/');
  wanted->library = dlopen(wanted->path, wanted->flags);
  // Another node may keep it elsewhere.
  if (!wanted->library && name) wanted->library = dlopen(name + 1, wanted->flags);
}

lt_status lt_libraries_open(const char *path, bool is_programs) {
  static lt_mutex lock;
  opening wanted = {path, RTLD_LAZY | RTLD_GLOBAL | (is_programs ? RTLD_NOLOAD : 0), NULL};
  open_library(&wanted);
  if (!wanted.library && is_programs) {
    wanted.flags &= ~RTLD_NOLOAD;
    LT_TRY(lt_confinement_run(open_library, &wanted));
    if (wanted.library && lt_libraries_after_load) lt_libraries_after_load();
  }
  void *library = wanted.library;
  lt_mutex_lock(&lock);
  bool brings_libomp = library && !lt_libomp_is_loaded() && dlsym(library, marker);
  lt_status status = brings_libomp ? adopt_libomp(library) : LT_OK;
  lt_mutex_unlock(&lock);
  dlerror();
  return status;
}

bool lt_libraries_subdue(void) {
  // Their constructors must start no devices of their own.
  if (setenv("OMP_TARGET_OFFLOAD", "disabled", 1) != 0) return false;
  // Tools and reports would otherwise run twice.
  unsetenv("OMP_DISPLAY_ENV");
  unsetenv("KMP_SETTINGS");
  return setenv("OMP_TOOL", "disabled", 1) == 0;
}
