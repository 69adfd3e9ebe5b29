#include "../source/kernel_name.h"
#include "findings.h"

typedef struct {
  lt_findings *findings;
  size_t site_count;
  lt_dictionary sites, most_by_kernel, kernels;
} merger;

// What the finding adds to its site's count. One line is many instructions, each with a record of
// its own, and a kernel that runs the line runs them all.
static lt_status count_news(merger *state, const lt_finding *finding, const lt_finding *site,
                            const char *symbol, uint64_t *news) {
  *news = finding->count;
  bool is_access = *symbol || finding->kind == lt_kind_named("host-uses-device-pointer");
  if (!finding->has_frames || !is_access) return LT_OK;
  uint64_t key[] = {(uintptr_t)site, finding->process, (uintptr_t)symbol};
  uint64_t *most = lt_dictionary_at(&state->most_by_kernel, key, sizeof key, sizeof *most);
  if (!most) return lt_out_of_memory();
  *news -= LT_MIN(*news, *most);
  *most += *news;
  return LT_OK;
}

static lt_status name_kernel(merger *state, lt_finding *site) {
  const char **name = (const char **)lt_dictionary_at(&state->kernels, site->symbol,
                                                      strlen(site->symbol), sizeof *name);
  if (name && !*name) {
    char *described = lt_kernel_describe(site->symbol);
    if (described) *name = lt_dictionary_keep(&state->findings->texts, described);
    free(described);
  }
  if (!name || !*name) return lt_out_of_memory();
  site->kernel = *name;
  return LT_OK;
}

// By value, because a new site takes the place of an earlier finding, or of this one.
static lt_status add(merger *state, lt_finding finding) {
  const char *variable = lt_dictionary_keep(&state->findings->texts, finding.variable);
  const char *symbol = lt_dictionary_keep(&state->findings->texts, finding.symbol);
  if (!variable || !symbol) return lt_out_of_memory();
  lt_source_place place = finding.message.place;
  uint64_t key[] = {(uintptr_t)finding.kind, (uintptr_t)place.file, place.line, (uintptr_t)variable,
                    place.line ? 0 : (uintptr_t)symbol};
  lt_finding **site =
      (lt_finding **)lt_dictionary_at(&state->sites, key, sizeof key, sizeof(void *));
  if (!site) return lt_out_of_memory();
  if (!*site) {
    *site = &state->findings->list.at[state->site_count++];
    **site = finding;
    (*site)->count = 0;
    LT_TRY(name_kernel(state, *site));
  }
  uint64_t news;
  LT_TRY(count_news(state, &finding, *site, symbol, &news));
  // Readers of JSON commonly stop at signed numbers.
  (*site)->count += LT_MIN(news, INT64_MAX - (*site)->count);
  return LT_OK;
}

lt_status lt_findings_merge(lt_findings *findings) {
  merger state = {.findings = findings};
  lt_status status = LT_OK;
  for (size_t i = 0; i < findings->list.count && !status; i++)
    status = add(&state, findings->list.at[i]);
  findings->list.count = state.site_count;
  lt_dictionary_free(&state.sites);
  lt_dictionary_free(&state.most_by_kernel);
  lt_dictionary_free(&state.kernels);
  return status;
}
