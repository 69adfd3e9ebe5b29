#include "executables.h"

enum { NOTE_OF_METADATA = 32 };

static lt_bytes section(lt_bytes image, const char *name) {
  const Elf64_Shdr *found = core_elf_section(image.at, name);
  return found ? lt_bytes_part(image, found->sh_offset, found->sh_size) : (lt_bytes){0};
}

static lt_bytes metadata_note(lt_bytes image) {
  Elf64_Nhdr header;
  for (lt_bytes rest = section(image, ".note"); lt_bytes_read(rest, 0, &header, sizeof header);) {
    rest = lt_bytes_from(rest, sizeof header + ((header.n_namesz + 3UL) & ~3UL));
    if (header.n_type == NOTE_OF_METADATA) return lt_bytes_part(rest, 0, header.n_descsz);
    rest = lt_bytes_from(rest, (header.n_descsz + 3UL) & ~3UL);
  }
  return (lt_bytes){0};
}

static bool describe_kernel(symbol *kernel, lt_bytes image) {
  size_t length = strlen(kernel->name) - strlen(".kd");
  kernel->kernel_name = memcpy(allocate(length + 1), kernel->name, length);
  return core_read(&kernel->descriptor, kernel->address, sizeof kernel->descriptor) &&
         read_kernel_metadata(metadata_note(image), kernel->name, &kernel->metadata);
}

// Only the dynamic table counts, and of it only objects: a kernel's own name finds nothing.
hsa_status_t add_symbols(executable *owner, const loaded_code *loaded) {
  lt_bytes image = loaded->code->copy, table = section(image, ".dynsym"),
           names = section(image, ".dynstr");
  Elf64_Sym entry;
  for (size_t i = 1; lt_bytes_read(table, i * sizeof entry, &entry, sizeof entry); i++) {
    REQUIRE(entry.st_name < names.size, INVALID_CODE_OBJECT, "a symbol has no name");
    const char *name = (const char *)names.at + entry.st_name, *suffix = strrchr(name, '.');
    REQUIRE(entry.st_shndx != SHN_UNDEF || ELF64_ST_BIND(entry.st_info) == STB_WEAK,
            VARIABLE_UNDEFINED, "a symbol is undefined");
    const core_block *block = core_module_global(loaded->module, name);
    if (ELF64_ST_TYPE(entry.st_info) != STT_OBJECT || !block) continue;
    symbol *added = allocate(sizeof *added);
    *added = (symbol){.handle = open_handle(SYMBOL, added),
                      .owner = owner,
                      .gpu = loaded->gpu,
                      .module = loaded->module,
                      .name = name,
                      .address = block->address,
                      .size = entry.st_size,
                      .next = owner->symbols};
    owner->symbols = added;
    REQUIRE(!suffix || strcmp(suffix, ".kd") != 0 || describe_kernel(added, image),
            INVALID_CODE_OBJECT, "a kernel has no descriptor or no metadata");
  }
  return HSA_STATUS_SUCCESS;
}

hsa_status_t hsa_executable_get_symbol_by_name(hsa_executable_t handle, const char *name,
                                               const hsa_agent_t *gpu,
                                               hsa_executable_symbol_t *result) {
  ENTER(HSA_STATUS_ERROR);
  const executable *owner = look_up(EXECUTABLE, handle.handle);
  REQUIRE(owner, INVALID_EXECUTABLE, "no such executable");
  REQUIRE(name && result, INVALID_ARGUMENT, "a null pointer");
  // Every symbol of an agent's code object belongs to that agent.
  for (const symbol *each = owner->symbols; each && gpu; each = each->next) {
    if (each->gpu != find_agent(*gpu) || strcmp(each->name, name) != 0) continue;
    result->handle = each->handle;
    return HSA_STATUS_SUCCESS;
  }
  return HSA_STATUS_ERROR_INVALID_SYMBOL_NAME;
}

hsa_status_t hsa_executable_iterate_symbols(
    hsa_executable_t handle,
    hsa_status_t (*callback)(hsa_executable_t, hsa_executable_symbol_t, void *), void *data) {
  ENTER(HSA_STATUS_ERROR);
  const executable *owner = look_up(EXECUTABLE, handle.handle);
  REQUIRE(owner, INVALID_EXECUTABLE, "no such executable");
  REQUIRE(callback, INVALID_ARGUMENT, "no callback");
  hsa_status_t status = HSA_STATUS_SUCCESS;
  for (const symbol *each = owner->symbols; each && !status; each = each->next)
    status = callback(handle, (hsa_executable_symbol_t){each->handle}, data);
  return status;
}

static hsa_status_t describe_symbol(const symbol *asked, hsa_executable_symbol_info_t attribute,
                                    void *value) {
  uint64_t address = asked->owner->is_frozen ? asked->address : 0;
  if (!asked->kernel_name) {
    if (attribute == HSA_EXECUTABLE_SYMBOL_INFO_VARIABLE_ADDRESS) ANSWER(uint64_t, address);
    REQUIRE(attribute == HSA_EXECUTABLE_SYMBOL_INFO_VARIABLE_SIZE, INVALID_ARGUMENT,
            "a variable has no such attribute");
    ANSWER(uint32_t, (uint32_t)asked->size);
  }
  switch (attribute) {
  case HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_OBJECT: ANSWER(uint64_t, address);
  case HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_KERNARG_SEGMENT_SIZE:
    ANSWER(uint32_t, asked->descriptor.arguments_size);
  case HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_KERNARG_SEGMENT_ALIGNMENT:
    ANSWER(uint32_t, argument_alignment(asked));
  case HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_GROUP_SEGMENT_SIZE:
    ANSWER(uint32_t, asked->descriptor.group_size);
  case HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_PRIVATE_SEGMENT_SIZE:
    ANSWER(uint32_t, asked->descriptor.private_size);
  case HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_DYNAMIC_CALLSTACK: ANSWER(bool, uses_dynamic_stack(asked));
  default: core_reject("a kernel has no such attribute"); return HSA_STATUS_ERROR_INVALID_ARGUMENT;
  }
}

hsa_status_t hsa_executable_symbol_get_info(hsa_executable_symbol_t handle,
                                            hsa_executable_symbol_info_t attribute, void *value) {
  ENTER(HSA_STATUS_ERROR);
  const symbol *asked = look_up(SYMBOL, handle.handle);
  REQUIRE(asked, INVALID_EXECUTABLE_SYMBOL, "no such symbol");
  REQUIRE(value, INVALID_ARGUMENT, "no place for the value");
  size_t length = strlen(asked->name);
  switch (attribute) {
  case HSA_EXECUTABLE_SYMBOL_INFO_TYPE:
    ANSWER(hsa_symbol_kind_t,
           asked->kernel_name ? HSA_SYMBOL_KIND_KERNEL : HSA_SYMBOL_KIND_VARIABLE);
  case HSA_EXECUTABLE_SYMBOL_INFO_NAME_LENGTH: ANSWER(uint32_t, (uint32_t)length);
  case HSA_EXECUTABLE_SYMBOL_INFO_NAME:
    return memcpy(value, asked->name, length), HSA_STATUS_SUCCESS;
  case HSA_EXECUTABLE_SYMBOL_INFO_AGENT: ANSWER(uint64_t, handle_of(asked->gpu).handle);
  default: return describe_symbol(asked, attribute, value);
  }
}
