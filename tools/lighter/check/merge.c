// From records to mistakes. Records of one kind, line and variable make a site, and a site that
// follows from another is folded into that.
#include "../source/kernel_name.h"
#include "base/dialect.h"
#include "findings.h"

typedef struct {
  lt_findings *findings;
  size_t site_count;
  lt_dictionary sites, most_by_kernel, kernels;
  lt_dictionary sites_by_id; // their positions, from 1
} merger;

// Among the findings about one block. Where each kind can follow from the other, the first leads.
static const struct {
  const char *effect, *cause;
  bool is_mutual;
} consequences[] = {
    {"dropped-result", "uninitialized-read", false},
    {"dropped-result", "use-after-unmap", false},
    {"dropped-result", "stale-host-read", true},
    {"stale-host-read", "dropped-result", true},
    {"leak", "stale-host-read", false},
};

static bool is_of_kind(const lt_finding *finding, const char *name) {
  return strcmp(finding->kind->name, name) == 0;
}

static void find_cause(const lt_dictionary *firsts, lt_finding *finding) {
  for (size_t i = 0; i < LT_COUNT_OF(consequences) && !finding->cause.leader; i++) {
    if (!is_of_kind(finding, consequences[i].effect)) continue;
    uint64_t key[] = {finding->process, finding->cause.block,
                      (uintptr_t)lt_kind_named(consequences[i].cause)};
    const lt_finding **first = (const lt_finding **)lt_dictionary_find(firsts, key, sizeof key);
    if (first && (!consequences[i].is_mutual || *first < finding))
      finding->cause.leader = (*first)->id;
  }
}

static lt_status link_consequences(lt_findings *findings) {
  lt_dictionary firsts = {0};
  bool has_room = true;
  LT_FOR_EACH(const lt_finding, finding, findings->list) {
    if (!finding->cause.block) continue;
    uint64_t key[] = {finding->process, finding->cause.block, (uintptr_t)finding->kind};
    const lt_finding **first =
        (const lt_finding **)lt_dictionary_at(&firsts, key, sizeof key, sizeof(void *));
    if (!first) has_room = false;
    else if (!*first) *first = finding;
  }
  LT_FOR_EACH(lt_finding, finding, findings->list)
    if (finding->cause.block) find_cause(&firsts, finding);
  lt_dictionary_free(&firsts);
  return has_room ? LT_OK : lt_out_of_memory();
}

static lt_status add_rank(lt_finding *site, int rank) {
  size_t at = site->ranks.count;
  while (at && site->ranks.at[at - 1] > rank) at--;
  if (rank < 0 || (at && site->ranks.at[at - 1] == rank)) return LT_OK;
  if (!LT_VECTOR_RESERVE(site->ranks, 1)) return lt_out_of_memory();
  memmove(site->ranks.at + at + 1, site->ranks.at + at, (site->ranks.count++ - at) * sizeof rank);
  site->ranks.at[at] = rank;
  return LT_OK;
}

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
  uint64_t id[] = {finding.process, finding.id};
  size_t *position = lt_dictionary_at(&state->sites_by_id, id, sizeof id, sizeof *position);
  if (!position) return lt_out_of_memory();
  *position = (size_t)(*site - state->findings->list.at) + 1;
  return add_rank(*site, finding.rank);
}

static lt_finding *first_leader(const lt_findings *findings, lt_finding *site) {
  while (site->leader) site = &findings->list.at[site->leader - 1];
  return site;
}

// Two ranks may have met a mistake's lines in opposite orders.
static void set_leader(const merger *state, lt_finding *site) {
  uint64_t id[] = {site->process, site->cause.leader};
  const size_t *leader = id[1] ? lt_dictionary_find(&state->sites_by_id, id, sizeof id) : NULL;
  if (leader && first_leader(state->findings, &state->findings->list.at[*leader - 1]) != site)
    site->leader = *leader;
}

lt_status lt_findings_merge(lt_findings *findings) {
  merger state = {.findings = findings};
  lt_status status = link_consequences(findings);
  for (size_t i = 0; i < findings->list.count && !status; i++)
    status = add(&state, findings->list.at[i]);
  findings->list.count = state.site_count;
  LT_FOR_EACH(lt_finding, site, findings->list) set_leader(&state, site);
  lt_dictionary_free(&state.sites_by_id);
  lt_dictionary_free(&state.sites);
  lt_dictionary_free(&state.most_by_kernel);
  lt_dictionary_free(&state.kernels);
  return status;
}

// A rule for a mistake's first line silences its other lines, but no finding of another kind.
static void share_suppression(lt_findings *findings) {
  LT_FOR_EACH(lt_finding, site, findings->list) {
    if (!site->leader) continue;
    const lt_finding *leader = &findings->list.at[site->leader - 1];
    site->is_suppressed |= leader->is_suppressed && leader->kind == site->kind;
    if (site->is_suppressed != leader->is_suppressed) site->leader = 0;
  }
}

static lt_status link_leaks(lt_findings *findings) {
  lt_dictionary directives = {0};
  bool has_room = true;
  LT_FOR_EACH(lt_finding, site, findings->list) {
    lt_source_place place = site->message.place;
    if (site->leader || !place.line || !is_of_kind(site, "leak")) continue;
    uint64_t key[] = {(uintptr_t)place.file, place.line, site->is_suppressed};
    size_t *first = lt_dictionary_at(&directives, key, sizeof key, sizeof *first);
    if (!first) has_room = false;
    else if (*first) site->leader = *first;
    else *first = (size_t)(site - findings->list.at) + 1;
  }
  lt_dictionary_free(&directives);
  return has_room ? LT_OK : lt_out_of_memory();
}

typedef struct {
  lt_finding *leader, *follower;
} following;

// Those with one leader.
typedef struct {
  const following *at;
  size_t count;
} followers;

// Frees the text, which may be null.
static lt_status keep_text(lt_findings *findings, char *text, const char **kept) {
  const char *copy = text ? lt_dictionary_keep(&findings->texts, text) : NULL;
  free(text);
  if (copy) *kept = copy;
  return copy ? LT_OK : lt_out_of_memory();
}

static const char *item_of(const lt_finding *leak) {
  return *leak->item ? leak->item : leak->variable;
}

// Those of the leaks that have a name, each within the quotes, as a new text. Null without memory.
static char *list_items(followers group, const char *start, const char *quote, const char *end) {
  char *text = NULL;
  size_t size;
  FILE *out = open_memstream(&text, &size);
  if (!out) return NULL;
  const char *separator = "";
  fputs(start, out);
  for (size_t i = 0; i <= group.count; i++) {
    const char *item = item_of(i ? group.at[i - 1].follower : group.at->leader);
    if (!*item) continue;
    fprintf(out, "%s%s%s%s", separator, quote, item, quote);
    separator = ", ";
  }
  fputs(end, out);
  if (fclose(out) == 0) return text;
  free(text);
  return NULL;
}

static lt_status join_leaks(lt_findings *findings, followers group) {
  lt_finding *leak = group.at->leader;
  if (!LT_VECTOR_RESERVE(leak->more_variables, group.count)) return lt_out_of_memory();
  for (size_t i = 0; i < group.count; i++) {
    const lt_finding *other = group.at[i].follower;
    leak->count = LT_MAX(leak->count, other->count);
    if (!*leak->variable) leak->variable = other->variable;
    else if (*other->variable) LT_VECTOR_NEXT(leak->more_variables) = other->variable;
  }
  bool is_mapped = strstr(leak->suggestion, "exit data");
  char start[64];
  snprintf(start, sizeof start, "%zu variables are still %s at exit: ", group.count + 1,
           is_mapped ? "mapped" : "on the device");
  LT_TRY(keep_text(findings, list_items(group, start, "'", ""), &leak->message.text));
  if (!is_mapped) return LT_OK;
  lt_dialect dialect = strstr(leak->suggestion, "target exit") ? 0 : LT_DIALECT_OPENACC;
  lt_sentence advice =
      lt_dialect_translate(dialect, "end them with 'target exit data map(release: ");
  return keep_text(findings, list_items(group, advice.text, "", ")'"), &leak->suggestion);
}

static lt_status note_followers(lt_findings *findings, followers group) {
  lt_finding *leader = group.at->leader;
  if (!LT_VECTOR_RESERVE(findings->notes, leader->note_count + group.count))
    return lt_out_of_memory();
  // A finding's notes lie together, so its own move to the end.
  size_t first = findings->notes.count;
  for (size_t i = 0; i < leader->note_count; i++)
    LT_VECTOR_NEXT(findings->notes) = *lt_findings_note(findings, leader, i);
  for (size_t i = 0; i < group.count; i++) {
    const lt_finding *follower = group.at[i].follower;
    lt_remark note = {"the same mistake shows here too", follower->message.place, ""};
    char *text;
    if (follower->kind != leader->kind)
      LT_TRY(keep_text(findings,
                       asprintf(&text, "as a result, %s", follower->message.text) < 0 ? NULL : text,
                       &note.text));
    if (follower->kind != leader->kind || note.place.line) LT_VECTOR_NEXT(findings->notes) = note;
  }
  leader->first_note = first;
  leader->note_count = findings->notes.count - first;
  return LT_OK;
}

static lt_status fold_group(lt_findings *findings, followers group) {
  lt_finding *leader = group.at->leader;
  for (size_t i = 0; i < group.count; i++)
    LT_FOR_EACH(const int, rank, group.at[i].follower->ranks) LT_TRY(add_rank(leader, *rank));
  return is_of_kind(leader, "leak") ? join_leaks(findings, group) : note_followers(findings, group);
}

static int compare_followings(const void *one, const void *other) {
  const following *first = one, *second = other;
  if (first->leader != second->leader) return first->leader < second->leader ? -1 : 1;
  return (first->follower > second->follower) - (first->follower < second->follower);
}

static lt_status fold_followers(lt_findings *findings) {
  following *all = malloc((findings->list.count + 1) * sizeof *all);
  if (!all) return lt_out_of_memory();
  size_t count = 0;
  LT_FOR_EACH(lt_finding, site, findings->list)
    if (site->leader) all[count++] = (following){first_leader(findings, site), site};
  qsort(all, count, sizeof *all, compare_followings);
  lt_status status = LT_OK;
  for (size_t first = 0, end = 0; first < count && !status; first = end) {
    while (end < count && all[end].leader == all[first].leader) end++;
    status = fold_group(findings, (followers){all + first, end - first});
  }
  free(all);
  return status;
}

lt_status lt_findings_fold(lt_findings *findings, size_t *suppressed) {
  share_suppression(findings);
  LT_TRY(link_leaks(findings));
  LT_TRY(fold_followers(findings));
  size_t kept = 0;
  *suppressed = 0;
  LT_FOR_EACH(lt_finding, site, findings->list) {
    *suppressed += !site->leader && site->is_suppressed;
    if (site->leader || site->is_suppressed) lt_finding_free(site);
    else findings->list.at[kept++] = *site;
  }
  findings->list.count = kept;
  return LT_OK;
}
