#include "files.h"

#include "../terminal.h"
#include "base/rank.h"
#include "cell.h"
#include "observe/profile/trace.h"
#include "reports.h"

static const char *flag_of(lt_form form) { return lt_option_flag(lt_form_option(form)); }

// What goes before a file's extension.
typedef struct {
  char text[64];
} name_tag;

static name_tag tag_of_rank(int rank) {
  name_tag tag = {""};
  if (rank >= 0) snprintf(tag.text, sizeof tag.text, ".rank%d", rank);
  return tag;
}

static lt_status name_file(lt_profile_files *files, const char *asked, name_tag tag,
                           const char **path) {
  char *tagged = lt_output_tag_path(asked, tag.text);
  if (!tagged) return lt_out_of_memory();
  *path = lt_dictionary_keep(&files->names, tagged);
  free(tagged);
  return *path ? LT_OK : lt_out_of_memory();
}

lt_status lt_profile_files_reserve(lt_profile_files *files) {
  for (lt_form form = 0; form < LT_FORM_COUNT; form++) {
    lt_output *output = &files->reserved[form];
    const char *asked = files->asked[form];
    if (!asked) continue;
    LT_TRY(name_file(files, asked,
                     tag_of_rank(lt_output_is_stream(asked) ? -1 : lt_rank_of_program()),
                     &output->path));
    LT_TRY(lt_output_reserve(output));
    for (lt_form other = 0; other < form; other++)
      if (lt_output_is_same_file(files->reserved[other].path, output->path))
        return lt_fail("%s and %s both name '%s'", flag_of(other), flag_of(form), asked);
  }
  return LT_OK;
}

// The first of a rank, or of no rank, has the short name. After exec, an id comes again.
static lt_status choose_tag(lt_dictionary *taken, const lt_digest *digest, name_tag *tag) {
  int process = digest->profile->process;
  *tag = tag_of_rank(process ? lt_digest_rank(digest) : lt_rank_of_program());
  size_t length = strlen(tag->text);
  for (unsigned tries = 1;; tries++) {
    bool *is_taken = lt_dictionary_at(taken, tag->text, strlen(tag->text) + 1, sizeof *is_taken);
    if (!is_taken) return lt_out_of_memory();
    if (!*is_taken) {
      *is_taken = true;
      return LT_OK;
    }
    if (tries == 1) snprintf(tag->text + length, sizeof tag->text - length, ".%d", process);
    else snprintf(tag->text + length, sizeof tag->text - length, ".%d-%u", process, tries);
  }
}

static lt_status write_form(FILE *out, lt_form form, const lt_digest *digest) {
  if (form == LT_FORM_PAGE) return lt_profile_write_page(out, digest);
  if (form == LT_FORM_JSON) return lt_profile_write_json(out, digest);
  lt_trace_write(out, digest->profile, 0);
  return LT_OK;
}

static lt_status write_output(lt_output *output, lt_form form, const lt_digest *digests,
                              size_t count) {
  LT_TRY(lt_output_start(output));
  lt_status status = LT_OK;
  for (size_t i = 0; i < count && !status; i++)
    status = write_form(output->stream, form, &digests[i]);
  return lt_output_finish(output, status);
}

// A name with a tag may be one that another option gave.
static lt_status refuse_clash(const lt_profile_files *files, lt_form form, const char *path) {
  for (lt_form other = 0; other < LT_FORM_COUNT; other++)
    if (other != form && lt_output_is_same_file(files->reserved[other].path, path))
      return lt_fail("cannot write '%s': %s names it too", path, flag_of(other));
  return LT_OK;
}

static lt_status write_own_file(lt_profile_files *files, lt_form form, lt_dictionary *taken,
                                const lt_digest *digest) {
  name_tag tag;
  lt_output output = {0};
  LT_TRY(choose_tag(taken, digest, &tag));
  LT_TRY(name_file(files, files->asked[form], tag, &output.path));
  if (!LT_VECTOR_RESERVE(files->written, 1)) return lt_out_of_memory();
  LT_TRY(refuse_clash(files, form, output.path));
  LT_TRY(write_output(&output, form, digest, 1));
  LT_VECTOR_NEXT(files->written) = output.path;
  return LT_OK;
}

static bool succeeded(lt_status status) {
  if (status) lt_terminal_fail(status);
  return !status;
}

// One file that is refused does not cost the other processes theirs.
static bool write_each(lt_profile_files *files, lt_form form, const lt_digest *digests,
                       size_t count) {
  lt_output *reserved = &files->reserved[form];
  if (reserved->stream) return succeeded(write_output(reserved, form, digests, count));
  lt_dictionary taken = {0};
  bool is_written = true;
  for (size_t i = 0; i < count; i++)
    is_written &= succeeded(write_own_file(files, form, &taken, &digests[i]));
  lt_dictionary_free(&taken);
  return is_written;
}

bool lt_profile_files_write(lt_profile_files *files, const lt_digest *digests, size_t count) {
  bool is_written = true;
  for (lt_form form = 0; form < LT_FORM_COUNT; form++)
    if (files->asked[form]) is_written &= write_each(files, form, digests, count);
  return is_written;
}

// Names are never cut, so that they can be copied.
void lt_profile_files_list(FILE *out, const lt_profile_files *files) {
  enum { MOST_LISTED = 12, WIDTH = 100 };
  size_t count = files->written.count;
  if (!count) return;
  int column = fprintf(out, "Wrote");
  for (size_t i = 0; i < LT_MIN(count, MOST_LISTED); i++) {
    int width = 1 + lt_cell_width(files->written.at[i]);
    if (i && column + width > WIDTH) column = fprintf(out, "\n     ") - 1;
    fputc(' ', out);
    lt_terminal_print(out, files->written.at[i]);
    column += width;
  }
  if (count > MOST_LISTED) fprintf(out, "\n      and %zu more", count - MOST_LISTED);
  fputc('\n', out);
}

void lt_profile_files_free(lt_profile_files *files) {
  LT_VECTOR_FREE(files->written);
  lt_dictionary_free(&files->names);
}
