#include "executables.h"

#include "work.h"

#include <stdlib.h>

enum { OSABI_AMD_HSA = 64, ABI_OF_V4 = 2, ABI_OF_V6 = 4 };

static executable *executables;

const symbol *find_kernel(uint64_t kernel_object) {
  for (const executable *each = executables; each; each = each->next)
    for (const symbol *found = each->symbols; found && each->is_frozen; found = found->next)
      if (found->kernel_name && found->address == kernel_object) return found;
  return NULL;
}

static hsa_status_t create_executable(hsa_profile_t profile, bool is_frozen,
                                      hsa_executable_t *handle) {
  REQUIRE(handle && profile <= HSA_PROFILE_FULL, INVALID_ARGUMENT, "no result or no such profile");
  executable *created = allocate(sizeof *created);
  *created = (executable){.is_frozen = is_frozen, .next = executables};
  executables = created;
  handle->handle = open_handle(EXECUTABLE, created);
  return HSA_STATUS_SUCCESS;
}

hsa_status_t hsa_executable_create(hsa_profile_t profile, hsa_executable_state_t state,
                                   IGNORED const char *options, hsa_executable_t *handle) {
  ENTER(HSA_STATUS_ERROR_OUT_OF_RESOURCES);
  return create_executable(profile, state == HSA_EXECUTABLE_STATE_FROZEN, handle);
}

hsa_status_t hsa_executable_create_alt(hsa_profile_t profile,
                                       hsa_default_float_rounding_mode_t rounding,
                                       IGNORED const char *options, hsa_executable_t *handle) {
  ENTER(HSA_STATUS_ERROR_OUT_OF_RESOURCES);
  REQUIRE(rounding <= HSA_DEFAULT_FLOAT_ROUNDING_MODE_NEAR, INVALID_ARGUMENT,
          "no such rounding mode");
  return create_executable(profile, false, handle);
}

static bool is_code_object(lt_bytes bytes, Elf64_Ehdr *header) {
  return lt_bytes_start_with(bytes, ELFMAG) && lt_bytes_read(bytes, 0, header, sizeof *header) &&
         header->e_machine == EM_AMDGPU && header->e_type == ET_DYN &&
         header->e_ident[EI_OSABI] == OSABI_AMD_HSA &&
         header->e_ident[EI_ABIVERSION] >= ABI_OF_V4 &&
         header->e_ident[EI_ABIVERSION] <= ABI_OF_V6 &&
         lt_fits(header->e_shoff, header->e_shnum * sizeof(Elf64_Shdr), bytes.size) &&
         core_elf_size(bytes.at) <= bytes.size;
}

static hsa_status_t load_code(hsa_executable_t handle, hsa_agent_t agent_handle,
                              code_object *code) {
  executable *owner = look_up(EXECUTABLE, handle.handle);
  agent *gpu = find_agent(agent_handle);
  REQUIRE(owner, INVALID_EXECUTABLE, "no such executable");
  REQUIRE(!owner->is_frozen, FROZEN_EXECUTABLE, "the executable is frozen");
  REQUIRE(gpu, INVALID_AGENT, "no such agent");
  REQUIRE(is_intact(code), INVALID_CODE_OBJECT, "the reader's buffer has changed");
  Elf64_Ehdr header;
  REQUIRE(is_code_object(code->copy, &header), INVALID_CODE_OBJECT,
          "not a code object of version 4 to 6");
  REQUIRE(runs_on(&header, gpu), INCOMPATIBLE_ARGUMENTS, "the code object is for another ISA");
  for (const loaded_code *each = owner->loaded; each; each = each->next)
    REQUIRE(each->code != code || each->gpu != gpu, INCOMPATIBLE_ARGUMENTS, "it is loaded already");
  core_module *module = core_module_load(&gpu->device, code->copy.at, code->copy.size);
  if (!module) return HSA_STATUS_ERROR_OUT_OF_RESOURCES;
  loaded_code *added = allocate(sizeof *added);
  *added = (loaded_code){code, gpu, module, owner->loaded};
  owner->loaded = added;
  code->executables++;
  return add_symbols(owner, added);
}

hsa_status_t hsa_executable_load_agent_code_object(hsa_executable_t handle, hsa_agent_t gpu,
                                                   hsa_code_object_reader_t reader,
                                                   IGNORED const char *options,
                                                   hsa_loaded_code_object_t *loaded) {
  ENTER(HSA_STATUS_ERROR_OUT_OF_RESOURCES);
  code_object *code = look_up(READER, reader.handle);
  REQUIRE(code, INVALID_CODE_OBJECT_READER, "no such reader");
  if (loaded) loaded->handle = reader.handle;
  return load_code(handle, gpu, code);
}

hsa_status_t hsa_executable_load_code_object(hsa_executable_t handle, hsa_agent_t gpu,
                                             hsa_code_object_t code_handle,
                                             IGNORED const char *options) {
  ENTER(HSA_STATUS_ERROR_OUT_OF_RESOURCES);
  code_object *code = find_deserialized(code_handle);
  REQUIRE(code, INVALID_CODE_OBJECT, "no such code object");
  return load_code(handle, gpu, code);
}

hsa_status_t hsa_executable_freeze(hsa_executable_t handle, IGNORED const char *options) {
  ENTER(HSA_STATUS_ERROR_OUT_OF_RESOURCES);
  executable *frozen = look_up(EXECUTABLE, handle.handle);
  REQUIRE(frozen, INVALID_EXECUTABLE, "no such executable");
  REQUIRE(!frozen->is_frozen, FROZEN_EXECUTABLE, "the executable is frozen");
  for (const loaded_code *each = frozen->loaded; each; each = each->next)
    REQUIRE(is_intact(each->code), INVALID_CODE_OBJECT, "the reader's buffer has changed");
  frozen->is_frozen = true;
  return HSA_STATUS_SUCCESS;
}

hsa_status_t hsa_executable_validate(hsa_executable_t handle, uint32_t *result) {
  ENTER(HSA_STATUS_ERROR);
  REQUIRE(look_up(EXECUTABLE, handle.handle), INVALID_EXECUTABLE, "no such executable");
  REQUIRE(result, INVALID_ARGUMENT, "no place for the result");
  *result = 0; // whatever is wrong was refused when it was loaded
  return HSA_STATUS_SUCCESS;
}

hsa_status_t hsa_executable_destroy(hsa_executable_t handle) {
  ENTER(HSA_STATUS_ERROR);
  executable *destroyed = look_up(EXECUTABLE, handle.handle), **link = &executables;
  REQUIRE(destroyed, INVALID_EXECUTABLE, "no such executable");
  for (const symbol *each = destroyed->symbols; each; each = each->next)
    REQUIRE(!work_uses(each->address, each->size), INVALID_EXECUTABLE,
            "unfinished work uses the executable");
  for (symbol *each = destroyed->symbols, *next; each; each = next) {
    next = each->next;
    close_handle(SYMBOL, each->handle);
    free(each->kernel_name);
    free(each);
  }
  for (loaded_code *each = destroyed->loaded, *next; each; each = next) {
    next = each->next;
    if (!is_intact(each->code)) core_reject("a reader's buffer did not outlive its executable");
    each->code->executables--;
    core_module_unload(each->module);
    free(each);
  }
  while (*link != destroyed) link = &(*link)->next;
  *link = destroyed->next;
  close_handle(EXECUTABLE, handle.handle);
  free(destroyed);
  return HSA_STATUS_SUCCESS;
}
