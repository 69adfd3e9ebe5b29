// The report files that the user asked for: of each form, one for every process.
#ifndef LIGHTER_TOOLS_PROFILE_FILES_H
#define LIGHTER_TOOLS_PROFILE_FILES_H

#include "../options.h"
#include "base/output.h"
#include "digest.h"

typedef enum { LT_FORM_JSON, LT_FORM_TRACE, LT_FORM_PAGE, LT_FORM_COUNT } lt_form;

static inline lt_option lt_form_option(lt_form form) {
  return LT_OPTION_PROFILE_JSON + (lt_option)form;
}

// Starts zeroed, but for what was asked.
typedef struct {
  const char *asked[LT_FORM_COUNT]; // null if the form is not wanted
  lt_output reserved[LT_FORM_COUNT];
  lt_dictionary names;
  LT_VECTOR(const char *) written;
} lt_profile_files;

// Before the program runs. If this command is an MPI rank, it touches only that rank's files.
LT_MUST_USE lt_status lt_profile_files_reserve(lt_profile_files *files);

// False, with a message, if some could not be written.
bool lt_profile_files_write(lt_profile_files *files, const lt_digest *digests, size_t count);

void lt_profile_files_list(FILE *out, const lt_profile_files *files);
void lt_profile_files_free(lt_profile_files *files);

#endif
