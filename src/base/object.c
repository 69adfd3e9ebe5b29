#include "base/object.h"

#include "base/pages.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

typedef struct {
  uintptr_t address;
  lt_object *found;
  bool is_found;
} search;

lt_mutex lt_object_walk_lock;

const ElfW(Phdr) *lt_object_segment(const lt_object *object, uintptr_t address, size_t size,
                                    unsigned flags) {
  for (size_t i = 0; i < object->segment_count; i++) {
    const ElfW(Phdr) *segment = &object->segments[i];
    if (segment->p_type == PT_LOAD && (segment->p_flags & flags) == flags &&
        lt_fits(address - object->bias - segment->p_vaddr, size, segment->p_memsz))
      return segment;
  }
  return NULL;
}

typedef struct {
  bool (*visit)(const lt_object *object, void *argument);
  void *argument;
  uint64_t loads;
} walk;

static int visit_object(struct dl_phdr_info *info, LT_UNUSED size_t info_size, void *argument) {
  walk *state = argument;
  lt_object object = {info->dlpi_name, info->dlpi_addr, info->dlpi_phdr, info->dlpi_phnum};
  state->loads = info->dlpi_adds;
  return !state->visit || !state->visit(&object, state->argument);
}

uint64_t lt_objects_visit(bool (*visit)(const lt_object *object, void *argument), void *argument) {
  walk state = {visit, argument, 0};
  lt_mutex_lock(&lt_object_walk_lock);
  dl_iterate_phdr(visit_object, &state);
  lt_mutex_unlock(&lt_object_walk_lock);
  return state.loads;
}

static bool is_another(const lt_object *object, void *argument) {
  search *wanted = argument;
  wanted->is_found = lt_object_holds(object, wanted->address, 1, 0);
  if (wanted->is_found) *wanted->found = *object;
  return !wanted->is_found;
}

static const ElfW(Phdr) *find_segment(const lt_object *object, unsigned type) {
  for (size_t i = 0; i < object->segment_count; i++)
    if (object->segments[i].p_type == type) return &object->segments[i];
  return NULL;
}

#if __GLIBC_PREREQ(2, 35)
// Weak, or programs could not link to the runtime from a toolchain with an older C library.
#pragma weak _dl_find_object

// Linkers put the program headers at the start of the first page, though nothing makes them.
static bool find_without_a_walk(uintptr_t address, lt_object *object) {
  struct dl_find_object found;
  if (!_dl_find_object || _dl_find_object((void *)address, &found) != 0) return false;
  const struct link_map *link = found.dlfo_link_map;
  const ElfW(Ehdr) *header = found.dlfo_map_start;
  if ((uintptr_t)header % lt_page_size() || memcmp(header, ELFMAG, SELFMAG) != 0 ||
      header->e_phoff != sizeof *header ||
      !lt_fits(header->e_phoff, header->e_phnum * sizeof(ElfW(Phdr)), lt_page_size()))
    return false;
  lt_object candidate = {link->l_name, link->l_addr, (const void *)(header + 1), header->e_phnum};
  const ElfW(Phdr) *dynamic = find_segment(&candidate, PT_DYNAMIC);
  if (!dynamic || link->l_addr + dynamic->p_vaddr != (uintptr_t)link->l_ld ||
      !lt_object_holds(&candidate, address, 1, 0))
    return false;
  *object = candidate;
  return true;
}
#else
#define find_without_a_walk(address, object) false
#endif

bool lt_object_containing(uintptr_t address, lt_object *object) {
  if (find_without_a_walk(address, object)) return true;
  search wanted = {address, object, false};
  lt_objects_visit(is_another, &wanted);
  return wanted.is_found;
}

uintptr_t lt_object_identity(const lt_object *object) {
  const ElfW(Phdr) *dynamic = find_segment(object, PT_DYNAMIC);
  return dynamic ? object->bias + dynamic->p_vaddr : 0;
}

// A worker's libomp comes from /proc/self if its path has a space.
bool lt_object_is_image(const lt_object *object) {
  if (strncmp(object->path, "/proc/", strlen("/proc/")) == 0)
    return object->path[strlen("/proc/")] != 's';
  return strstr(object->path, "/" LT_IMAGE_FILE_NAME) != NULL;
}

bool lt_object_is_constant(const lt_object *object, uintptr_t address) {
  const ElfW(Phdr) *relro = find_segment(object, PT_GNU_RELRO);
  return !lt_object_holds(object, address, 1, PF_W) ||
         (relro && address - object->bias - relro->p_vaddr < relro->p_memsz);
}

bool lt_address_is_constant(uintptr_t address) {
  lt_object object;
#if __GLIBC_PREREQ(2, 35)
  struct dl_find_object found;
  if (_dl_find_object && _dl_find_object((void *)address, &found) != 0) return false;
#endif
  return lt_object_containing(address, &object) && lt_object_is_constant(&object, address);
}

uintptr_t lt_object_end(const lt_object *object) {
  uintptr_t end = 0;
  for (size_t i = 0; i < object->segment_count; i++)
    if (object->segments[i].p_type == PT_LOAD)
      end = LT_MAX(end, object->segments[i].p_vaddr + object->segments[i].p_memsz);
  return object->bias + end;
}

uintptr_t lt_object_dynamic(const lt_object *object, long tag) {
  const ElfW(Phdr) *segment = find_segment(object, PT_DYNAMIC);
  if (!segment) return 0;
  const ElfW(Dyn) *entry = (const ElfW(Dyn) *)(object->bias + segment->p_vaddr);
  while (entry->d_tag != DT_NULL && entry->d_tag != tag) entry++;
  return entry->d_tag == tag ? entry->d_un.d_val : 0;
}

// The loader adds the bias to these, unless they are read-only.
static const void *table_at(const lt_object *object, long tag) {
  uintptr_t address = lt_object_dynamic(object, tag);
  if (address && !lt_object_holds(object, address, 1, PF_R)) address += object->bias;
  return (const void *)address;
}

void lt_object_imports(const lt_object *object, const char *prefix,
                       void (*visit)(lt_object_import import, void *argument), void *argument) {
  const ElfW(Sym) *symbols = table_at(object, DT_SYMTAB);
  const char *names = table_at(object, DT_STRTAB);
  const ElfW(Half) *versions = table_at(object, DT_VERSYM);
  size_t prefix_length = strlen(prefix);
  // Relocations with no symbol come first, and are most.
  const struct {
    const ElfW(Rela) *at;
    size_t first, size;
  } tables[] = {{table_at(object, DT_JMPREL), 0, lt_object_dynamic(object, DT_PLTRELSZ)},
                {table_at(object, DT_RELA), lt_object_dynamic(object, DT_RELACOUNT),
                 lt_object_dynamic(object, DT_RELASZ)}};
  for (size_t table = 0; symbols && names && table < LT_COUNT_OF(tables); table++) {
    const ElfW(Rela) *relocations = tables[table].at;
    for (size_t i = tables[table].first;
         relocations && i < tables[table].size / sizeof *relocations; i++) {
      const ElfW(Sym) *symbol = &symbols[ELF64_R_SYM(relocations[i].r_info)];
      uintptr_t slot = object->bias + relocations[i].r_offset;
      if (symbol != symbols && strncmp(names + symbol->st_name, prefix, prefix_length) == 0 &&
          slot % sizeof slot == 0 && lt_object_holds(object, slot, sizeof slot, PF_W))
        visit((lt_object_import){names + symbol->st_name, (void **)slot,
                                 symbol->st_shndx != SHN_UNDEF,
                                 versions && symbol->st_shndx == SHN_UNDEF &&
                                     versions[symbol - symbols] > VER_NDX_GLOBAL},
              argument);
    }
  }
}

static int set_relro_access(const lt_object *object, int access) {
  const ElfW(Phdr) *relro = find_segment(object, PT_GNU_RELRO);
  if (!relro) return 0;
  // The loader rounds both ends down, which leaves a last, shared page writable.
  uintptr_t page_mask = ~(uintptr_t)(lt_page_size() - 1), start = object->bias + relro->p_vaddr;
  uintptr_t first = start & page_mask, last = (start + relro->p_memsz) & page_mask;
  return mprotect((void *)first, last - first, access);
}

lt_status lt_object_unprotect(const lt_object *object) {
  if (set_relro_access(object, PROT_READ | PROT_WRITE) == 0) return LT_OK;
  return lt_fail("mprotect failed: %s", strerror(errno));
}

void lt_object_protect(const lt_object *object) { set_relro_access(object, PROT_READ); }

void lt_object_pin(const lt_object *object) {
  if (*object->path) dlopen(object->path, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE);
}

bool lt_object_path_of(const void *address, char path[PATH_MAX]) {
  Dl_info symbol;
  struct link_map *link = NULL;
  char folder[PATH_MAX] = "";
  if (!dladdr1(address, &symbol, (void **)&link, RTLD_DL_LINKMAP) || !link) return false;
  const char *name = strrchr(link->l_name, '/');
  if (!name) return false;
  // The loader made its folder absolute when it loaded it. glibc's handles are its link maps.
  if (*link->l_name == '/' || dlinfo(link, RTLD_DI_ORIGIN, folder) != 0) name = link->l_name;
  return snprintf(path, PATH_MAX, "%s%s", folder, name) < PATH_MAX;
}

static uintptr_t look_up_in(const char *path, const char *name) {
  void *handle = dlopen(path, RTLD_LAZY | RTLD_NOLOAD);
  void *symbol = handle ? dlsym(handle, name) : NULL;
  if (handle) dlclose(handle);
  if (!symbol) dlerror();
  return (uintptr_t)symbol;
}

uintptr_t lt_object_look_up(const void *user, const char *name) {
  char path[PATH_MAX];
  uintptr_t address = look_up_in(NULL, name);
  return address || !lt_object_path_of(user, path) ? address : look_up_in(path, name);
}

void lt_object_path_beside_lighter(const char *name, char path[PATH_MAX]) {
  static const char anchor = 0;
  bool is_known = lt_object_path_of(&anchor, path) || realpath("/proc/self/exe", path);
  char *folder_end = is_known ? strrchr(path, '/') + 1 : path;
  snprintf(folder_end, (size_t)(path + PATH_MAX - folder_end), "%s", name);
}
