// `lighter wrap`
#include "wrap/wrap.h"
#include "command.h"
#include "options.h"
#include "survey.h"
#include "terminal.h"
#include "wrap_bitcode.h"

#include <sys/stat.h>

static const lt_syntax syntax = {
    "wrap",
    "IMAGE... -o OUT.o\n\n"
    "Turns device images of one program into a host object that registers them. An IMAGE may\n"
    "also be a linked program or library, an offload container or an earlier OUT.o.\n"
    "Files of a CPU's device bitcode are linked into one image, which is compiled at run time.\n"
    "Link OUT.o with the program's objects, with -fopenmp and -lomptarget, and without\n"
    "-fopenmp-targets.",
    .operands = LT_TAKES_FILES, .unlisted_settings = LT_ALL_SETTINGS};

static lt_status add_bitcode(lt_bitcode_inputs *bitcode, lt_bundle *bundle) {
  const char *name = bitcode->files.count == 1 ? bitcode->files.at->path : "the linked bitcode";
  LT_TRY(lt_bitcode_link(bitcode));
  lt_status status = lt_bundle_add(bundle, name, bitcode->sets.at);
  return status ? lt_status_wrap(status, "cannot wrap '%s'", name) : LT_OK;
}

static lt_status read_inputs(char **inputs, lt_survey *survey, lt_bitcode_inputs *bitcode,
                             lt_bundle *bundle) {
  for (; *inputs; inputs++) {
    bool is_bitcode;
    LT_TRY(lt_bitcode_add(bitcode, *inputs, &is_bitcode));
    if (is_bitcode) continue;
    size_t first = survey->files.count;
    LT_TRY(lt_survey_add(survey, *inputs));
    if (survey->files.count == first + 1 && !survey->files.at[first].contents.sets.count)
      return lt_survey_explain_none(&survey->files.at[first]);
  }
  LT_FOR_EACH(char *, note, survey->notes) lt_terminal_warn(lt_fail("%s", *note));
  LT_FOR_EACH(const lt_surveyed_file, file, survey->files) {
    LT_FOR_EACH(const lt_image_set, set, file->contents.sets) {
      lt_status status = lt_bundle_add(bundle, file->path, set);
      if (status) return lt_status_wrap(status, "cannot wrap '%s'", file->path);
    }
  }
  if (bitcode->files.count) LT_TRY(add_bitcode(bitcode, bundle));
  return lt_bundle_settle(bundle);
}

static void warn_of_twins(const lt_bundle *bundle) {
  for (size_t i = 1; i < bundle->members.count; i++) {
    const lt_bundle_member *one = &bundle->members.at[i - 1], *other = one + 1;
    lt_target_text target = lt_target_name(one->image->target);
    if (strcmp(target.text, lt_target_name(other->image->target).text) != 0 ||
        (one->image->format == LT_IMAGE_BITCODE) != (other->image->format == LT_IMAGE_BITCODE))
      continue;
    lt_terminal_warn(
        lt_fail("'%.300s' and '%.300s' are both for %s, so a device gets the first%s", one->file,
                other->file, target.text,
                one->image->target.machine == EM_X86_64
                    ? "; an image states its level if it is linked with -Xoffload-linker -z "
                      "-Xoffload-linker x86-64-v3, say"
                    : ""));
  }
}

// A link with -r keeps the images, but adds the program's own code.
static bool is_wrapped_object(lt_bytes old, lt_bytes fresh) {
  (void)fresh;
  lt_elf elf;
  lt_status damage = lt_elf_open(old.at, old.size, &elf);
  lt_status_free(damage);
  return !damage && elf.header.e_type == ET_REL && lt_elf_bytes_of(&elf, ".lighter.images").size &&
         !lt_elf_bytes_of(&elf, ".text").size;
}

static lt_status write_output(const char *path, const lt_survey *survey, lt_bytes object) {
  static const lt_product wrapped = {"an earlier output of lighter wrap", is_wrapped_object, false};
  struct stat existing;
  if (stat(path, &existing) != 0) return lt_file_replace(path, object, &wrapped);
  if (lt_survey_has_read(survey, (lt_file_id){existing.st_dev, existing.st_ino}))
    return lt_fail("cannot write '%s': it is one of the inputs", path);
  if (!S_ISREG(existing.st_mode))
    return lt_fail("cannot write '%s': it is not a regular file", path);
  char *target = realpath(path, NULL);
  lt_status status = lt_file_replace(target ? target : path, object, &wrapped);
  free(target);
  return status;
}

int lt_command_wrap(char **arguments) {
  lt_options given = lt_options_read(&syntax, arguments);
  const char *output = given.values[LT_OPTION_WRAP_OUTPUT];
  if (!*given.operands) return lt_command_misused("wrap", lt_fail("no image was given"));
  if (!output) return lt_command_misused("wrap", lt_fail("no output was given; add -o OUT.o"));
  lt_survey survey = {0};
  lt_bitcode_inputs bitcode = {0};
  lt_bundle bundle = {0};
  lt_buffer object = {0};
  lt_status status = read_inputs(given.operands, &survey, &bitcode, &bundle);
  if (!status) status = lt_wrap_write(&bundle, &object);
  if (!status) status = write_output(output, &survey, (lt_bytes){object.at, object.count});
  if (!status) warn_of_twins(&bundle);
  LT_VECTOR_FREE(object);
  lt_bundle_free(&bundle);
  lt_bitcode_free(&bitcode);
  lt_survey_free(&survey);
  return status ? lt_terminal_fail(status) : EXIT_SUCCESS;
}
