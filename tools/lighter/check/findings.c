#include "findings.h"

#include "base/parse.h"

// The strings of one record. Once it is damaged, all further ones are empty.
typedef struct {
  lt_bytes rest;
  bool is_damaged;
  uint64_t process;
  lt_locator *locator; // null to pass over frames
} fields;

typedef LT_VECTOR(lt_record) record_list;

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
  LT_TRY(take_place(from, &finding.message, &finding.has_frames));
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

static lt_status keep_latest(const lt_record *record, lt_dictionary *positions,
                             record_list *latest) {
  uint64_t key[] = {record->header.process, record->header.id};
  size_t *position = lt_dictionary_at(positions, key, sizeof key, sizeof *position); // from 1
  if (!position || !LT_VECTOR_RESERVE(*latest, 1)) return lt_out_of_memory();
  if (!*position) *position = ++latest->count;
  latest->at[*position - 1] = *record;
  return LT_OK;
}

static lt_status collect(lt_findings *findings, lt_journal *journal, lt_locator *locator,
                         record_list *latest) {
  lt_dictionary positions = {0};
  lt_status status = LT_OK;
  for (lt_record record; !status && lt_journal_next(journal, &record);) {
    fields from = {.rest = record.bytes};
    switch (record.header.type) {
    case LT_RECORD_IMAGE: status = lt_locator_add_image(locator, &record); break;
    case LT_RECORD_FINDING:
      status = take_finding(&from, findings);
      if (!status && !from.is_damaged) status = keep_latest(&record, &positions, latest);
      break;
    default: status = lt_coverage_add(&findings->coverage, &record, journal);
    }
    journal->is_damaged |= from.is_damaged;
  }
  lt_dictionary_free(&positions);
  return status;
}

static lt_status fall_back(lt_sources *sources, lt_remark *remark) {
  if (remark->place.file || !*remark->given_file) return LT_OK;
  return lt_sources_add_as_given(sources, remark->given_file, &remark->place.file);
}

static lt_status locate(lt_findings *findings, const record_list *latest, lt_locator *locator) {
  LT_FOR_EACH(const lt_record, record, *latest) {
    fields from = {.rest = record->bytes, .process = record->header.process, .locator = locator};
    LT_TRY(take_finding(&from, findings));
  }
  LT_FOR_EACH(lt_finding, finding, findings->list)
    LT_TRY(fall_back(&locator->sources, &finding->message));
  LT_FOR_EACH(lt_remark, note, findings->notes) LT_TRY(fall_back(&locator->sources, note));
  return lt_coverage_locate(&findings->coverage, &locator->sources);
}

lt_status lt_findings_read(lt_findings *findings, lt_journal *journal, lt_locator *locator) {
  record_list latest = {0};
  LT_TRY(lt_journal_start_reading(journal));
  lt_status status = collect(findings, journal, locator, &latest);
  if (!status) status = locate(findings, &latest, locator);
  LT_VECTOR_FREE(latest);
  return status;
}

void lt_findings_free(lt_findings *findings) {
  LT_VECTOR_FREE(findings->list);
  LT_VECTOR_FREE(findings->notes);
  lt_dictionary_free(&findings->texts);
  lt_coverage_free(&findings->coverage);
}
