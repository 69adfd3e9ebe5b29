#include "host/libomp/libomp.h"

#include "base/object.h"

#include <dlfcn.h>
#include <string.h>

const lt_ident lt_no_ident = {.flags = LT_IDENT_KMPC, .site = ";unknown;unknown;0;0;;"};

bool lt_libomp_has(const void *routine) {
  static _Atomic uintptr_t begin, end;
  lt_object libomp;
  if (routine && !end && lt_object_containing((uintptr_t)__kmpc_get_target_offload, &libomp)) {
    begin = libomp.bias;
    end = lt_object_end(&libomp);
  }
  return routine && (uintptr_t)routine >= begin && (uintptr_t)routine < end;
}

static const char marker[] = "__kmpc_global_thread_num";

// The loader has made the addresses in the worker's dynamic section absolute.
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
// left Lighter's weak imports null. The one that says "libomp is there" is bound last.
lt_status lt_libomp_adopt(void *libomp) {
  if (lt_libomp_is_loaded() || !dlsym(libomp, marker)) return LT_OK;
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

int32_t lt_empty_task(int32_t thread, lt_omp_task *task) { return (void)thread, (void)task, 0; }

void lt_icvs_read_team_size(lt_task_icvs *icvs) {
  icvs->threads = omp_get_max_threads();
  icvs->dynamic = omp_get_dynamic();
  icvs->max_active_levels = omp_get_max_active_levels();
}

void lt_icvs_read(lt_task_icvs *icvs) {
  lt_icvs_read_team_size(icvs);
  icvs->default_device = omp_get_default_device();
  icvs->allocator = omp_get_default_allocator();
  omp_get_schedule(&icvs->schedule, &icvs->chunk);
}

void lt_icvs_change(const lt_task_icvs *current, const lt_task_icvs *wanted) {
  if (wanted->threads != current->threads) omp_set_num_threads(wanted->threads);
  if (wanted->dynamic != current->dynamic) omp_set_dynamic(wanted->dynamic);
  if (wanted->max_active_levels != current->max_active_levels)
    omp_set_max_active_levels(wanted->max_active_levels);
  if (wanted->default_device != current->default_device)
    omp_set_default_device(wanted->default_device);
  if (wanted->allocator != current->allocator) omp_set_default_allocator(wanted->allocator);
  if (wanted->schedule != current->schedule || wanted->chunk != current->chunk)
    omp_set_schedule(wanted->schedule, wanted->chunk);
}
