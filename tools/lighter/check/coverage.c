#include "coverage.h"

#include <stdio.h>

static const struct {
  const char *name, *how;
} causes[LT_UNCHECKED_CAUSE_COUNT] = {
    [LT_UNCHECKED_NO_DEVICE] = {"no-device", "on the host, because no device was offered"},
    [LT_UNCHECKED_NO_IMAGE] = {"no-image", "on the host, because no image of it fits the device"},
    [LT_UNCHECKED_HOST_NAMED] = {"host-device", "on the host, whose device number it was given"},
    [LT_UNCHECKED_OTHER_DEVICE] = {"other-device", "on a kind of device that is not checked"},
    [LT_UNCHECKED_FORKED] = {"fork", NULL},
};

const char *lt_unchecked_cause_name(lt_unchecked_cause cause) { return causes[cause].name; }

lt_label lt_unchecked_describe(const lt_unchecked_region *region) {
  lt_label label;
  if (region->cause == LT_UNCHECKED_FORKED)
    snprintf(label.text, sizeof label.text,
             "a forked child of '%.100s' cannot be checked on a device that its parent has used; "
             "fork before that, or start the child anew, as Python's 'spawn' method does",
             region->program);
  else
    snprintf(label.text, sizeof label.text, "a target region of '%.200s' ran unchecked %s",
             region->program, causes[region->cause].how);
  return label;
}

// A destructor may open a device after the end has been recorded.
static lt_status note_process(lt_coverage *coverage, const lt_journal_header *header) {
  struct {
    bool has_started, has_finished;
  } *process = lt_dictionary_at(&coverage->processes, &header->process, sizeof header->process,
                                sizeof *process);
  if (!process) return lt_out_of_memory();
  coverage->unfinished -= process->has_started && !process->has_finished;
  *(header->type == LT_RECORD_STARTED ? &process->has_started : &process->has_finished) = true;
  coverage->unfinished += process->has_started && !process->has_finished;
  return LT_OK;
}

// Ranks and children tell of the same regions.
static lt_status note_region(lt_coverage *coverage, lt_bytes bytes, lt_journal *journal) {
  lt_unchecked_record start;
  lt_bytes texts = lt_bytes_from(bytes, sizeof start);
  const char *program = (const char *)texts.at, *file = NULL;
  if (program && texts.size && !program[texts.size - 1]) file = strchr(program, '\0') + 1;
  if (!file || file == program + texts.size || !lt_bytes_read(bytes, 0, &start, sizeof start) ||
      start.cause >= LT_UNCHECKED_CAUSE_COUNT) {
    journal->is_damaged = true;
    return LT_OK;
  }
  bool *is_known =
      lt_dictionary_at(&coverage->known_regions, bytes.at, bytes.size, sizeof *is_known);
  if (!is_known || !LT_VECTOR_RESERVE(coverage->regions, 1)) return lt_out_of_memory();
  if (!*is_known)
    LT_VECTOR_NEXT(coverage->regions) = (lt_unchecked_region){
        (lt_unchecked_cause)start.cause, program, file, {.line = *file ? start.line : 0}};
  *is_known = true;
  coverage->has_refused_child |= start.cause == LT_UNCHECKED_FORKED;
  return LT_OK;
}

lt_status lt_coverage_add(lt_coverage *coverage, const lt_record *record, lt_journal *journal) {
  switch (record->header.type) {
  case LT_RECORD_KERNEL_RAN: coverage->kernel_ran = true; return LT_OK;
  case LT_RECORD_STARTED:
  case LT_RECORD_FINISHED: return note_process(coverage, &record->header);
  case LT_RECORD_UNCHECKED: return note_region(coverage, record->bytes, journal);
  default: journal->is_damaged = true; return LT_OK;
  }
}

lt_status lt_coverage_locate(lt_coverage *coverage, lt_sources *sources) {
  LT_FOR_EACH(lt_unchecked_region, region, coverage->regions)
    if (*region->file) LT_TRY(lt_sources_add_as_given(sources, region->file, &region->place.file));
  return LT_OK;
}

void lt_coverage_free(lt_coverage *coverage) {
  LT_VECTOR_FREE(coverage->regions);
  lt_dictionary_free(&coverage->processes);
  lt_dictionary_free(&coverage->known_regions);
}
