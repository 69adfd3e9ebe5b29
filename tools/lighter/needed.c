#include "needed.h"

#include "library_search.h"

#include <search.h>

typedef struct {
  lt_survey *survey;
  lt_library_search search;
  void *names; // a tsearch tree of those that the loader would not look for again
  size_t name_count;
} walk;

static int compare_names(const void *left, const void *right) {
  return strncmp(left, right, PATH_MAX);
}

static void keep_name(void *name) { (void)name; }

static lt_status remember(walk *state, const char *name) {
  return !name || tsearch(name, &state->names, compare_names) ? LT_OK : lt_out_of_memory();
}

// `lighter run` supplies the runtime, so its absence does not matter.
static lt_status note_missing(walk *state, size_t requester, const char *name) {
  if (lt_text_starts_with(name, "libomptarget.so")) return LT_OK;
  return lt_survey_note(state->survey, lt_fail("'%.400s' needs %.400s, which was not found",
                                               state->survey->files.at[requester].path, name));
}

static lt_status add_library(walk *state, size_t requester, const char *name) {
  lt_survey *survey = state->survey;
  if (tfind(name, &state->names, compare_names) ||
      (survey->skips_library && survey->skips_library(name)))
    return LT_OK;
  if (++state->name_count > LT_MOST_NEEDED)
    return lt_fail("'%s' needs more libraries than the limit of %d", survey->files.at->path,
                   LT_MOST_NEEDED);
  // What $ORIGIN stands for depends on who asks.
  if (*name != '$') LT_TRY(remember(state, name));
  bool is_found =
      strnlen(name, PATH_MAX) < PATH_MAX && lt_library_search_find(&state->search, requester, name);
  if (!is_found && !state->search.tries_left)
    return lt_fail("the search for the libraries of '%s' passed the limit of %d places",
                   survey->files.at->path, LT_SEARCH_MOST_TRIES);
  if (!is_found) return note_missing(state, requester, name);
  size_t index = survey->files.count;
  LT_TRY(lt_survey_add(survey, state->search.path));
  if (survey->files.count == index) return LT_OK;
  survey->files.at[index].needed_by = requester;
  const lt_contents *contents = &survey->files.at[index].contents;
  if (contents->kind != LT_FILE_LIBRARY && contents->kind != LT_FILE_EXECUTABLE)
    return lt_fail("'%s' is needed as a library, but is not one", state->search.path);
  return remember(state, contents->dynamic.soname);
}

static lt_status follow(walk *state) {
  lt_survey *survey = state->survey;
  LT_TRY(remember(state, survey->files.at->contents.dynamic.soname));
  for (size_t i = 0; i < survey->files.count; i++) {
    lt_dynamic dynamic = survey->files.at[i].contents.dynamic;
    size_t position = 0;
    for (const char *name; (name = lt_dynamic_next_needed(&dynamic, &position));)
      LT_TRY(add_library(state, i, name));
  }
  return LT_OK;
}

lt_status lt_needed_follow(lt_survey *survey) {
  if (!survey->files.at->contents.dynamic.entries.size) return LT_OK;
  walk state = {.survey = survey};
  lt_library_search_start(&state.search, survey);
  lt_status status = follow(&state);
  lt_library_search_end(&state.search);
  tdestroy(state.names, keep_name);
  return status;
}
