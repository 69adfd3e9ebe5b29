#include "locator.h"

#include "base/parse.h"
#include "image/elf.h"

typedef struct {
  bool was_examined, is_users;
  lt_code_object code;
  bool has_debug_info;
} object;

typedef struct {
  lt_bytes bytes;
  object *shared; // among all processes with this image
} image;

lt_status lt_locator_add_image(lt_locator *locator, const lt_record *record) {
  uint64_t key[] = {record->header.process, record->header.id};
  image *added = lt_dictionary_at(&locator->images, key, sizeof key, sizeof *added);
  if (!added) return lt_out_of_memory();
  *added = (image){.bytes = record->bytes};
  return LT_OK;
}

// These are known by name as well, since a toolchain can be installed anywhere.
static bool is_system_library(const char *path) {
  static const char *const starts[] = {"libc.so",         "libc-2.",
                                       "libm.so",         "libpthread",
                                       "libdl.so",        "ld-linux",
                                       "ld-2.",           "libstdc++",
                                       "libc++",          "libgcc_s",
                                       "libomp.",         "libomp5.",
                                       "libiomp5.",       "libgomp.",
                                       "libomptarget.",   "libasan.",
                                       "libclang_rt",     "libflang_rt",
                                       "lighter-remote.", "lighter-gomp",
                                       "libgfortran.",    LIGHTER_CHECKER_FILE,
                                       LIGHTER_HEAP_FILE, LIGHTER_WORKER_FILE};
  const char *name = path + lt_path_folder_length(path);
  for (size_t i = 0; i < LT_COUNT_OF(starts); i++)
    if (strncmp(name, starts[i], strlen(starts[i])) == 0) return true;
  return lt_sources_is_system(path);
}

static object examine(lt_bytes bytes, lt_code_object code) {
  lt_elf elf;
  Elf64_Shdr lines;
  lt_status damage = bytes.size ? lt_elf_open(bytes.at, bytes.size, &elf) : LT_OK;
  bool has_lines = bytes.size && !damage && lt_elf_find_section(&elf, ".debug_line", &lines);
  lt_status_free(damage);
  return (object){true, lt_bytes_start_with(bytes, ELFMAG), code, has_lines};
}

// The program may have removed the file, or put something there that a reader would wait for.
static object examine_file(const char *path) {
  lt_mapped_file file = {0};
  if (!is_system_library(path)) lt_status_free(lt_file_map(path, &file));
  object found = examine(file.bytes, (lt_code_object){.path = path});
  lt_file_unmap(&file);
  return found;
}

static lt_status find_file(lt_locator *locator, const char *path, object **found) {
  object *file = lt_dictionary_at(&locator->objects_by_path, path, strlen(path), sizeof *file);
  if (!file) return lt_out_of_memory();
  if (!file->was_examined) *file = examine_file(path);
  *found = file;
  return LT_OK;
}

// Leaves `*found` alone if the process has recorded no such image.
static lt_status find_image(lt_locator *locator, uint64_t process, const char *id, object **found) {
  uint64_t key[] = {process, 0};
  image *known =
      lt_parse_count(id, &key[1]) ? lt_dictionary_find(&locator->images, key, sizeof key) : NULL;
  if (!known) return LT_OK;
  lt_bytes bytes = known->bytes;
  if (!known->shared)
    known->shared =
        lt_dictionary_at(&locator->objects_by_contents, bytes.at, bytes.size, sizeof(object));
  if (!known->shared) return lt_out_of_memory();
  if (!known->shared->was_examined)
    *known->shared = examine(bytes, (lt_code_object){.image = bytes});
  *found = known->shared;
  return LT_OK;
}

static bool is_in_users_file(const lt_inline_frame *frame) {
  return *frame->file && !lt_sources_is_system(frame->file);
}

static const char *outermost_function(const lt_inline_chain *chain) {
  return chain->frames.count ? chain->frames.at[chain->frames.count - 1].function : "";
}

static const lt_inline_frame *ask_neighbour(lt_locator *locator, object *code, uint64_t address,
                                            const char *function) {
  lt_symbolizer_ask(&locator->symbolizer, &code->code, address, &locator->neighbour);
  if (strcmp(outermost_function(&locator->neighbour), outermost_function(&locator->chain)) != 0)
    return NULL;
  LT_FOR_EACH(const lt_inline_frame, frame, locator->neighbour.frames)
    if (frame->line && strcmp(frame->function, function) == 0 && is_in_users_file(frame))
      return frame;
  return NULL;
}

// An instruction that the optimizer has moved, or made of several, has line 0. What is next to it
// is a better guess than the line of the call or construct around it.
static const lt_inline_frame *search_nearby(lt_locator *locator, object *code, uint64_t address,
                                            const char *function) {
  enum { STEP = 2, REACH = 64 };
  const lt_inline_frame *found = NULL;
  for (uint64_t distance = STEP; distance <= REACH && !found; distance += STEP) {
    if (distance <= address) found = ask_neighbour(locator, code, address - distance, function);
    if (!found) found = ask_neighbour(locator, code, address + distance, function);
  }
  return found;
}

static lt_status work_out(lt_locator *locator, object *code, uint64_t address,
                          lt_source_place *place) {
  lt_symbolizer_ask(&locator->symbolizer, &code->code, address, &locator->chain);
  LT_FOR_EACH(const lt_inline_frame, frame, locator->chain.frames) {
    // Without -g, the symbol table still gives a file's bare name, and no neighbour has a line.
    if (!is_in_users_file(frame) || (!frame->line && !strchr(frame->file, '/'))) continue;
    const lt_inline_frame *found =
        frame->line ? frame : search_nearby(locator, code, address, frame->function);
    if (!found) continue;
    place->line = found->line;
    return lt_sources_add_from_frame(&locator->sources, found->file, &place->file);
  }
  return LT_OK;
}

lt_status lt_locator_find(lt_locator *locator, uint64_t process, const char *name, uint64_t address,
                          lt_source_place *place) {
  static const char mark[] = "image:";
  object *code = NULL;
  LT_TRY(strncmp(name, mark, strlen(mark)) == 0
             ? find_image(locator, process, name + strlen(mark), &code)
             : find_file(locator, name, &code));
  if (!code || !code->is_users || address > INT64_MAX) {
    *place = (lt_source_place){0};
    return LT_OK;
  }
  locator->has_met_debug_info |= code->has_debug_info;
  uint64_t key[] = {(uintptr_t)code, address};
  struct {
    bool was_asked;
    lt_source_place place;
  } *known = lt_dictionary_at(&locator->places, key, sizeof key, sizeof *known);
  if (!known) return lt_out_of_memory();
  if (!known->was_asked) LT_TRY(work_out(locator, code, address, &known->place));
  known->was_asked = true;
  *place = known->place;
  return LT_OK;
}

void lt_locator_free(lt_locator *locator) {
  lt_symbolizer_close(&locator->symbolizer);
  lt_sources_free(&locator->sources);
  lt_dictionary_free(&locator->images);
  lt_dictionary_free(&locator->objects_by_path);
  lt_dictionary_free(&locator->objects_by_contents);
  lt_dictionary_free(&locator->places);
  lt_inline_chain_free(&locator->chain);
  lt_inline_chain_free(&locator->neighbour);
}
