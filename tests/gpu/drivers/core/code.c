#include "code.h"

#include "simulator/simulator.h"

#include <fcntl.h>
#include <glob.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { MOST_OBJECTS = 64, STUB_SIZE = 32 };

static const void *objects[MOST_OBJECTS];
static int object_count;

static void add_object(const char *path) {
  int file = open(path, O_RDONLY | O_CLOEXEC);
  if (file < 0) return;
  const void *elf = mmap(NULL, (size_t)lseek(file, 0, SEEK_END), PROT_READ, MAP_PRIVATE, file, 0);
  close(file);
  if (elf != MAP_FAILED && object_count < MOST_OBJECTS) objects[object_count++] = elf;
}

static void add_objects_of(const char *program) {
  char pattern[2 * PATH_MAX];
  size_t length = 0;
  for (; *program && length < PATH_MAX; program++) {
    if (strchr("*?[\\", *program)) pattern[length++] = '\\';
    pattern[length++] = *program;
  }
  snprintf(pattern + length, sizeof pattern - length, ".*.code");
  glob_t found = {0};
  if (glob(pattern, 0, NULL, &found) == 0)
    for (size_t i = 0; i < found.gl_pathc; i++) add_object(found.gl_pathv[i]);
  globfree(&found);
}

// Each file is looked at once.
static void consider(const char *path) {
  static struct seen {
    struct seen *next;
    char path[];
  } *newest;
  for (const struct seen *each = newest; each; each = each->next)
    if (strcmp(each->path, path) == 0) return;
  struct seen *added = malloc(sizeof *added + strlen(path) + 1);
  if (!added) abort();
  memcpy(added->path, path, strlen(path) + 1);
  added->next = newest;
  newest = added;
  add_objects_of(path);
}

static int consider_library(struct dl_phdr_info *library, size_t size, void *unused) {
  (void)size, (void)unused;
  if (*library->dlpi_name) consider(library->dlpi_name);
  return 0;
}

static void find_all_objects(void) {
#ifndef __x86_64__
  return;
#endif
  char paths[PATH_MAX] = "", *rest = NULL;
  const char *setting = getenv("STAND_IN_CODE");
  if (readlink("/proc/self/exe", paths, sizeof paths - 1) > 0) consider(paths);
  dl_iterate_phdr(consider_library, NULL);
  snprintf(paths, sizeof paths, "%s", setting ? setting : "");
  for (char *path = strtok_r(paths, ":", &rest); path; path = strtok_r(NULL, ":", &rest))
    consider(path);
}

// One source gives the same kernels for every GPU and compiler, so the rest must decide.
static int likeness(const void *image, size_t size, const void *object) {
  bool is_amd = ((const Elf64_Ehdr *)image)->e_machine == EM_AMDGPU;
  const Elf64_Sym *label = core_elf_symbol(object, is_amd ? "gpu.amd" : "gpu.nvidia");
  if (!label) return 0;
  int shared = 0, lacking = 0;
  symbol_table table = elf_symbols(object);
  for (const Elf64_Sym *symbol = table.first; symbol != table.end; symbol++) {
    const char *name = table.names + symbol->st_name;
    if (!symbol->st_size || ELF64_ST_BIND(symbol->st_info) == STB_LOCAL) continue;
    if (core_elf_symbol(image, name)) shared++;
    else lacking += strncmp(name, "gpu.", strlen("gpu.")) != 0;
  }
  const char *arch = elf_contents(object, label);
  bool names_arch = memmem(image, size, arch, strlen(arch));
  return shared ? (shared << 12) - 2 * lacking + names_arch : 0;
}

static bool is_shared(const void *object, int section) {
  return &elf_sections(object)[section] == core_elf_section(object, ".bss.shared");
}

static int section_count(const void *object) { return ((const Elf64_Ehdr *)object)->e_shnum; }

device_code code_find(const void *image, size_t size) {
  find_all_objects();
  device_code code = {0};
  for (int i = 0, most = 0; i < object_count; i++) {
    int score = likeness(image, size, objects[i]);
    if (score > most) code.object = objects[i], most = score;
  }
  if (!code.object) return code;
  code.places = calloc((size_t)section_count(code.object), sizeof *code.places);
  if (!code.places) abort();
  for (int i = 0; i < section_count(code.object); i++) {
    const Elf64_Shdr *section = &elf_sections(code.object)[i];
    if (is_shared(code.object, i)) code.shared_size = section->sh_size;
    else if (section->sh_flags & SHF_ALLOC) {
      size_t alignment = section->sh_addralign ? section->sh_addralign : 1;
      code.places[i] = (code.size + alignment - 1) / alignment * alignment;
      code.size = code.places[i] + section->sh_size;
    }
  }
  symbol_table table = elf_symbols(code.object);
  code.stubs = code.size;
  code.size += (size_t)(table.end - table.first) * STUB_SIZE;
  return code;
}

void code_place(device_code *code, uintptr_t base) {
  code->stubs += base;
  for (int i = 0; i < section_count(code->object); i++) {
    const Elf64_Shdr *section = &elf_sections(code->object)[i];
    code->places[i] += is_shared(code->object, i) ? simulated_shared_memory() : base;
    if (section->sh_flags & SHF_ALLOC && section->sh_type != SHT_NOBITS)
      memcpy((void *)code->places[i], (const char *)code->object + section->sh_offset,
             section->sh_size);
  }
}

uintptr_t code_address(const device_code *code, const Elf64_Sym *symbol) {
  return (symbol->st_shndx < SHN_LORESERVE ? code->places[symbol->st_shndx] : 0) + symbol->st_value;
}

// mov $name, %rdi; mov $simulated_lack, %rax; jmp *%rax
static uintptr_t write_stub(uintptr_t place, const char *name) {
  struct __attribute__((packed)) {
    uint16_t first;
    const char *name;
    uint16_t second;
    void (*function)(const char *);
    uint16_t third;
  } stub = {0xbf48, name, 0xb848, simulated_lack, 0xe0ff};
  return (uintptr_t)memcpy((void *)place, &stub, sizeof stub);
}

// Names without the prefix are those of the x86 back end's own helpers, such as fma or __divti3.
static uintptr_t resolve(const device_code *code, symbol_table table, size_t index) {
  const Elf64_Sym *symbol = &table.first[index];
  if (symbol->st_shndx != SHN_UNDEF) return code_address(code, symbol);
  const char *name = table.names + symbol->st_name;
  bool is_gpus = strncmp(name, "gpu.", strlen("gpu.")) == 0;
  void *found = simulated_import(name);
  if (!found && !is_gpus) found = core_find_symbol(name);
  if (found || ELF64_ST_BIND(symbol->st_info) == STB_WEAK) return (uintptr_t)found;
  return write_stub(code->stubs + index * STUB_SIZE, is_gpus ? name + strlen("gpu.") : name);
}

static void relocate_one(const Elf64_Rela *relocation, uintptr_t section, uintptr_t target) {
  uintptr_t place = section + relocation->r_offset;
  uintptr_t value = target + (uintptr_t)relocation->r_addend;
  uint32_t type = ELF64_R_TYPE(relocation->r_info);
  if (type == R_X86_64_PC32 || type == R_X86_64_PLT32) value -= place;
  if (type == R_X86_64_64) memcpy((void *)place, &value, sizeof value);
  else if ((type == R_X86_64_32 || type == R_X86_64_32S || type == R_X86_64_PC32 ||
            type == R_X86_64_PLT32) &&
           (intptr_t)value == (int32_t)value)
    memcpy((void *)place, &value, sizeof(int32_t));
  else core_reject("the code has a relocation of type %u that the core cannot apply", type);
}

void code_relocate(const device_code *code) {
  const Elf64_Shdr *sections = elf_sections(code->object);
  symbol_table table = elf_symbols(code->object);
  size_t count = (size_t)(table.end - table.first);
  uintptr_t *targets = calloc(count, sizeof *targets);
  if (!targets) abort();
  for (size_t i = 1; i < count; i++) targets[i] = resolve(code, table, i);
  for (int i = 0; i < section_count(code->object); i++) {
    if (sections[i].sh_type != SHT_RELA || !(sections[sections[i].sh_info].sh_flags & SHF_ALLOC))
      continue;
    const Elf64_Rela *first = (const void *)((const char *)code->object + sections[i].sh_offset);
    const Elf64_Rela *end = (const void *)((const char *)first + sections[i].sh_size);
    for (const Elf64_Rela *each = first; each < end; each++)
      relocate_one(each, code->places[sections[i].sh_info], targets[ELF64_R_SYM(each->r_info)]);
  }
  free(targets);
}
