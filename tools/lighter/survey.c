#include "survey.h"

#include "binary/archive.h"

#include <search.h>
#include <stdio.h>

typedef struct {
  const char *label; // for the user
  const char *path;  // of the file that holds the bytes
  int depth;         // in archives
} origin;

static lt_status add_path(lt_survey *survey, origin from);
static lt_status add_bytes(lt_survey *survey, origin from, lt_bytes bytes);

static int compare_ids(const void *left, const void *right) {
  return memcmp(left, right, sizeof(lt_file_id));
}

bool lt_survey_has_read(const lt_survey *survey, lt_file_id id) {
  return tfind(&id, &survey->seen, compare_ids) != NULL;
}

static lt_status remember(lt_survey *survey, lt_file_id id) {
  lt_file_id *copy = malloc(sizeof *copy);
  if (copy) *copy = id;
  if (copy && tsearch(copy, &survey->seen, compare_ids)) return LT_OK;
  free(copy);
  return lt_out_of_memory();
}

lt_status lt_survey_note(lt_survey *survey, lt_status note) {
  char *text = LT_VECTOR_RESERVE(survey->notes, 1) ? strdup(lt_status_text(note)) : NULL;
  lt_status_free(note);
  if (!text) return lt_out_of_memory();
  LT_VECTOR_NEXT(survey->notes) = text;
  return LT_OK;
}

// Consumes `contents`.
static lt_status keep(lt_survey *survey, const char *label, lt_contents contents) {
  bool is_full = survey->files.count == LT_SURVEY_MOST_FILES;
  char *path = !is_full && LT_VECTOR_RESERVE(survey->files, 1) ? strdup(label) : NULL;
  if (path) {
    LT_VECTOR_NEXT(survey->files) = (lt_surveyed_file){path, contents, 0};
    return LT_OK;
  }
  lt_contents_free(&contents);
  return is_full ? lt_fail("there are more files than the limit of %d", LT_SURVEY_MOST_FILES)
                 : lt_out_of_memory();
}

static lt_status add_member(lt_survey *survey, origin archive, const lt_archive_member *member,
                            bool is_thin) {
  int length = (int)member->name.size;
  const char *name = (const char *)member->name.at;
  int folder = *name == '/' ? 0 : (int)lt_path_folder_length(archive.path);
  char *label, *path;
  if (asprintf(&label, "%s(%.*s)", archive.label, length, name) < 0) return lt_out_of_memory();
  if (asprintf(&path, "%.*s%.*s", folder, archive.path, length, name) < 0) {
    free(label);
    return lt_out_of_memory();
  }
  origin from = {label, is_thin ? path : archive.path, archive.depth + 1};
  lt_status status = is_thin ? add_path(survey, from) : add_bytes(survey, from, member->bytes);
  free(label);
  free(path);
  return status;
}

static lt_status name_file(origin from, lt_status status) {
  return status ? lt_status_wrap(status, "cannot read '%s'", from.label) : LT_OK;
}

static lt_status add_archive(lt_survey *survey, origin from, lt_bytes bytes) {
  if (from.depth == LT_SURVEY_DEEPEST_ARCHIVE)
    return name_file(from, lt_fail("archives are nested deeper than the limit of %d", from.depth));
  if (from.depth == 0) LT_TRY(keep(survey, from.label, (lt_contents){.kind = LT_FILE_ARCHIVE}));
  lt_archive archive = lt_archive_open(bytes);
  for (;;) {
    lt_archive_member member;
    LT_TRY(name_file(from, lt_archive_next(&archive, &member)));
    if (!member.name.size) return LT_OK;
    LT_TRY(add_member(survey, from, &member, archive.is_thin));
  }
}

static lt_status add_bytes(lt_survey *survey, origin from, lt_bytes bytes) {
  lt_contents contents;
  if (survey->skips_device_code) {
    LT_TRY(name_file(from, lt_contents_read_linking(bytes, &contents)));
    return keep(survey, from.label, contents);
  }
  if (lt_archive_has_magic(bytes)) return add_archive(survey, from, bytes);
  if (from.depth && lt_image_has_bitcode_magic(bytes))
    return lt_survey_note(survey, lt_fail("'%s' is LLVM bitcode, and was not read", from.label));
  // An archive may hold anything.
  if (from.depth && !lt_elf_has_magic(bytes.at, bytes.size) && !lt_container_has_magic(bytes))
    return LT_OK;
  LT_TRY(name_file(from, lt_contents_read(bytes, &contents)));
  if (!from.depth || contents.sets.count) return keep(survey, from.label, contents);
  lt_contents_free(&contents);
  return LT_OK;
}

static lt_status add_path(lt_survey *survey, origin from) {
  lt_mapped_file file = {0};
  LT_TRY(name_file(from, lt_file_map(from.path, &file)));
  size_t count = survey->files.count;
  lt_status status = LT_OK;
  if (!lt_survey_has_read(survey, file.id)) {
    status = remember(survey, file.id);
    if (!status) status = add_bytes(survey, from, file.bytes);
  }
  // A process has room for only so many mappings, and a thin archive may list more.
  if (survey->files.count == count) lt_file_unmap(&file);
  else if (LT_VECTOR_RESERVE(survey->mappings, 1)) LT_VECTOR_NEXT(survey->mappings) = file;
  return status;
}

lt_status lt_survey_add(lt_survey *survey, const char *path) {
  return add_path(survey, (origin){path, path, 0});
}

size_t lt_survey_count_sets(const lt_survey *survey) {
  size_t count = 0;
  LT_FOR_EACH(const lt_surveyed_file, file, survey->files) count += file->contents.sets.count;
  return count;
}

lt_status lt_survey_explain_none(const lt_surveyed_file *file) {
  const char *remark = file->contents.remark;
  return lt_fail("'%s' has no device code%s%s", file->path, remark ? ": " : "",
                 remark ? remark : "");
}

void lt_survey_free(lt_survey *survey) {
  LT_FOR_EACH(lt_surveyed_file, file, survey->files) {
    free(file->path);
    lt_contents_free(&file->contents);
  }
  LT_FOR_EACH(char *, note, survey->notes) free(*note);
  LT_FOR_EACH(lt_mapped_file, file, survey->mappings) lt_file_unmap(file);
  LT_VECTOR_FREE(survey->files);
  LT_VECTOR_FREE(survey->notes);
  LT_VECTOR_FREE(survey->mappings);
  tdestroy(survey->seen, free);
}

uint64_t lt_survey_requirements(const lt_survey *survey) {
  uint64_t requirements = 0;
  if (survey->files.at->contents.kind == LT_FILE_ARCHIVE) return 0;
  LT_FOR_EACH(const lt_surveyed_file, file, survey->files)
    LT_FOR_EACH(const lt_image_set, set, file->contents.sets)
      requirements |= set->host.requirements;
  return requirements;
}
