#include "binary/contents.h"

#include "binary/descriptors.h"
#include "binary/image_names.h"

#include <stdio.h>

enum { LONGEST_PTX_PREAMBLE = 65536 };

const char *lt_file_kind_name(lt_file_kind kind) {
  static const char *const names[] = {"executable", "library", "object",
                                      "container",  "image",   "archive"};
  return names[kind];
}

static lt_status read_bare_image(lt_bytes bytes, lt_budget *budget, lt_contents *contents) {
  lt_image image;
  lt_image_set *set;
  LT_TRY(lt_image_open(bytes, bytes, &image));
  image.awaits_link = image.format == LT_IMAGE_ELF && image.elf.header.e_type == ET_REL;
  contents->kind = LT_FILE_IMAGE;
  contents->dynamic = (lt_dynamic){0};
  contents->remark = NULL;
  LT_TRY(lt_image_sets_add(&contents->sets, &set));
  return lt_image_set_add(set, &image, budget);
}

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

// In a row, perhaps with zeros between them.
static lt_status add_containers(lt_bytes bytes, bool is_in_object, lt_budget *budget,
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

// Whether the compiler left device code for the linker in this section of an object.
static bool holds_device_code(const lt_elf *elf, const Elf64_Shdr *section) {
  const char *name = lt_elf_section_name(elf, section);
  return lt_text_starts_with(name, BUNDLE_PREFIX) ||
         (lt_text_starts_with(name, ".llvm.offloading") && !(section->sh_flags & SHF_ALLOC));
}

static lt_status add_section(const lt_space *space, const Elf64_Shdr *section, lt_image_set *set) {
  const char *name = lt_elf_section_name(&space->elf, section);
  lt_bytes bytes = lt_elf_section_bytes(&space->elf, section);
  if (bytes.size != section->sh_size)
    return lt_fail("its section of device code reaches past the end of the file");
  if (!lt_text_starts_with(name, BUNDLE_PREFIX))
    return add_containers(bytes, true, space->budget, set);
  lt_container_record record = {.payload = bytes};
  snprintf(record.triple, sizeof record.triple, "%.63s", name + strlen(BUNDLE_PREFIX));
  const char *arch = strstr(record.triple, "-gfx");
  if (!arch) arch = strstr(record.triple, "-sm_");
  if (arch) memcpy(record.arch, arch + 1, strlen(arch));
  return add_record(&record, true, space->budget, set);
}

static lt_status read_unlinked(const lt_space *space, lt_runtime_calls calls, lt_image_sets *sets) {
  lt_image_set *set = NULL;
  LT_ELF_FOR_EACH(Elf64_Shdr, section, lt_elf_sections(&space->elf)) {
    if (!holds_device_code(&space->elf, &section)) continue;
    if (!set) LT_TRY(lt_image_sets_add(sets, &set));
    LT_TRY(add_section(space, &section, set));
  }
  if (set && !set->images.count) sets->count--;
  if (!set || !set->images.count) return LT_OK;
  set->knows_requirements = true;
  set->host.requirements = calls.requirements;
  LT_TRY(lt_entry_table_read_sections(space, &set->host));
  lt_names_settle(&set->host.names);
  return LT_OK;
}

static bool has_interpreter(const lt_elf *elf) {
  LT_ELF_FOR_EACH(Elf64_Phdr, segment, lt_elf_segments(elf))
    if (segment.p_type == PT_INTERP) return true;
  return false;
}

// The C library has an interpreter too, and a static PIE has none.
static lt_file_kind kind_of_host(const lt_space *space) {
  if (lt_space_is_object(space)) return LT_FILE_OBJECT;
  bool is_executable = space->elf.header.e_type == ET_EXEC || (space->dynamic.flags_1 & DF_1_PIE) ||
                       (has_interpreter(&space->elf) && !space->dynamic.soname);
  return is_executable ? LT_FILE_EXECUTABLE : LT_FILE_LIBRARY;
}

static lt_contents linking_of(const lt_space *space) {
  return (lt_contents){.kind = kind_of_host(space), .elf = space->elf, .dynamic = space->dynamic};
}

static lt_status read_host(lt_space *space, lt_contents *contents) {
  LT_TRY(lt_gcc_images_find(&space->elf, &contents->of_gcc));
  if (contents->of_gcc.count)
    contents->remark =
        "Lighter does not run GCC's GPU images; a CPU device runs the host's version "
        "of each region";
  else if (contents->of_gcc.has_regions)
    contents->remark = "GCC has built it, so a CPU device runs the host's version of each region";
  // Most of the libraries that a program needs are large, and end here.
  if (contents->kind == LT_FILE_LIBRARY && !lt_bytes_after(space->dynamic.strings, "__tgt_").size)
    return LT_OK;
  lt_runtime_calls calls;
  LT_TRY(lt_calls_find(space, &calls));
  LT_TRY(lt_space_relocate(space));
  LT_TRY(lt_descriptors_find(space, calls, &contents->sets));
  if (lt_space_is_object(space)) LT_TRY(read_unlinked(space, calls, &contents->sets));
  if (contents->sets.count) return LT_OK;
  if (calls.registers && lt_elf_bytes_of(&space->elf, ".llvm.offloading").size)
    return lt_fail("it holds device images, but the descriptor that lists them is damaged");
  if (calls.registers)
    contents->remark = "it calls __tgt_register_lib, so its descriptor is damaged or is made when "
                       "it runs";
  else if (calls.launches)
    contents->remark = "it has target regions, but was linked with neither -fopenmp-targets nor "
                       "an object from lighter wrap";
  return LT_OK;
}

static lt_status read_elf(lt_bytes bytes, lt_budget *budget, lt_contents *contents) {
  lt_elf elf;
  LT_TRY(lt_elf_open(bytes.at, bytes.size, &elf));
  uint16_t type = elf.header.e_type, machine = elf.header.e_machine;
  if (machine == EM_CUDA || machine == EM_AMDGPU) return read_bare_image(bytes, budget, contents);
  if (type != ET_REL && type != ET_EXEC && type != ET_DYN)
    return lt_fail("it is an ELF file of type %d, not an executable, a library or an object", type);
  if (type == ET_REL ? !elf.section_count : !elf.header.e_phnum)
    return lt_fail("its ELF header lists no %s", type == ET_REL ? "sections" : "segments");
  lt_space space;
  LT_TRY(lt_space_open(&elf, budget, &space));
  *contents = linking_of(&space);
  bool is_image = false;
  lt_status status = read_host(&space, contents);
  if (!status && !contents->sets.count && contents->kind != LT_FILE_EXECUTABLE)
    status = lt_image_names_recognize(&space, &is_image);
  lt_space_close(&space);
  return is_image ? read_bare_image(bytes, budget, contents) : status;
}

static lt_status read_containers(lt_bytes bytes, lt_budget *budget, lt_contents *contents) {
  lt_image_set *set;
  contents->kind = LT_FILE_CONTAINER;
  LT_TRY(lt_image_sets_add(&contents->sets, &set));
  LT_TRY(add_containers(bytes, false, budget, set));
  if (set->images.count) return LT_OK;
  contents->sets.count--;
  contents->remark = "its images are for CUDA, HIP or SYCL, not for OpenMP";
  return LT_OK;
}

static lt_status read_any(lt_bytes bytes, lt_budget *budget, lt_contents *contents) {
  if (!bytes.size) return lt_fail("it is empty");
  if (lt_elf_has_magic(bytes.at, bytes.size)) return read_elf(bytes, budget, contents);
  if (lt_container_has_magic(bytes)) return read_containers(bytes, budget, contents);
  if (lt_image_has_bitcode_magic(bytes))
    return lt_fail("it is LLVM bitcode, which only LLVM can read; use the linked program");
  if (bytes.size < SELFMAG)
    return lt_fail("it ends after %zu bytes, before any header", bytes.size);
  if (lt_bytes_after(lt_bytes_part(bytes, 0, LT_MIN(bytes.size, LONGEST_PTX_PREAMBLE)), ".version ")
          .size)
    return read_bare_image(bytes, budget, contents);
  return lt_fail("it is not an ELF file, an archive, an offload container or PTX");
}

lt_status lt_contents_read(lt_bytes bytes, lt_contents *contents) {
  lt_budget budget = lt_budget_for(bytes.size);
  lt_contents read = {0};
  lt_status status = read_any(bytes, &budget, &read);
  if (status) lt_contents_free(&read);
  else *contents = read;
  return status;
}

lt_status lt_contents_read_linking(lt_bytes bytes, lt_contents *contents) {
  lt_elf elf;
  lt_space space;
  lt_budget budget = lt_budget_for(bytes.size);
  LT_TRY(lt_elf_open(bytes.at, bytes.size, &elf));
  LT_TRY(lt_space_open(&elf, &budget, &space));
  *contents = linking_of(&space);
  lt_space_close(&space);
  return LT_OK;
}

void lt_contents_free(lt_contents *contents) { lt_image_sets_free(&contents->sets); }
