#include "groups.h"

#include "waste.h"

// A saving matters from this part of the run on. An estimate is rough, and is set against a run on
// another machine, so it counts for less.
enum { NOTICEABLE_PART = 100, ESTIMATE_DISCOUNT = 10 };

// It has no padding.
typedef struct {
  const char *variable, *remedy;
  lt_source_place place; // where the name does not tell the variable from others
  uint64_t ordinal;
  const char *symbol;
} group_key;

static bool has_gpu(const lt_digest *digest) {
  LT_FOR_EACH(const int, number, digest->devices) {
    const char *kind = lt_origins_text(digest->profile, digest->profile->devices[*number].kind);
    if (strcmp(kind, "cuda") == 0 || strcmp(kind, "hsa") == 0) return true;
  }
  return false;
}

static uint64_t less(uint64_t whole, uint64_t part) { return whole - LT_MIN(part, whole); }

// Allocations come from the runtime's pool on a GPU too, and so keep their measured time.
static lt_saving saving_of(const lt_row *finding, const lt_link *link) {
  lt_profile_tally waste = lt_row_waste(finding), overlap = finding->overlap;
  uint64_t ns = less(waste.ns, overlap.ns);
  if (!link || !lt_waste_direction(finding)) return (lt_saving){ns, link ? ns : 0};
  double estimate = (double)less(waste.count, overlap.count) * link->latency_us * 1000 +
                    (double)less(waste.bytes, overlap.bytes) / link->gigabytes_per_second;
  return (lt_saving){ns, (uint64_t)LT_MIN(estimate, (double)INT64_MAX)};
}

static void add_saving(lt_saving *sum, lt_saving added) {
  *sum = (lt_saving){sum->ns + added.ns, sum->estimated_ns + added.estimated_ns};
}

// A wrapper has one name for all the arrays that pass through it.
static group_key key_of(const lt_row *finding) {
  const lt_origin *origin = &finding->origin;
  group_key key = {.variable = origin->variable, .remedy = lt_waste_remedy(finding)};
  if (*origin->variable && !origin->through.file) return key;
  key.place = origin->place;
  key.ordinal = origin->ordinal;
  key.symbol = origin->place.file ? NULL : origin->symbol;
  return key;
}

static lt_status join_group(lt_digest *digest, lt_dictionary *ordinals, size_t index) {
  lt_row *findings = digest->findings.at, *finding = &findings[index];
  group_key key = key_of(finding);
  size_t *ordinal = lt_dictionary_at(ordinals, &key, sizeof key, sizeof *ordinal);
  if (!ordinal || !LT_VECTOR_RESERVE(digest->groups, 1)) return lt_out_of_memory();
  if (!*ordinal) {
    *ordinal = digest->groups.count + 1;
    LT_VECTOR_NEXT(digest->groups) = (lt_group){.first = index, .last = index, .lead = index};
  }
  lt_group *group = &digest->groups.at[*ordinal - 1];
  if (group->last != index) findings[group->last].next_in_group = index;
  group->last = index;
  // The fix for a transfer mends the allocation too, and says more.
  if (lt_waste_direction(finding) && !lt_waste_direction(&findings[group->lead]))
    group->lead = index;
  lt_saving saving = saving_of(finding, digest->link);
  add_saving(&group->saving, saving);
  add_saving(&digest->saving, saving);
  return LT_OK;
}

static uint64_t weight_of(const lt_group *group) {
  return LT_MAX(group->saving.ns, group->saving.estimated_ns / ESTIMATE_DISCOUNT);
}

static int compare_groups(const void *one, const void *other) {
  const lt_group *first = one, *second = other;
  if (weight_of(first) != weight_of(second)) return weight_of(first) > weight_of(second) ? -1 : 1;
  return (first->first > second->first) - (first->first < second->first);
}

// Many small savings may matter together, so only a tail that is small as a whole does not.
static void rank(lt_digest *digest) {
  lt_group *groups = digest->groups.at;
  if (groups) qsort(groups, digest->groups.count, sizeof *groups, compare_groups);
  uint64_t tail = 0;
  for (size_t i = digest->groups.count; groups && i-- > 0;) {
    tail += weight_of(&groups[i]);
    groups[i].matters = tail >= digest->run.ns / NOTICEABLE_PART;
  }
}

lt_status lt_groups_make(lt_digest *digest, const lt_link *link) {
  lt_dictionary ordinals = {0};
  lt_status status = LT_OK;
  digest->link = has_gpu(digest) ? NULL : link;
  for (size_t i = 0; i < digest->findings.count && !status; i++)
    status = join_group(digest, &ordinals, i);
  lt_dictionary_free(&ordinals);
  rank(digest);
  return status;
}
