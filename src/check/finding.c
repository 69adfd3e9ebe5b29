#include "check/finding.h"

#include "base/dialect.h"
#include "base/log.h"
#include "base/object.h"
#include "base/rank.h"
#include "base/settings.h"

#include <errno.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

enum { COUNT_DIGITS = 20, ALWAYS_WRITTEN = 256 };

typedef struct {
  uint64_t count, written_count;
  uint64_t leader; // as in lt_cause_record
  char *record;
  size_t size;
} tally;

static char journal[PATH_MAX];
static lt_btree tallies;
static lt_btree leaders; // from a mistake to the key of its first finding
static bool has_noted_kernel;

void lt_findings_start(void) {
  const char *path = lt_environment(LT_CHECK_VARIABLE);
  if (path && !*journal) snprintf(journal, sizeof journal, "%s", path);
  tallies = leaders = (lt_btree){0};
}

static bool append(lt_record_type type, uint64_t id, const void *bytes, size_t size) {
  static const char topic;
  if (lt_journal_append(journal, (lt_journal_header){0, id, size, type}, bytes)) return true;
  lt_log_warning(NULL, &topic, lt_fail("findings are lost: 'lighter check' is out of reach"));
  return false;
}

void lt_findings_note_kernel(void) {
  if (!has_noted_kernel) has_noted_kernel = append(LT_RECORD_KERNEL_RAN, 0, NULL, 0);
}

void lt_findings_note_unchecked(lt_unchecked_cause cause, const char *site) {
  lt_record_unchecked(journal, cause, lt_source_locate(site, NULL));
}

// With no warning, since a daemon may well outlive the command.
void lt_findings_note_life(lt_record_type started_or_finished) {
  lt_journal_append(journal, (lt_journal_header){.type = started_or_finished}, NULL);
}

lt_finding lt_finding_here(lt_finding_kind kind, const char *name,
                           uintptr_t frames[LT_MOST_FRAMES]) {
  lt_place place = lt_check_plan ? lt_place_of(&lt_check_construct)
                                 : (lt_place){NULL, frames, lt_host_frames(0, frames), NULL};
  return (lt_finding){.kind = kind, .name = name, .place = place};
}

lt_finding lt_finding_in_kernel(lt_finding_kind kind, const char *name,
                                const lt_check_launch *launch, const lt_fault *fault) {
  lt_place place = lt_place_of(&launch->construct);
  // After a smashed stack no frame may be the program's, and flang's site has no line.
  for (size_t i = 0; fault && i < fault->frame_count; i++)
    if (lt_check_image_at(launch->device, fault->frames[i]))
      place = (lt_place){place.site, fault->frames, fault->frame_count, launch->device};
  return (lt_finding){.kind = kind,
                      .name = name,
                      .kernel = launch->kernel ? launch->kernel->name : NULL,
                      .place = place};
}

#define FORMAT_INTO(text)                                                                          \
  va_list arguments;                                                                               \
  va_start(arguments, format);                                                                     \
  vsnprintf(text, sizeof(text), format, arguments);                                                \
  va_end(arguments)

void lt_finding_say(lt_finding *finding, const char *format, ...) { FORMAT_INTO(finding->what); }

void lt_finding_advise(lt_finding *finding, const char *format, ...) {
  FORMAT_INTO(finding->advice);
}

void lt_finding_note(lt_finding *finding, lt_place place, const char *format, ...) {
  if (finding->note_count == LT_MOST_NOTES) return;
  FORMAT_INTO(finding->notes[finding->note_count].text.text);
  finding->notes[finding->note_count++].place = place;
}

lt_label lt_block_label(const lt_check_block *block) {
  lt_position at = lt_source_locate(block->origin.site, NULL);
  if (!block->name && block->kind == LT_BLOCK_MAPPED && at.line &&
      lt_source_dialect(block->origin.site)) {
    lt_label label;
    snprintf(label.text, sizeof label.text, "the %zu bytes mapped at %.200s",
             (size_t)(block->end - block->begin),
             basename(lt_source_position(block->origin.site).text));
    return label;
  }
  return lt_name_quoted(block->name, block->kind == LT_BLOCK_ALLOCATED ? "an allocation"
                                     : block->kind == LT_BLOCK_PRIVATE ? "a private variable"
                                                                       : "a mapped variable");
}

uint64_t lt_block_identity(const lt_check_block *block) {
  uintptr_t parts[] = {(uintptr_t)block->origin.site, block->origin.caller,
                       block->host ? block->host : block->begin};
  return lt_hash(parts, sizeof parts);
}

uint64_t lt_mistake(lt_finding_kind kind, uint64_t subject, const void *detail) {
  uint64_t parts[] = {kind, subject, (uintptr_t)detail};
  return lt_hash(parts, sizeof parts);
}

void lt_finding_note_block(lt_finding *finding, const lt_check_block *block) {
  static const char *const made[] = {"mapped", "made private", "allocated"};
  finding->block = lt_block_identity(block);
  if (block->kind == LT_BLOCK_GLOBAL) return;
  lt_label name = lt_name_quoted(block->name, "it");
  lt_finding_note(finding, lt_place_of(&block->origin), "%s was %s here, with %zu bytes", name.text,
                  made[block->kind], (size_t)(block->end - block->begin));
  if (block->is_freed)
    lt_finding_note(finding, lt_place_of(&block->ending), "%s was %s here", name.text,
                    block->kind == LT_BLOCK_MAPPED ? "unmapped" : "freed");
}

// Frames outside the worker's images are in libraries that are no part of the program's source.
static bool spell_frame(const lt_place *place, size_t index, char object[PATH_MAX],
                        uintptr_t *address) {
  uintptr_t frame = place->frames[index];
  lt_object on_host;
  if (!place->device) {
    if (!lt_object_containing(frame, &on_host)) return false;
    *address = frame - on_host.bias;
    return realpath(*on_host.path ? on_host.path : "/proc/self/exe", object) != NULL;
  }
  lt_check_image *image = lt_check_image_at(place->device, frame);
  if (!image) return false;
  if (!image->is_in_journal)
    image->is_in_journal = append(LT_RECORD_IMAGE, image->id, image->bytes, image->size);
  *address = frame - image->place.bias;
  snprintf(object, PATH_MAX, "image:%" PRIu64, image->id);
  return true;
}

static void put(FILE *out, const char *text) { fprintf(out, "%s%c", text ? text : "", 0); }

static void put_place(FILE *out, const lt_place *place, const char *name) {
  lt_position position = lt_source_locate(place->site, name);
  char object[PATH_MAX];
  uintptr_t address;
  size_t known = 0;
  for (size_t i = 0; i < place->frame_count; i++) known += spell_frame(place, i, object, &address);
  fprintf(out, "%.*s%c%u%c%zu%c", position.file_length, position.file, 0, position.line, 0, known,
          0);
  for (size_t i = 0; i < place->frame_count; i++)
    if (spell_frame(place, i, object, &address))
      fprintf(out, "%s%c%" PRIxPTR "%c", object, 0, address, 0);
}

#define KIND_NAME(identifier, name, is_error, summary) name,

// A host's access has no construct, but its notes have.
static lt_dialect dialect_of(const lt_finding *finding) {
  const char *site = finding->place.site;
  for (size_t i = 0; !site && i < finding->note_count; i++) site = finding->notes[i].place.site;
  return lt_dialect_at(site);
}

// GCC's symbols have no line, so it is added as clang's have it.
static void put_kernel(FILE *out, const lt_finding *finding) {
  const char *site = finding->place.site, *symbol = finding->kernel;
  unsigned line = lt_source_dialect(site) ? lt_source_locate(site, NULL).line : 0;
  if (symbol && line) fprintf(out, "%.*s_l%u%c", (int)strcspn(symbol, "@"), symbol, line, 0);
  else put(out, symbol);
}

static bool spell(const lt_finding *finding, tally *into) {
  static const char *const kinds[] = {LT_FINDING_KINDS(KIND_NAME)};
  FILE *out = open_memstream(&into->record, &into->size);
  if (!out) return false;
  put(out, kinds[finding->kind]);
  fprintf(out, "%0*d%c", COUNT_DIGITS, 0, 0);
  put(out, lt_source_variable(finding->name).text);
  put(out, lt_source_expression(finding->name).text);
  lt_dialect dialect = dialect_of(finding);
  put(out, lt_dialect_translate(dialect, finding->what).text);
  put(out, lt_dialect_translate(dialect, finding->advice).text);
  put_kernel(out, finding);
  put_place(out, &finding->place, finding->name);
  for (size_t i = 0; i < finding->note_count; i++) {
    put(out, lt_dialect_translate(dialect, finding->notes[i].text.text).text);
    put_place(out, &finding->notes[i].place, finding->name);
  }
  return fclose(out) == 0;
}

static void write_tally(uint64_t key, tally *counted) {
  if (counted->written_count == counted->count) return;
  snprintf(counted->record + strlen(counted->record) + 1, COUNT_DIGITS + 1, "%0*" PRIu64,
           COUNT_DIGITS, counted->count);
  // One that did not get there is tried again at the end.
  if (append(LT_RECORD_FINDING, key, counted->record, counted->size))
    counted->written_count = counted->count;
}

// Which thread of a team faults first differs from launch to launch, and so do the outer frames.
static uint64_t key_of(const lt_finding *finding) {
  const lt_place *place = &finding->place;
  uintptr_t parts[] = {finding->kind, (uintptr_t)lt_intern(finding->name),
                       (uintptr_t)lt_intern(place->site), (uintptr_t)finding->kernel, 0};
  for (size_t i = 0; i < place->frame_count; i++) {
    const lt_check_image *image =
        place->device ? lt_check_image_at(place->device, place->frames[i]) : NULL;
    if (place->device && !image) continue;
    parts[4] = 31 * parts[4] + place->frames[i] - (image ? image->place.bias : 0);
    if (image) break;
  }
  return lt_hash(parts, sizeof parts);
}

// Before a finding's first record. Its leader then stays, whichever a later launch meets first.
static void introduce(const lt_finding *finding, uint64_t key, tally *counted, bool is_first) {
  int rank = is_first ? lt_rank_of_program() : -1;
  if (rank >= 0) append(LT_RECORD_RANK, (uint64_t)rank, NULL, 0);
  if (finding->mistake)
    counted->leader = (uintptr_t)lt_btree_find(&leaders, finding->mistake).value;
  lt_cause_record cause = {counted->leader, finding->block};
  if (cause.leader || cause.block) append(LT_RECORD_CAUSE, key, &cause, sizeof cause);
}

static bool note_leader(uint64_t mistake, uint64_t key) {
  return lt_btree_find(&leaders, mistake).key || lt_btree_put(&leaders, mistake, (void *)key);
}

void lt_finding_report(const lt_finding *finding) {
  int saved_errno = errno;
  uint64_t key = key_of(finding);
  tally *counted = lt_btree_find(&tallies, key).value;
  if (!counted) {
    bool is_first = !tallies.root;
    counted = calloc(1, sizeof *counted);
    if (!counted || !spell(finding, counted) || !lt_btree_put(&tallies, key, counted)) {
      lt_log_error(finding->place.site, finding->what);
      if (counted) free(counted->record);
      free(counted);
      return;
    }
    introduce(finding, key, counted, is_first);
  }
  if (finding->mistake) note_leader(finding->mistake, counted->leader ? counted->leader : key);
  // A program that crashes leaves a count that is short by an eighth at most.
  if (++counted->count <= ALWAYS_WRITTEN || counted->count / 8 * 7 > counted->written_count)
    write_tally(key, counted);
  errno = saved_errno;
}

void lt_findings_flush(void) {
  for (lt_btree_pair next = {0}; (next = lt_btree_above(&tallies, next.key)).key;)
    write_tally(next.key, next.value);
}

static uint64_t key_in_launch(lt_finding_kind kind, uintptr_t pc, const void *subject) {
  uintptr_t parts[] = {kind, pc, (uintptr_t)subject};
  return lt_hash(parts, sizeof parts);
}

bool lt_finding_is_known(const lt_check_launch *launch, lt_finding_kind kind, uintptr_t pc,
                         const void *subject) {
  return launch->reported.root &&
         lt_btree_find(&launch->reported, key_in_launch(kind, pc, subject)).key;
}

bool lt_finding_is_new(lt_check_launch *launch, lt_finding_kind kind, uintptr_t pc,
                       const void *subject) {
  return !lt_finding_is_known(launch, kind, pc, subject) &&
         lt_btree_put(&launch->reported, key_in_launch(kind, pc, subject), NULL);
}
