#include "findings.h"

#include "base/parse.h"
#include "base/rank.h"

// The strings of one record. Once it is damaged, all further ones are empty.
typedef struct {
  lt_bytes rest;
  bool is_damaged;
  uint64_t process;
  lt_locator *locator; // null to pass over frames
} fields;

// What the journal says of findings.
typedef struct {
  LT_VECTOR(lt_record) latest; // of each
  lt_dictionary positions;     // in that list, from 1, by process and id
  lt_dictionary causes;        // by process and id
  lt_dictionary ranks;         // by process
} collection;

static const char *take_text(fields *from) {
  const char *text = (const char *)from->rest.at;
  const char *end = text ? memchr(text, '\0', from->rest.size) : NULL;
  from->is_damaged |= !end;
  if (from->is_damaged) return "";
  from->rest = lt_bytes_from(from->rest, (size_t)(end + 1 - text));
  return text;
}

static uint64_t take_number(fields *from) {
  const char *text = take_text(from);
  uint64_t number = 0;
  from->is_damaged |= *text && !lt_parse_count(text, &number);
  return number;
}

static lt_status take_place(fields *from, lt_remark *remark, bool *has_frames) {
  remark->given_file = take_text(from);
  uint64_t line = take_number(from), frames = take_number(from);
  *has_frames = frames != 0;
  for (; frames && !from->is_damaged; frames--) {
    const char *object = take_text(from);
    char *end;
    uint64_t address = strtoull(take_text(from), &end, 16);
    from->is_damaged |= *end != '\0';
    if (from->locator && !remark->place.file)
      LT_TRY(lt_locator_find(from->locator, from->process, object, address, &remark->place));
  }
  if (!remark->place.file && *remark->given_file && line <= INT32_MAX) remark->place.line = line;
  return LT_OK;
}

// Without a locator, this only checks the record.
static lt_status take_finding(fields *from, lt_findings *findings) {
  lt_finding finding = {.process = from->process, .first_note = findings->notes.count};
  finding.kind = lt_kind_named(take_text(from));
  from->is_damaged |= !finding.kind;
  finding.count = take_number(from);
  finding.count = LT_MAX(finding.count, 1);
  finding.variable = take_text(from);
  finding.item = take_text(from);
  finding.message.text = take_text(from);
  if (finding.kind && !*finding.message.text) finding.message.text = finding.kind->summary;
  finding.suggestion = take_text(from);
  finding.symbol = take_text(from);
  if (from->locator) from->locator->has_met_debug_info = false;
  LT_TRY(take_place(from, &finding.message, &finding.has_frames));
  finding.has_debug_info = from->locator && from->locator->has_met_debug_info;
  while (from->rest.size && !from->is_damaged) {
    lt_remark note = {.text = take_text(from)};
    bool has_frames;
    LT_TRY(take_place(from, &note, &has_frames));
    if (!from->locator || !*note.text) continue;
    if (!LT_VECTOR_RESERVE(findings->notes, 1)) return lt_out_of_memory();
    LT_VECTOR_NEXT(findings->notes) = note;
    finding.note_count++;
  }
  if (!from->locator) return LT_OK;
  if (!LT_VECTOR_RESERVE(findings->list, 1)) return lt_out_of_memory();
  LT_VECTOR_NEXT(findings->list) = finding;
  return LT_OK;
}

static lt_status keep_latest(const lt_record *record, collection *all) {
  uint64_t key[] = {record->header.process, record->header.id};
  size_t *position = lt_dictionary_at(&all->positions, key, sizeof key, sizeof *position);
  if (!position || !LT_VECTOR_RESERVE(all->latest, 1)) return lt_out_of_memory();
  if (!*position) *position = ++all->latest.count;
  all->latest.at[*position - 1] = *record;
  return LT_OK;
}

static lt_status keep_cause(const lt_record *record, collection *all, fields *from) {
  uint64_t key[] = {record->header.process, record->header.id};
  lt_cause_record *cause = lt_dictionary_at(&all->causes, key, sizeof key, sizeof *cause);
  if (!cause) return lt_out_of_memory();
  from->is_damaged = !lt_bytes_read(record->bytes, 0, cause, sizeof *cause);
  return LT_OK;
}

static lt_status keep_rank(const lt_journal_header *header, collection *all, fields *from) {
  int *rank = lt_dictionary_at(&all->ranks, &header->process, sizeof header->process, sizeof *rank);
  if (!rank) return lt_out_of_memory();
  from->is_damaged = header->id > INT_MAX;
  *rank = from->is_damaged ? -1 : (int)header->id;
  return LT_OK;
}

static lt_status collect(lt_findings *findings, lt_journal *journal, lt_locator *locator,
                         collection *all) {
  lt_status status = LT_OK;
  for (lt_record record; !status && lt_journal_next(journal, &record);) {
    fields from = {.rest = record.bytes};
    switch (record.header.type) {
    case LT_RECORD_IMAGE: status = lt_locator_add_image(locator, &record); break;
    case LT_RECORD_FINDING:
      status = take_finding(&from, findings);
      if (!status && !from.is_damaged) status = keep_latest(&record, all);
      break;
    case LT_RECORD_CAUSE: status = keep_cause(&record, all, &from); break;
    case LT_RECORD_RANK: status = keep_rank(&record.header, all, &from); break;
    default: status = lt_coverage_add(&findings->coverage, &record, journal);
    }
    journal->is_damaged |= from.is_damaged;
  }
  return status;
}

static lt_status fall_back(lt_sources *sources, lt_remark *remark) {
  if (remark->place.file || !*remark->given_file) return LT_OK;
  return lt_sources_add_as_given(sources, remark->given_file, &remark->place.file);
}

static void identify(lt_finding *finding, uint64_t id, const collection *all, int own_rank) {
  uint64_t key[] = {finding->process, id};
  const lt_cause_record *cause = lt_dictionary_find(&all->causes, key, sizeof key);
  const int *rank = lt_dictionary_find(&all->ranks, key, sizeof *key);
  finding->id = id;
  if (cause) finding->cause = *cause;
  finding->rank = rank ? *rank : own_rank;
}

static lt_status locate(lt_findings *findings, const collection *all, lt_locator *locator) {
  int own_rank = lt_rank_of_program();
  LT_FOR_EACH(const lt_record, record, all->latest) {
    fields from = {.rest = record->bytes, .process = record->header.process, .locator = locator};
    LT_TRY(take_finding(&from, findings));
    identify(&findings->list.at[findings->list.count - 1], record->header.id, all, own_rank);
  }
  LT_FOR_EACH(lt_finding, finding, findings->list)
    LT_TRY(fall_back(&locator->sources, &finding->message));
  LT_FOR_EACH(lt_remark, note, findings->notes) LT_TRY(fall_back(&locator->sources, note));
  return lt_coverage_locate(&findings->coverage, &locator->sources);
}

lt_status lt_findings_read(lt_findings *findings, lt_journal *journal, lt_locator *locator) {
  collection all = {0};
  LT_TRY(lt_journal_start_reading(journal));
  lt_status status = collect(findings, journal, locator, &all);
  if (!status) status = locate(findings, &all, locator);
  LT_VECTOR_FREE(all.latest);
  lt_dictionary_free(&all.positions);
  lt_dictionary_free(&all.causes);
  lt_dictionary_free(&all.ranks);
  return status;
}

lt_label lt_finding_describe_ranks(const lt_finding *finding) {
  enum { LONGEST_RUN = 32 };
  lt_label label = {""};
  const int *ranks = finding->ranks.at;
  size_t count = finding->ranks.count, used = 0;
  for (size_t first = 0, last; first < count; first = last + 1) {
    char *end = label.text + used;
    if (used + 2 * (size_t)LONGEST_RUN > sizeof label.text) {
      snprintf(end, LONGEST_RUN, " and %zu more", count - first);
      break;
    }
    for (last = first; last + 1 < count && ranks[last + 1] - 1 == ranks[last];) last++;
    const char *lead = first ? ", " : count > 1 ? "ranks " : "rank ";
    if (last > first) snprintf(end, LONGEST_RUN, "%s%d-%d", lead, ranks[first], ranks[last]);
    else snprintf(end, LONGEST_RUN, "%s%d", lead, ranks[first]);
    used += strlen(end);
  }
  return label;
}

void lt_finding_free(lt_finding *finding) {
  LT_VECTOR_FREE(finding->ranks);
  LT_VECTOR_FREE(finding->more_variables);
}

void lt_findings_free(lt_findings *findings) {
  LT_FOR_EACH(lt_finding, finding, findings->list) lt_finding_free(finding);
  LT_VECTOR_FREE(findings->list);
  LT_VECTOR_FREE(findings->notes);
  lt_dictionary_free(&findings->texts);
  lt_coverage_free(&findings->coverage);
}
