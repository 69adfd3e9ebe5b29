#include "code.h"

#include "../lighter/file.h"
#include "base/pages.h"
#include "host/host.h"
#include "image/shared_object.h"
#include "image/symbols.h"
#include "placement.h"
#include "record/stream.h"

#include <dlfcn.h>

static lt_status map_code(const lt_stage *stage, lt_recorded_code code, lt_mapped_file *file) {
  char path[PATH_MAX];
  LT_TRY(lt_folder_path(path, stage->folder, LT_FOLDER_CODE_FORMAT, code.checksum));
  lt_status status = lt_file_map(path, file);
  if (status) return lt_recording_refuse(path, status);
  lt_bytes bytes = file->bytes;
  if (bytes.size == code.size && XXH3_64bits(bytes.at, bytes.size) == code.checksum) return LT_OK;
  lt_file_unmap(file);
  return lt_recording_refuse(path, bytes.size < code.size
                                       ? lt_fail("it is truncated")
                                       : lt_fail("it is altered: its checksum does not match"));
}

typedef struct {
  lt_staged_image *image;
  bool is_short_of_memory;
} survey;

static void keep(survey *found, uint64_t place, uint64_t size) {
  lt_staged_image *image = found->image;
  if (!LT_VECTOR_RESERVE(image->kept, 1)) found->is_short_of_memory = true;
  else LT_VECTOR_NEXT(image->kept) = (lt_range){image->bias + place, size};
}

// A twin's copy of a variable such as stdout.
static void keep_copy(const lt_symbol_use *use, void *argument) {
  survey *found = argument;
  if (found->image->file.is_twin && use->is_system &&
      ELF64_R_TYPE(use->relocation.r_info) == R_X86_64_COPY)
    keep(found, use->relocation.r_offset, use->symbol.st_size);
}

// Returns the first variable that passes the test, or one with no name.
static lt_elf_symbol find_variable(const lt_elf *elf, bool (*test)(const lt_elf_symbol *, void *),
                                   void *argument) {
  static const uint32_t types[] = {SHT_SYMTAB, SHT_DYNSYM};
  for (size_t type = 0; type < LT_COUNT_OF(types); type++) {
    lt_symbol_table table = {0};
    lt_status_free(lt_symbols_of_section(elf, types[type], &table));
    for (size_t i = 0; i < lt_symbols_count(&table); i++) {
      lt_elf_symbol symbol = {0};
      lt_status_free(lt_symbols_read(&table, i, &symbol));
      if (symbol.is_defined && symbol.type == STT_OBJECT && test(&symbol, argument)) return symbol;
    }
  }
  return (lt_elf_symbol){0};
}

// The OpenMP runtime has pointers of its own in the locks of critical sections and reductions, and
// in the caches of threadprivate variables.
static bool keep_if_runtimes(const lt_elf_symbol *symbol, void *found) {
  if (strstr(symbol->name, "gomp_critical_user_") || strstr(symbol->name, ".cache."))
    keep(found, symbol->value, symbol->size);
  return false;
}

static bool holds_place(const lt_elf_symbol *symbol, void *place) {
  return *(const uint64_t *)place - symbol->value < symbol->size;
}

lt_label lt_replay_code_variable_at(const lt_staged_image *image, uintptr_t address,
                                    uintptr_t *start) {
  lt_elf_symbol found =
      find_variable(&image->file.elf, holds_place, &(uint64_t){address - image->bias});
  if (!found.name) return (lt_label){""};
  *start = image->bias + found.value;
  return lt_source_symbol_variable(found.name);
}

static void list_relocations(survey *found, lt_dynamic_tag start, lt_dynamic_tag size) {
  lt_staged_image *image = found->image;
  LT_ELF_FOR_EACH(Elf64_Rela, relocation,
                  lt_elf_bytes_at(&image->file.elf, start.value, size.value)) {
    uint64_t type = ELF64_R_TYPE(relocation.r_info);
    bool is_arms = image->file.target.machine == EM_AARCH64;
    if (type == (is_arms ? R_AARCH64_TLSDESC : R_X86_64_TLSDESC))
      keep(found, relocation.r_offset, 2 * sizeof(uintptr_t));
    if (!type || (!is_arms && type == R_X86_64_COPY)) continue;
    relocation.r_offset += image->bias;
    if (!LT_VECTOR_RESERVE(image->relocations, 1)) found->is_short_of_memory = true;
    else LT_VECTOR_NEXT(image->relocations) = relocation;
  }
}

// For a larger alignment, the loader would want more room than the image takes.
static void survey_segments(survey *found, unsigned char *bytes) {
  const lt_elf *elf = &found->image->file.elf;
  for (size_t i = 0; i < elf->header.e_phnum; i++) {
    Elf64_Phdr segment = lt_elf_segment(elf, i);
    if (segment.p_type == PT_GNU_RELRO || segment.p_type == PT_DYNAMIC)
      keep(found, segment.p_vaddr, segment.p_memsz);
    if (segment.p_type != PT_LOAD) continue;
    segment.p_align = LT_MIN(segment.p_align, lt_page_size());
    memcpy(bytes + elf->header.e_phoff + i * sizeof segment, &segment, sizeof segment);
  }
}

static lt_status prepare_for_cpu(lt_staged_image *image, unsigned char *bytes) {
  enum { LOADERS_WORDS = 3 }; // at the start of the table for lazy binding
  survey found = {image, false};
  lt_shared_object object;
  LT_TRY(lt_shared_object_open(&image->file.elf, &object));
  const lt_dynamic_tag *tags = object.tags;
  image->span = lt_recording_span(&image->file.elf, image->bias);
  survey_segments(&found, bytes);
  if (tags[DT_PLTGOT].value) keep(&found, tags[DT_PLTGOT].value, LOADERS_WORDS * sizeof(uintptr_t));
  lt_shared_object_uses(&object, keep_copy, &found);
  find_variable(&image->file.elf, keep_if_runtimes, &found);
  list_relocations(&found, tags[DT_RELA], tags[DT_RELASZ]);
  list_relocations(&found, tags[DT_JMPREL], tags[DT_PLTRELSZ]);
  // The libraries are loaded beforehand, from files with other names.
  lt_shared_object_drop_needs(&object, bytes);
  if (tags[DT_INIT_ARRAYSZ].file_offset)
    memset(bytes + tags[DT_INIT_ARRAYSZ].file_offset, 0, sizeof(uint64_t));
  return found.is_short_of_memory ? lt_out_of_memory() : LT_OK;
}

static lt_status read_image(const lt_stage *stage, const lt_recorded_image *recorded,
                            lt_staged_image *image) {
  lt_mapped_file file;
  LT_TRY(map_code(stage, recorded->code, &file));
  unsigned char *bytes = malloc(file.bytes.size);
  if (bytes) memcpy(bytes, file.bytes.at, file.bytes.size);
  lt_bytes copy = image->file.bytes = (lt_bytes){bytes, file.bytes.size};
  lt_file_unmap(&file);
  lt_status status = bytes ? lt_image_open(copy, copy, &image->file) : lt_out_of_memory();
  image->file.is_twin = recorded->flags & LT_RECORDED_TWIN;
  image->file.has_container = recorded->flags & LT_RECORDED_CONTAINER;
  image->file.clang_versions = recorded->clang_versions;
  image->bias = recorded->bias;
  if (!status && image->file.target.machine != stage->images->file.target.machine)
    status = lt_fail("its images are for different machines");
  if (!status && lt_machine_is_cpu(image->file.target.machine))
    status = image->file.format == LT_IMAGE_ELF && image->file.bytes.at == bytes
                 ? prepare_for_cpu(image, bytes)
                 : lt_fail("its image is no shared object");
  return status ? lt_recording_refuse(stage->file.path, status) : LT_OK;
}

lt_status lt_replay_code_read(lt_stage *stage) {
  const lt_recording *recording = &stage->file.is;
  if (!(stage->images = calloc(recording->images.count, sizeof *stage->images)))
    return lt_out_of_memory();
  for (size_t i = 0; i < recording->images.count; i++)
    LT_TRY(read_image(stage, &recording->images.at[i], &stage->images[i]));
  LT_FOR_EACH(const lt_recorded_library, library, recording->libraries) {
    lt_mapped_file file;
    if (!library->code.size) continue;
    LT_TRY(map_code(stage, library->code, &file));
    lt_file_unmap(&file);
  }
  return LT_OK;
}

// As in a worker, this program's own exports come first, and a runtime that comes along stays idle.
static lt_status open_library(const char *path, const char *name) {
  void *library = dlopen(path, RTLD_LAZY | RTLD_GLOBAL);
  if (!library) return lt_fail("cannot load %s: %s", name, dlerror());
  return lt_libomp_host.adopt(library);
}

static void open_needed(const char *name, void *first_failure) {
  lt_status *status = first_failure;
  if (!*status) *status = open_library(name, name);
}

// The constructor that a C++ image would have run for its streams.
static void start_streams(void) {
  static char guard;
  void (*construct)(void *) = NULL;
  *(void **)&construct = dlsym(RTLD_DEFAULT, "_ZNSt8ios_base4InitC1Ev");
  if (construct) construct(&guard);
}

lt_status lt_replay_code_open_libraries(const lt_stage *stage) {
  const lt_recording *recording = &stage->file.is;
  LT_FOR_EACH(const lt_recorded_library, library, recording->libraries) {
    char path[PATH_MAX];
    const char *name = lt_recording_text(recording, library->name);
    LT_TRY(lt_folder_path(path, stage->folder, LT_FOLDER_CODE_FORMAT, library->code.checksum));
    LT_TRY(open_library(library->code.size ? path : name, name));
  }
  lt_status status = LT_OK;
  for (size_t i = 0; !status && i < recording->images.count && stage->images[i].span.size; i++) {
    lt_shared_object object;
    LT_TRY(lt_shared_object_open(&stage->images[i].file.elf, &object));
    lt_shared_object_needs(&object, open_needed, (void *)&status);
  }
  if (stage->images->file.is_twin) lt_host_in_use = &lt_libgomp_host;
  start_streams();
  return status;
}

typedef struct {
  const lt_stage *stage;
  lt_staged_image *image;
} loading;

static lt_status load_here(void *argument) {
  const loading *job = argument;
  const lt_backend *backend = job->stage->backend;
  void *facts = NULL;
  if (backend->check_image) LT_TRY(backend->check_image(&job->image->file, &facts));
  lt_status status =
      backend->load_image(job->stage->device, &job->image->file, facts, &job->image->loaded);
  free(facts);
  return status;
}

static lt_status load_image(const lt_stage *stage, lt_staged_image *image) {
  loading job = {stage, image};
  LT_TRY(stage->is_in_place ? lt_placement_load_at(lt_placement_pages(image->span), load_here, &job)
                            : load_here(&job));
  if (image->span.size) image->shift = stage->backend->image_bias(image->loaded) - image->bias;
  return stage->is_in_place && image->shift ? lt_fail("it did not get its recorded address")
                                            : LT_OK;
}

static lt_status list_counterparts(const lt_stage *stage, lt_staged_image *image) {
  LT_FOR_EACH(const lt_recorded_counterpart, pair, stage->file.is.counterparts) {
    if (pair->device - image->span.address >= image->span.size) continue;
    if (!LT_VECTOR_RESERVE(image->extras.counterparts, 1)) return lt_out_of_memory();
    LT_VECTOR_NEXT(image->extras.counterparts) =
        (lt_counterpart){pair->host, pair->device + image->shift, pair->size};
  }
  return LT_OK;
}

lt_status lt_replay_code_load(lt_stage *stage) {
  const lt_recording *recording = &stage->file.is;
  const char *name = lt_recording_text(recording, recording->launch->kernel);
  for (size_t i = 0; i < recording->images.count; i++) {
    lt_status status = load_image(stage, &stage->images[i]);
    if (status) return lt_status_wrap(status, "its image cannot be loaded");
  }
  LT_TRY(stage->backend->find_kernel(stage->images->loaded, name, &stage->kernel));
  if (!stage->kernel) return lt_fail("its image has no kernel %s", name);
  for (size_t i = 0; i < recording->images.count; i++) {
    lt_staged_image *image = &stage->images[i];
    LT_TRY(list_counterparts(stage, image));
    LT_TRY(stage->backend->start_image(image->loaded, &image->extras));
  }
  return LT_OK;
}
