#include "extract.h"

#include "terminal.h"

#include <errno.h>
#include <limits.h>
#include <sys/stat.h>

enum { LONGEST_STEM = 100 };

typedef struct {
  const char *folder;
  const lt_survey *survey;
  const lt_surveyed_file *file;
  size_t set_number; // counted over all files, which keeps the names apart
} destination;

static lt_status make_folders(const char *folder) {
  char path[PATH_MAX];
  for (size_t end = 1; end <= strlen(folder) && end < sizeof path; end++) {
    if (folder[end] != '/' && folder[end] != '\0') continue;
    snprintf(path, sizeof path, "%.*s", (int)end, folder);
    struct stat status;
    int cause = mkdir(path, 0777) == 0 ? 0 : errno;
    if (stat(path, &status) == 0) cause = S_ISDIR(status.st_mode) ? 0 : ENOTDIR;
    if (cause) return lt_fail("cannot make the folder '%s': %s", path, strerror(cause));
  }
  return LT_OK;
}

// Leaves nothing that a shell, a path or an option could take for more than a name.
static void make_harmless(char *name) {
  static const char allowed[] =
      "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.+-";
  if (*name == '.' || *name == '-') *name = '_';
  for (char *at = name; *at; at++)
    if (!strchr(allowed, *at) || (at[0] == '.' && at[1] == '.')) *at = '_';
}

static const char *extension_of(const lt_image *image) {
  if (image->format == LT_IMAGE_PTX) return "ptx";
  if (image->format != LT_IMAGE_ELF) return image->format == LT_IMAGE_BITCODE ? "bc" : "bin";
  if (image->target.machine == EM_CUDA) return "cubin";
  if (image->awaits_link) return "o";
  return image->target.machine == EM_AMDGPU ? "hsaco" : "so";
}

static void warn_of_lost_level(const char *path, const lt_image *image) {
  if (image->format != LT_IMAGE_ELF || image->awaits_link ||
      !lt_machine_is_cpu(image->target.machine) ||
      lt_target_of_elf(&image->elf).level == image->target.level)
    return;
  lt_target_text level = lt_target_name(image->target);
  if (image->target.machine != EM_X86_64) {
    lt_terminal_warn(lt_fail("'%s' needs %s, but only its container said so", path, level.text));
    return;
  }
  lt_terminal_warn(lt_fail("'%s' needs %s, but only its container said so; link it with "
                           "-Xoffload-linker -z -Xoffload-linker %s, or give lighter wrap the "
                           "program itself",
                           path, level.text, level.text));
}

static bool is_earlier_image(lt_bytes old, lt_bytes fresh) {
  if (old.size == fresh.size && memcmp(old.at, fresh.at, old.size) == 0) return true;
  lt_image before = {0}, now = {0};
  lt_status status = lt_image_open(old, old, &before);
  if (!status) status = lt_image_open(fresh, fresh, &now);
  lt_status_free(status);
  return !status && before.format != LT_IMAGE_FOREIGN && before.format == now.format &&
         before.target.machine == now.target.machine;
}

static lt_status write_image(const destination *to, size_t index, const lt_image *image) {
  static const lt_product extracted = {"an earlier image", is_earlier_image, true};
  const char *stem = to->file->path + lt_path_folder_length(to->file->path);
  int length = (int)strnlen(stem, LONGEST_STEM);
  if (length && stem[length - 1] == ')') length--;
  char name[NAME_MAX + 1], *path;
  snprintf(name, sizeof name, "%.*s-%zu-%zu-%s.%s", length, stem, to->set_number, index,
           lt_target_name(image->target).text, extension_of(image));
  make_harmless(name);
  if (asprintf(&path, "%s/%s", to->folder, name) < 0) return lt_out_of_memory();
  struct stat existing;
  bool is_input = lstat(path, &existing) == 0 && existing.st_nlink == 1 &&
                  lt_survey_has_read(to->survey, (lt_file_id){existing.st_dev, existing.st_ino});
  lt_status status = is_input
                         ? lt_fail("cannot write '%s': it is one of the files being read", path)
                         : lt_file_replace(path, image->bytes, &extracted);
  if (!status) warn_of_lost_level(path, image);
  free(path);
  return status;
}

lt_status lt_extract_images(const lt_survey *survey, const char *folder) {
  LT_TRY(make_folders(folder));
  destination to = {.folder = folder, .survey = survey};
  LT_FOR_EACH(const lt_surveyed_file, file, survey->files) {
    to.file = file;
    LT_FOR_EACH(const lt_image_set, set, file->contents.sets) {
      for (size_t i = 0; i < set->images.count; i++)
        LT_TRY(write_image(&to, i, &set->images.at[i]));
      to.set_number++;
    }
  }
  return LT_OK;
}
