// The files that a command was given or has reached, and the device code in them.
#ifndef LIGHTER_TOOLS_SURVEY_H
#define LIGHTER_TOOLS_SURVEY_H

#include "binary/contents.h"
#include "file.h"

enum { LT_SURVEY_MOST_FILES = 1 << 20, LT_SURVEY_DEEPEST_ARCHIVE = 8 };

typedef struct {
  char *path; // "libx.a(y.o)" for a member
  lt_contents contents;
  size_t needed_by; // for a library that was reached through NEEDED, an index
} lt_surveyed_file;

// Starts zeroed.
typedef struct {
  LT_VECTOR(lt_surveyed_file) files; // of an archive's members, only those with device code
  LT_VECTOR(char *) notes;           // on what could not be looked into
  LT_VECTOR(lt_mapped_file) mappings;
  void *seen; // a tsearch tree of lt_file_id

  // For the caller to set.
  bool skips_device_code;                  // it then takes linked files alone
  bool (*skips_library)(const char *name); // may be null
} lt_survey;

// Adds the file, or an archive and its members, unless that was done before.
LT_MUST_USE lt_status lt_survey_add(lt_survey *survey, const char *path);

// Consumes `note`.
LT_MUST_USE lt_status lt_survey_note(lt_survey *survey, lt_status note);

bool lt_survey_has_read(const lt_survey *survey, lt_file_id id);
size_t lt_survey_count_sets(const lt_survey *survey);

// For a file with no device code in it or behind it.
LT_FAILURE lt_status lt_survey_explain_none(const lt_surveyed_file *file);

void lt_survey_free(lt_survey *survey);

// Those that a program shares with its libraries. An archive's members need not be linked together,
// and share none. The survey has a file.
uint64_t lt_survey_requirements(const lt_survey *survey);

#endif
