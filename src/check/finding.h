// Counting findings, and writing them to the journal. Under the checker's lock.
#ifndef LIGHTER_CHECK_FINDING_H
#define LIGHTER_CHECK_FINDING_H

#include "check/names.h"
#include "check/record.h"

typedef struct {
  const char *site;
  const uintptr_t *frames;
  size_t frame_count;
  const lt_checked_device *device; // in whose worker the frames are; null for the host
} lt_place;

enum { LT_MOST_NOTES = 3 };

// Starts zeroed.
typedef struct {
  lt_finding_kind kind;
  const char *name;   // of the map item
  const char *kernel; // its symbol
  lt_place place;
  uint64_t mistake; // findings with the same one, unless it is 0, are reported as one
  uint64_t block;   // as from lt_block_identity, or 0
  char what[512], advice[512];
  size_t note_count;
  struct {
    lt_label text;
    lt_place place;
  } notes[LT_MOST_NOTES];
} lt_finding;

static inline lt_place lt_place_of(const lt_origin *origin) {
  return (lt_place){origin->site, &origin->caller, origin->caller != 0, origin->device};
}

// In the construct that this thread is in, or else in the routine that the program has called.
lt_finding lt_finding_here(lt_finding_kind kind, const char *name,
                           uintptr_t frames[LT_MOST_FRAMES]);

lt_finding lt_finding_in_kernel(lt_finding_kind kind, const char *name,
                                const lt_check_launch *launch, const lt_fault *fault);

void lt_finding_say(lt_finding *finding, const char *format, ...) LT_PRINTF(2, 3);
void lt_finding_advise(lt_finding *finding, const char *format, ...) LT_PRINTF(2, 3);
void lt_finding_note(lt_finding *finding, lt_place place, const char *format, ...) LT_PRINTF(3, 4);

// Equal for the blocks that one directive makes of one piece of the host's memory.
uint64_t lt_block_identity(const lt_check_block *block);

// A value for `mistake`: the findings of that kind about the subject, with the same detail.
uint64_t lt_mistake(lt_finding_kind kind, uint64_t subject, const void *detail);

// Makes the block the finding's subject, and notes where it came from and, if it is freed, where it
// went.
void lt_finding_note_block(lt_finding *finding, const lt_check_block *block);

// "'a[0:n]'", or what can be said without a name.
lt_label lt_block_label(const lt_check_block *block);

void lt_finding_report(const lt_finding *finding);

// A launch counts once for each instruction, or with `pc` 0 for all, that does this to `subject`.
// The second also notes it.
bool lt_finding_is_known(const lt_check_launch *launch, lt_finding_kind kind, uintptr_t pc,
                         const void *subject);
bool lt_finding_is_new(lt_check_launch *launch, lt_finding_kind kind, uintptr_t pc,
                       const void *subject);

void lt_findings_note_kernel(void);
void lt_findings_note_unchecked(lt_unchecked_cause cause, const char *site);
void lt_findings_note_life(lt_record_type started_or_finished);

// Writes the counts that have grown since they were last written.
void lt_findings_flush(void);

void lt_findings_start(void);

#endif
