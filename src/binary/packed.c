#include "binary/packed.h"

#include <stdio.h>

// clang 14 names a section for each target: the prefix, a triple, and perhaps "-gfx90a".
#define BUNDLE_PREFIX "__CLANG_OFFLOAD_BUNDLE__openmp-"

static lt_status add_record(const lt_container_record *record, bool is_in_object, lt_budget *budget,
                            lt_image_set *set) {
  lt_image image;
  lt_status status = lt_image_open_record(record, &image);
  if (!status) {
    image.awaits_link = is_in_object || image.format == LT_IMAGE_BITCODE ||
                        (image.format == LT_IMAGE_ELF && image.elf.header.e_type == ET_REL);
    status = lt_image_set_add(set, &image, budget);
  }
  return status ? lt_status_wrap(status, "image %zu", set->images.count) : LT_OK;
}

static lt_status read_containers(lt_bytes bytes, bool is_in_object, lt_budget *budget,
                                 lt_image_set *set) {
  LT_TRY(lt_budget_spend(budget, bytes.size));
  for (size_t at = 0; at < bytes.size;) {
    if (at && !lt_container_has_magic(lt_bytes_from(bytes, at)))
      return lt_fail("what follows its container, at byte %zu, is not another one", at);
    lt_container container;
    LT_TRY(lt_container_open(lt_bytes_from(bytes, at), &container));
    for (size_t i = 0; i < container.record_count; i++) {
      lt_container_record record;
      LT_TRY(lt_container_read(&container, i, &record));
      LT_TRY(lt_budget_spend(budget, sizeof record));
      if (record.is_openmp) LT_TRY(add_record(&record, is_in_object, budget, set));
    }
    for (at += container.bytes.size; at < bytes.size && !bytes.at[at];) at++;
  }
  return LT_OK;
}

lt_status lt_packed_read_containers(lt_bytes bytes, lt_budget *budget, lt_image_set *set) {
  return read_containers(bytes, false, budget, set);
}

// Once the images are linked their section is loaded, and a descriptor points into it.
bool lt_packed_is_section(const lt_elf *elf, const Elf64_Shdr *section) {
  const char *name = lt_elf_section_name(elf, section);
  return lt_text_starts_with(name, BUNDLE_PREFIX) ||
         (lt_text_starts_with(name, ".llvm.offloading") && !(section->sh_flags & SHF_ALLOC));
}

lt_status lt_packed_read_section(const lt_space *space, const Elf64_Shdr *section,
                                 lt_image_set *set) {
  const char *name = lt_elf_section_name(&space->elf, section);
  lt_bytes bytes = lt_elf_section_bytes(&space->elf, section);
  if (bytes.size != section->sh_size)
    return lt_fail("its section of device code reaches past the end of the file");
  if (!lt_text_starts_with(name, BUNDLE_PREFIX))
    return read_containers(bytes, true, space->budget, set);
  lt_container_record record = {.payload = bytes};
  snprintf(record.triple, sizeof record.triple, "%.63s", name + strlen(BUNDLE_PREFIX));
  const char *arch = strstr(record.triple, "-gfx");
  if (!arch) arch = strstr(record.triple, "-sm_");
  if (arch) memcpy(record.arch, arch + 1, strlen(arch));
  return add_record(&record, true, space->budget, set);
}
