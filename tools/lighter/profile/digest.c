#include "digest.h"

#include "waste.h"

// Rows with equal keys are one. It has no padding.
typedef struct {
  const char *list; // the kind of a finding
  const char *name;
  lt_source_place place, through;
  uint64_t construct, ordinal; // where nothing else tells it from others
} row_key;

static const char of_kernels[] = "kernel", of_variables[] = "variable";

static void add_tally(lt_profile_tally *sum, lt_profile_tally added) {
  *sum = (lt_profile_tally){sum->count + added.count, sum->bytes + added.bytes, sum->ns + added.ns};
}

lt_profile_tally lt_tally_sum(const lt_profile_tally *tallies, size_t count) {
  lt_profile_tally sum = {0};
  for (size_t i = 0; i < count; i++) add_tally(&sum, tallies[i]);
  return sum;
}

// Each instance of a template is a kernel of its own, but their variables are mended together.
static row_key key_of(const lt_digest *digest, const char *list, uint32_t subject) {
  const lt_origin *origin = &digest->origins.at[subject];
  uint64_t construct = origin->place.file ? 0
                       : *origin->symbol  ? (uintptr_t)origin->symbol
                                          : digest->profile->subjects[subject].call.address;
  return (row_key){list,          list == of_kernels ? origin->function : origin->variable,
                   origin->place, origin->through,
                   construct,     origin->ordinal};
}

// Adds the subject's work to its row in the list. Null when out of memory.
static lt_row *join_row(lt_digest *digest, lt_rows_by_weight *rows, const char *list,
                        uint32_t subject) {
  const lt_origin *origin = &digest->origins.at[subject];
  row_key key = key_of(digest, list, subject);
  size_t *ordinal = lt_dictionary_at(&digest->row_numbers, &key, sizeof key, sizeof *ordinal);
  if (!ordinal || !LT_VECTOR_RESERVE(*rows, 1)) return NULL;
  if (!*ordinal) {
    *ordinal = rows->count + 1;
    LT_VECTOR_NEXT(*rows) = (lt_row){.origin = *origin, .number = *ordinal - 1};
  }
  lt_row *row = &rows->at[*ordinal - 1];
  if (row->origin.device != origin->device) row->origin.device = LT_SEVERAL_DEVICES;
  row->origin.item_flags |= origin->item_flags;
  for (size_t work = 0; work < LT_WORK_COUNT; work++)
    add_tally(&row->work[work], digest->profile->subjects[subject].work[work]);
  digest->lacks_lines |= subject && (!origin->place.file || origin->is_at_declaration);
  return row;
}

static lt_status add_waste(lt_digest *digest, uint32_t subject) {
  lt_row *row = NULL;
  const char *kind = NULL;
  for (lt_waste waste = 0; waste < LT_WASTE_COUNT; waste++) {
    lt_profile_tally tally = digest->profile->subjects[subject].waste[waste];
    if (!tally.count) continue;
    if (!row || kind != lt_waste_kind(waste))
      row = join_row(digest, &digest->findings, kind = lt_waste_kind(waste), subject);
    if (!row) return lt_out_of_memory();
    add_tally(&row->waste[waste], tally);
    add_tally(&row->overlap, digest->profile->subjects[subject].overlap[waste]);
    row->weight += tally.ns;
  }
  return LT_OK;
}

// The mean, which holds even where the events that tell each size were dropped.
static uint64_t mean_size(const lt_profile_tally work[LT_WORK_COUNT]) {
  lt_profile_tally tally =
      work[LT_WORK_ALLOCATE].count ? work[LT_WORK_ALLOCATE] : lt_work_transfers(work);
  return tally.count ? tally.bytes / tally.count : 0;
}

// Before the rows are ranked.
static void find_largest_sizes(lt_digest *digest) {
  uint32_t count = digest->profile->event_count;
  for (size_t i = 0; i < LT_MIN(count, LT_PROFILE_MOST_EVENTS); i++) {
    lt_profile_event event = digest->profile->events[i];
    if (!event.bytes || event.kind >= LT_WORK_FREE || event.subject >= digest->origins.count)
      continue;
    row_key key = key_of(digest, of_variables, event.subject);
    const size_t *ordinal = lt_dictionary_find(&digest->row_numbers, &key, sizeof key);
    lt_row *variable = ordinal ? &digest->variables.at[*ordinal - 1] : NULL;
    if (variable) variable->size = LT_MAX(variable->size, event.bytes);
  }
}

static lt_status add_subject(lt_digest *digest, uint32_t subject) {
  const lt_profile_tally *work = digest->profile->subjects[subject].work;
  for (size_t i = 0; i < LT_WORK_COUNT; i++) add_tally(&digest->totals[i], work[i]);
  if (work[LT_WORK_KERNEL].count) {
    lt_row *kernel = join_row(digest, &digest->kernels, of_kernels, subject);
    if (!kernel) return lt_out_of_memory();
    kernel->weight += work[LT_WORK_KERNEL].ns;
  }
  lt_profile_tally transfers = lt_work_transfers(work);
  if (transfers.count || work[LT_WORK_ALLOCATE].count) {
    lt_row *variable = join_row(digest, &digest->variables, of_variables, subject);
    if (!variable) return lt_out_of_memory();
    variable->weight += transfers.ns + work[LT_WORK_ALLOCATE].ns;
    variable->size = LT_MAX(variable->size, mean_size(work));
  }
  return add_waste(digest, subject);
}

static lt_status list_devices(lt_digest *digest) {
  for (int number = 0; number < LT_PROFILE_MOST_DEVICES; number++) {
    const lt_profile_device *device = &digest->profile->devices[number];
    if (!device->is_used) continue;
    if (!LT_VECTOR_RESERVE(digest->devices, 1)) return lt_out_of_memory();
    LT_VECTOR_NEXT(digest->devices) = number;
    digest->peak_bytes = LT_MAX(digest->peak_bytes, device->peak_bytes);
  }
  return LT_OK;
}

static int compare_rows(const void *one, const void *other) {
  const lt_row *first = one, *second = other;
  if (first->weight != second->weight) return first->weight > second->weight ? -1 : 1;
  return (first->number > second->number) - (first->number < second->number);
}

static void rank(lt_rows_by_weight *rows) {
  if (rows->count) qsort(rows->at, rows->count, sizeof *rows->at, compare_rows);
}

lt_status lt_digest_make(lt_digest *digest, lt_origins *origins) {
  const lt_profile *profile = digest->profile;
  uint32_t count = profile->subject_count;
  count = LT_MIN(count, LT_PROFILE_MOST_SUBJECTS);
  digest->program = lt_origins_text(profile, profile->program);
  if (!LT_VECTOR_RESERVE(digest->origins, count)) return lt_out_of_memory();
  lt_origins_begin(origins, profile, count);
  for (uint32_t subject = 0; subject < count; subject++) {
    lt_origin origin;
    LT_TRY(lt_origins_find(origins, profile, digest->origins.at, subject, &origin));
    LT_VECTOR_NEXT(digest->origins) = origin;
  }
  LT_TRY(lt_origins_leave_wrappers(digest->origins.at, count));
  for (uint32_t subject = 0; subject < count; subject++) LT_TRY(add_subject(digest, subject));
  find_largest_sizes(digest);
  rank(&digest->kernels);
  rank(&digest->variables);
  rank(&digest->findings);
  return list_devices(digest);
}

size_t lt_digest_finding_of(const lt_digest *digest, uint32_t subject, lt_waste waste) {
  if (!digest->profile->subjects[subject].waste[waste].count) return SIZE_MAX;
  row_key key = key_of(digest, lt_waste_kind(waste), subject);
  const size_t *ordinal = lt_dictionary_find(&digest->row_numbers, &key, sizeof key);
  return ordinal ? *ordinal - 1 : SIZE_MAX;
}

void lt_digest_free(lt_digest *digest) {
  LT_VECTOR_FREE(digest->origins);
  LT_VECTOR_FREE(digest->devices);
  LT_VECTOR_FREE(digest->kernels);
  LT_VECTOR_FREE(digest->variables);
  LT_VECTOR_FREE(digest->findings);
  LT_VECTOR_FREE(digest->groups);
  lt_dictionary_free(&digest->row_numbers);
}
