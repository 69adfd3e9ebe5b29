#include "wrap_bitcode.h"

#include "environment.h"
#include "jit/installed.h"
#include "jit/process.h"

#include <errno.h>
#include <stdio.h>
#include <unistd.h>

// The compiler's descriptors.
enum { TARGET = 1, MESSAGES = 2, BITCODE = 3, OBJECT = 4 };

static lt_status add_new(lt_bitcode_inputs *inputs, const char *path, const lt_mapped_file *file) {
  LT_FOR_EACH(const lt_bitcode_file, known, inputs->files)
    if (known->id.device == file->id.device && known->id.inode == file->id.inode) return LT_OK;
  lt_status status = lt_llvm_find(file->bytes, NULL, inputs->llvm);
  if (status) return lt_status_wrap(status, "cannot wrap '%s'", path);
  if (!LT_VECTOR_RESERVE(inputs->files, 1)) return lt_out_of_memory();
  LT_VECTOR_NEXT(inputs->files) = (lt_bitcode_file){path, file->id};
  return LT_OK;
}

lt_status lt_bitcode_add(lt_bitcode_inputs *inputs, const char *path, bool *is_bitcode) {
  lt_mapped_file file = {0};
  lt_status_free(lt_file_map(path, &file));
  *is_bitcode = lt_image_has_bitcode_magic(file.bytes);
  lt_status status = *is_bitcode ? add_new(inputs, path, &file) : LT_OK;
  lt_file_unmap(&file);
  return status;
}

static lt_status run_compiler(const lt_bitcode_inputs *inputs, const int files[LT_PROCESS_FILES]) {
  char compiler[PATH_MAX];
  LT_TRY(lt_environment_find_part(LIGHTER_COMPILER_FILE, compiler));
  const char *const first[] = {compiler,          "--join",          inputs->llvm,
                               "/proc/self/fd/3", "/proc/self/fd/1", "/proc/self/fd/4"};
  const char **command =
      (const char **)calloc(LT_COUNT_OF(first) + inputs->files.count + 1, sizeof *command);
  if (!command) return lt_out_of_memory();
  memcpy((void *)command, (const void *)first, sizeof first);
  for (size_t i = 0; i < inputs->files.count; i++)
    command[LT_COUNT_OF(first) + i] = inputs->files.at[i].path;
  int outcome = 0;
  lt_status status = lt_process_run((char **)command, environ, files, &outcome);
  free((void *)command);
  return status || !outcome ? status : lt_process_explain(files[MESSAGES], outcome);
}

static lt_status map_output(int descriptor, lt_mapped_file *file) {
  char path[32];
  snprintf(path, sizeof path, "/proc/self/fd/%d", descriptor);
  return lt_file_map(path, file);
}

// The image has the names that the object shows.
static lt_status add_image(lt_bitcode_inputs *inputs, lt_bytes object, const char *target) {
  lt_budget budget = lt_budget_for(object.size);
  lt_image_set *set;
  lt_image native, image = {.bytes = inputs->linked.bytes, .format = LT_IMAGE_BITCODE};
  LT_TRY(lt_target_parse(target, &image.target));
  LT_TRY(lt_image_open(object, object, &native));
  LT_TRY(lt_image_sets_add(&inputs->sets, &set));
  LT_TRY(lt_image_set_add(set, &native, &budget));
  image.clang_versions = native.clang_versions;
  set->images.at[0] = image;
  return LT_OK;
}

static lt_status read_outputs(lt_bitcode_inputs *inputs, const int files[LT_PROCESS_FILES]) {
  lt_mapped_file object = {0};
  lt_target_text target = {""};
  if (pread(files[TARGET], target.text, sizeof target.text - 1, 0) < 0)
    return lt_fail("cannot read the compiler's output: %s", strerror(errno));
  LT_TRY(map_output(files[BITCODE], &inputs->linked));
  LT_TRY(map_output(files[OBJECT], &object));
  lt_status status = add_image(inputs, object.bytes, target.text);
  lt_file_unmap(&object);
  return status;
}

lt_status lt_bitcode_link(lt_bitcode_inputs *inputs) {
  int files[LT_PROCESS_FILES];
  bool is_ready = true;
  for (int i = 0; i < LT_PROCESS_FILES; i++)
    is_ready &= (files[i] = lt_process_file(LIGHTER_COMPILER_FILE)) >= 0;
  lt_status status = is_ready ? run_compiler(inputs, files)
                              : lt_fail("cannot create a file in memory: %s", strerror(errno));
  if (!status) status = read_outputs(inputs, files);
  for (int i = 0; i < LT_PROCESS_FILES; i++)
    if (files[i] >= 0) close(files[i]);
  return status;
}

void lt_bitcode_free(lt_bitcode_inputs *inputs) {
  LT_VECTOR_FREE(inputs->files);
  lt_image_sets_free(&inputs->sets);
  lt_file_unmap(&inputs->linked);
}
