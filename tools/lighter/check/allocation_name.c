#include "allocation_name.h"

#include "../source/allocation_line.h"

static lt_source_place allocation_of(const lt_findings *findings, const lt_finding *finding) {
  if (strcmp(finding->kind->name, "leak") == 0) return finding->message.place;
  for (size_t i = 0; i < finding->note_count; i++) {
    const lt_remark *note = lt_findings_note(findings, finding, i);
    if (strstr(note->text, " was allocated here")) return note->place;
  }
  return (lt_source_place){0};
}

lt_status lt_findings_name_allocations(lt_findings *findings) {
  LT_FOR_EACH(lt_finding, finding, findings->list) {
    char name[LT_LONGEST_ALLOCATION_NAME];
    lt_source_place place =
        *finding->variable ? (lt_source_place){0} : allocation_of(findings, finding);
    if (!place.line || !lt_allocation_read_name(lt_sources_line(place), name)) continue;
    finding->variable = lt_dictionary_keep(&findings->texts, name);
    if (!finding->variable) return lt_out_of_memory();
  }
  return LT_OK;
}
