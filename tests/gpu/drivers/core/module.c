#include "arena.h"
#include "code.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

// Enough for an AMD kernel descriptor. The gap keeps an overrun from landing in the next global.
enum { ALIGNMENT = 64 };

static size_t room_for(size_t size) { return (size / ALIGNMENT + 2) * ALIGNMENT; }

// A team's shared variables are symbols too, but the host cannot name them.
static bool is_global(const void *image, const Elf64_Sym *symbol) {
  return ELF64_ST_TYPE(symbol->st_info) == STT_OBJECT && symbol->st_size &&
         symbol->st_shndx != SHN_UNDEF && symbol->st_shndx < SHN_LORESERVE &&
         !(elf_sections(image)[symbol->st_shndx].sh_flags & SHF_INFO_LINK);
}

// A variable lives where the code looks for it. Local names may mean different things.
static void add_global(core_module *module, const Elf64_Sym *symbol, const char *name,
                       uintptr_t *spare) {
  const device_code *code = &module->code;
  bool is_common = code->object && ELF64_ST_BIND(symbol->st_info) != STB_LOCAL;
  const Elf64_Sym *own = is_common ? core_elf_symbol(code->object, name) : NULL;
  uintptr_t address = own && own->st_size == symbol->st_size ? code_address(code, own) : 0;
  if (!address || !arena_overlaps(address, 1)) { // as for a team's variable
    address = *spare;
    *spare += room_for(symbol->st_size);
  }
  const void *contents = elf_contents(module->image, symbol);
  if (contents) memcpy((void *)address, contents, symbol->st_size);
  else memset((void *)address, 0, symbol->st_size);
  module->globals[module->global_count++] =
      memory_add_global(module->device, address, symbol->st_size, name);
}

// PTX spells a dot as _$_, and more follows the function's name.
static bool names_function(const char *text, const char *function) {
  for (; *function; function++) {
    size_t length = *function == '.' ? 3 : 1;
    if (strncmp(text, *function == '.' ? "_$_" : function, length) != 0) return false;
    text += length;
  }
  return *text == '_' && strchr(text + 1, '_') == strrchr(text + 1, '_');
}

// NVIDIA's loader stores a function's address in each of these.
static void fill_structor_cell(const core_module *module, const core_block *cell) {
  static const char constructor[] = "__init_array_object_", destructor[] = "__fini_array_object_";
  if (strncmp(cell->name, constructor, strlen(constructor)) != 0 &&
      strncmp(cell->name, destructor, strlen(destructor)) != 0)
    return;
  symbol_table table = elf_symbols(module->code.object);
  for (const Elf64_Sym *symbol = table.first; symbol != table.end; symbol++)
    if (ELF64_ST_TYPE(symbol->st_info) == STT_FUNC &&
        names_function(cell->name + strlen(constructor), table.names + symbol->st_name))
      *(uintptr_t *)cell->address = code_address(&module->code, symbol);
}

core_module *core_module_load(core_device *device, const void *elf, size_t size) {
  core_module *module = malloc(sizeof *module);
  void *image = malloc(size);
  if (!module || !image) abort();
  memcpy(image, elf, size);
  *module = (core_module){.device = device, .image = image, .code = code_find(image, size)};
  symbol_table table = elf_symbols(image);
  size_t code_room = module->size = room_for(module->code.size);
  for (const Elf64_Sym *symbol = table.first; symbol != table.end; symbol++)
    if (is_global(image, symbol)) module->size += room_for(symbol->st_size);
  module->globals = (core_block **)calloc((size_t)(table.end - table.first) + 1, sizeof(void *));
  module->base = arena_take(module->size);

  arena_protect(module->base, module->size, PROT_READ | PROT_WRITE);
  if (module->code.object) code_place(&module->code, module->base);
  uintptr_t spare = module->base + code_room;
  for (const Elf64_Sym *symbol = table.first; symbol != table.end; symbol++)
    if (is_global(image, symbol)) add_global(module, symbol, table.names + symbol->st_name, &spare);
  // Last, so that pointers among the initial contents lead into the code.
  if (module->code.object) code_relocate(&module->code);
  for (size_t i = 0; module->code.object && i < module->global_count; i++)
    fill_structor_cell(module, module->globals[i]);
  arena_protect(module->base, module->size, PROT_NONE);

  core_count("module", 1);
  core_trace("load", "\"device\":\"%s\",\"size\":%zu,\"flags\":%u", device->name, size,
             ((const Elf64_Ehdr *)image)->e_flags);
  return module;
}

void core_module_unload(core_module *module) {
  core_count("module", -1);
  core_trace("unload", "\"device\":\"%s\"", module->device->name);
  while (module->global_count) core_release(module->globals[--module->global_count]);
  arena_discard(module->base, module->size);
  free((void *)module->globals);
  free(module->code.places);
  free(module->image);
  free(module);
}

const void *core_module_image(const core_module *module) { return module->image; }

core_block *core_module_global(const core_module *module, const char *name) {
  for (size_t i = 0; i < module->global_count; i++)
    if (strcmp(module->globals[i]->name, name) == 0) return module->globals[i];
  return NULL;
}
