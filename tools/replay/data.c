#include "data.h"

#include "base/pages.h"
#include "code.h"
#include "record/stream.h"

#include <math.h>

enum { WORD = sizeof(uintptr_t) };

// Part of a region, by its recorded addresses. Its bytes are in the stage's `saved` and `live`.
typedef struct {
  const lt_stage *stage;
  const lt_recorded_region *region;
  lt_range range;
} piece_of;

// The words of a piece that have been made fit for this process.
static bool is_adapted[LT_PIECE / WORD];

static uintptr_t word_at(const unsigned char *bytes) {
  uintptr_t word;
  memcpy(&word, bytes, WORD);
  return word;
}

static bool holds_word(lt_range range, uintptr_t address) {
  return lt_fits(address - range.address, WORD, range.size);
}

static void adapt_word(piece_of piece, uintptr_t address, uintptr_t value) {
  memcpy(piece.stage->saved + (address - piece.range.address), &value, WORD);
  is_adapted[address % LT_PIECE / WORD] = true;
}

static lt_status copy(piece_of piece, lt_op_kind kind, size_t offset, size_t size) {
  const lt_stage *stage = piece.stage;
  uintptr_t device =
      piece.range.address + offset + stage->shifts[piece.region - stage->file.is.regions.at];
  lt_op op = kind == LT_OP_COPY_IN
                 ? (lt_op){kind, 0, device, (uintptr_t)stage->saved + offset, size}
                 : (lt_op){kind, 0, (uintptr_t)stage->live + offset, device, size};
  if (piece.region->kind != LT_REGION_PINNED_HOST && piece.region->kind != LT_REGION_MANAGED)
    return lt_backend_run(stage->backend, stage->device, &(lt_batch){.ops = {&op, 1, 1}});
  memcpy((void *)op.to, (const void *)op.from, size);
  return LT_OK;
}

// "'a[0:n]'", and the address at which that starts.
static lt_label name_at(piece_of piece, uintptr_t address, uintptr_t *start) {
  const lt_recorded_region *region = piece.region;
  const char *given = lt_recording_text(&piece.stage->file.is, region->name);
  lt_label label;
  *start = region->address;
  lt_label name =
      region->kind == LT_REGION_VARIABLE ? lt_source_symbol_variable(given)
      : region->kind == LT_REGION_SEGMENT
          ? lt_replay_code_variable_at(&piece.stage->images[region->image], address, start)
          : lt_source_expression(*given ? given : NULL);
  if (*name.text) snprintf(label.text, sizeof label.text, "'%.300s'", name.text);
  else
    snprintf(label.text, sizeof label.text, "%s of %" PRIu64 " bytes",
             region->kind == LT_REGION_SEGMENT ? "the image's data" : "a block", region->size);
  return label;
}

static lt_status refuse_pointer(const lt_stage *stage, const char *holder) {
  return lt_fail("%s may hold a pointer that the program made itself, and %s", holder,
                 stage->request->checks
                     ? "the checker gives data other addresses; use 'lighter check' on the program"
                     : "a GPU gives data other addresses; record it with --devices cpu");
}

static lt_status refuse_pointer_at(piece_of piece, uintptr_t address) {
  uintptr_t start;
  lt_label name = name_at(piece, address, &start);
  return refuse_pointer(piece.stage, name.text);
}

// A GPU's code has no address that could be found again.
static bool is_gpus_function(const lt_stage *stage, uintptr_t word) {
  if (!stage->images->span.size)
    LT_FOR_EACH(const lt_recorded_counterpart, pair, stage->file.is.counterparts)
      if (word - pair->host < pair->size || word - pair->device < pair->size) return true;
  return false;
}

static bool has_moved(const lt_stage *stage, uintptr_t word) {
  uintptr_t shift = 0;
  if (lt_stage_shift_at(stage, word, &shift) || lt_stage_shift_at(stage, word - 1, &shift))
    return shift != 0;
  return is_gpus_function(stage, word);
}

// What pointed into the recording is restored. The rest led to libraries, which lie elsewhere now,
// and a call that is not bound yet leads into its own image.
static void adapt_relocations(piece_of piece, const lt_staged_image *image) {
  const lt_stage *stage = piece.stage;
  uint64_t call =
      image->file.target.machine == EM_AARCH64 ? R_AARCH64_JUMP_SLOT : R_X86_64_JUMP_SLOT;
  LT_FOR_EACH(const Elf64_Rela, relocation, image->relocations) {
    if (!holds_word(piece.range, relocation->r_offset) ||
        is_adapted[relocation->r_offset % LT_PIECE / WORD])
      continue;
    size_t at = relocation->r_offset - piece.range.address;
    uintptr_t value = word_at(stage->saved + at), shift = 0;
    bool is_own_call =
        ELF64_R_TYPE(relocation->r_info) == call && value - image->span.address < image->span.size;
    bool is_restored = !value || (!is_own_call && (lt_stage_shift_at(stage, value, &shift) ||
                                                   lt_stage_shift_at(stage, value - 1, &shift)));
    adapt_word(piece, relocation->r_offset,
               is_restored ? value + shift : word_at(stage->live + at));
  }
}

static lt_status adapt_kept(piece_of piece, const lt_staged_image *image) {
  const lt_stage *stage = piece.stage;
  LT_FOR_EACH(const lt_range, kept, image->kept) {
    uintptr_t begin = LT_MAX(kept->address, piece.range.address);
    uintptr_t end = LT_MIN(kept->address + kept->size, piece.range.address + piece.range.size);
    for (uintptr_t address = lt_round_up(begin, WORD); address + WORD <= end; address += WORD) {
      uintptr_t value = word_at(stage->saved + (address - piece.range.address));
      bool *is_done = &is_adapted[address % LT_PIECE / WORD];
      // Linking has fixed it to another image's variable.
      if (!*is_done && value - image->span.address > image->span.size && has_moved(stage, value))
        return refuse_pointer_at(piece, address);
      *is_done = true;
    }
    size_t at = begin - piece.range.address;
    if (begin < end) memcpy(stage->saved + at, stage->live + at, end - begin);
  }
  return LT_OK;
}

static lt_moved_pointer move_pointer(piece_of piece, lt_recorded_pointer pointer) {
  size_t at = pointer.slot - piece.range.address;
  uintptr_t value = word_at(piece.stage->saved + at), shift = 0;
  if (!pointer.anchor && piece.region->kind == LT_REGION_VARIABLE)
    return (lt_moved_pointer){value, word_at(piece.stage->live + at)};
  lt_stage_shift_at(piece.stage, pointer.anchor, &shift);
  return (lt_moved_pointer){value, value + shift};
}

// Each is worked out at the first restoring, when a variable is still as its image has made it.
static void adapt_listed(piece_of piece) {
  const lt_recording *recording = &piece.stage->file.is;
  size_t low = 0;
  for (size_t high = recording->pointers.count; low < high;) {
    size_t middle = (low + high) / 2;
    if (recording->pointers.at[middle].slot < piece.range.address) low = middle + 1;
    else high = middle;
  }
  for (;
       low < recording->pointers.count && holds_word(piece.range, recording->pointers.at[low].slot);
       low++) {
    lt_recorded_pointer pointer = recording->pointers.at[low];
    lt_moved_pointer *moved = &piece.stage->pointers[low];
    if (!moved->recorded) *moved = move_pointer(piece, pointer);
    if (word_at(piece.stage->saved + (pointer.slot - piece.range.address)) == moved->recorded)
      adapt_word(piece, pointer.slot, moved->here);
  }
}

// Reads it into `saved`, as it would be in this process. An image's needs `live`.
static lt_status read_adapted(piece_of piece, lt_stored stored) {
  const lt_stage *stage = piece.stage;
  uint64_t offset = stored.offset + (piece.range.address - piece.region->address);
  lt_status status = lt_stream_read(stage->file.descriptor, offset, stage->saved, piece.range.size);
  if (status) return lt_recording_refuse(stage->file.path, status);
  bool is_segment = piece.region->kind == LT_REGION_SEGMENT;
  if (stage->is_in_place && !is_segment) return LT_OK;
  size_t first = piece.range.address % LT_PIECE;
  memset(is_adapted + first / WORD, false,
         (first + piece.range.size - 1) / WORD - first / WORD + 1);
  if (!stage->is_in_place) adapt_listed(piece);
  if (!is_segment) return LT_OK;
  adapt_relocations(piece, &stage->images[piece.region->image]);
  return adapt_kept(piece, &stage->images[piece.region->image]);
}

static lt_status refuse_other_pointers(piece_of piece) {
  for (uintptr_t address = lt_round_up(piece.range.address, WORD); holds_word(piece.range, address);
       address += WORD) {
    uintptr_t word = word_at(piece.stage->saved + (address - piece.range.address));
    if (lt_recording_may_be_address(word) && !is_adapted[address % LT_PIECE / WORD] &&
        has_moved(piece.stage, word))
      return refuse_pointer_at(piece, address);
  }
  return LT_OK;
}

// Some of an image's pages are constant by now, so only those that differ are written.
static lt_status write_changes(piece_of piece) {
  const lt_stage *stage = piece.stage;
  for (size_t at = 0, size; at < piece.range.size; at += size) {
    size =
        LT_MIN(lt_page_size() - (piece.range.address + at) % lt_page_size(), piece.range.size - at);
    if (memcmp(stage->saved + at, stage->live + at, size) != 0)
      LT_TRY(copy(piece, LT_OP_COPY_IN, at, size));
  }
  return LT_OK;
}

static lt_status restore_piece(piece_of piece) {
  bool is_of_image = piece.region->kind >= LT_REGION_SEGMENT;
  if (is_of_image) LT_TRY(copy(piece, LT_OP_COPY_OUT, 0, piece.range.size));
  LT_TRY(read_adapted(piece, piece.region->before));
  if (!piece.stage->is_in_place) LT_TRY(refuse_other_pointers(piece));
  return is_of_image ? write_changes(piece) : copy(piece, LT_OP_COPY_IN, 0, piece.range.size);
}

lt_status lt_data_restore(const lt_stage *stage, uintptr_t *parameters) {
  lt_progress progress = {.verb = "restoring"};
  lt_status status = LT_OK;
  LT_FOR_EACH(const lt_recorded_parameter, parameter, stage->file.is.parameters) {
    uintptr_t shift = 0;
    if (is_gpus_function(stage, parameter->value)) return refuse_pointer(stage, "an argument");
    if (parameter->anchor) lt_stage_shift_at(stage, parameter->anchor, &shift);
    *parameters++ = parameter->value + shift;
  }
  LT_FOR_EACH(const lt_recorded_region, region, stage->file.is.regions)
    progress.total += region->size;
  LT_FOR_EACH(const lt_recorded_region, region, stage->file.is.regions)
    LT_FOR_EACH_PIECE(range, region->address, region->size) {
      if (!status) status = restore_piece((piece_of){stage, region, range});
      if (!status) lt_progress_add(&progress, range.size);
    }
  lt_progress_end(&progress);
  return status;
}

// NaN unless it is a normal number or zero: small integers look like subnormal ones.
static double number_at(const unsigned char *bytes, size_t size) {
  float narrow = 0;
  double wide = 0;
  if (size == sizeof narrow) memcpy(&narrow, bytes, size);
  else if (size == sizeof wide) memcpy(&wide, bytes, size);
  else return NAN;
  if (size == sizeof narrow) return isnormal(narrow) || narrow == 0 ? (double)narrow : (double)NAN;
  return isnormal(wide) || wide == 0 ? wide : (double)NAN;
}

static double relative_difference(double one, double other) {
  double larger = LT_MAX(fabs(one), fabs(other));
  return one == other ? 0 : fabs(one - other) / larger;
}

static lt_label show_bytes(const unsigned char *bytes, size_t size) {
  lt_label label;
  uint64_t value = 0;
  double number = number_at(bytes, size);
  memcpy(&value, bytes, size);
  int length = snprintf(label.text, sizeof label.text, "0x%0*" PRIx64, 2 * (int)size, value);
  if (!isnan(number) && number != 0)
    snprintf(label.text + length, sizeof label.text - (size_t)length, " (%.*g)",
             size == sizeof number ? 17 : 9, number);
  return label;
}

static lt_status describe_difference(piece_of piece, size_t at, size_t size) {
  const lt_stage *stage = piece.stage;
  char hint[96] = "";
  uintptr_t start;
  size_t first = at;
  while (stage->saved[first] == stage->live[first]) first++;
  lt_label name = name_at(piece, piece.range.address + first, &start);
  double apart =
      relative_difference(number_at(stage->saved + at, size), number_at(stage->live + at, size));
  if (apart < 1e-3)
    snprintf(hint, sizeof hint, "; they are %.1e apart, which --tolerance can allow", apart);
  return lt_fail("%s differs at byte %zu: it is %s, and was recorded as %s%s", name.text,
                 LT_MAX(piece.range.address + at, start) - start,
                 show_bytes(stage->live + at, size).text, show_bytes(stage->saved + at, size).text,
                 hint);
}

// The kernel has stored a pointer, which is to the same place.
static bool is_moved_pointer(piece_of piece, uintptr_t address) {
  const lt_stage *stage = piece.stage;
  address &= -(uintptr_t)WORD;
  if (stage->is_in_place || !holds_word(piece.range, address)) return false;
  uintptr_t saved = word_at(stage->saved + (address - piece.range.address)), shift;
  uintptr_t live = word_at(stage->live + (address - piece.range.address));
  return (lt_stage_shift_at(stage, saved, &shift) && saved + shift == live) ||
         (lt_stage_shift_at(stage, saved - 1, &shift) && saved + shift == live);
}

static lt_likeness compare_piece(piece_of piece, lt_status *difference) {
  const lt_stage *stage = piece.stage;
  const lt_replay_request *request = stage->request;
  size_t each = request->has_floats ? sizeof(float) : sizeof(double);
  lt_likeness likeness = LT_SAME;
  if (memcmp(stage->saved, stage->live, piece.range.size) == 0) return LT_SAME;
  for (size_t at = 0, size; at < piece.range.size; at += size) {
    uintptr_t address = piece.range.address + at;
    size = LT_MIN(each - address % each, piece.range.size - at);
    if (memcmp(stage->saved + at, stage->live + at, size) == 0) continue;
    double apart =
        relative_difference(number_at(stage->saved + at, size), number_at(stage->live + at, size));
    if (request->tolerance > 0 && size == each && apart <= request->tolerance) {
      likeness = LT_WITHIN_TOLERANCE;
    } else if (!is_moved_pointer(piece, address)) {
      *difference = describe_difference(piece, at, size);
      return LT_DIFFERENT;
    }
  }
  return likeness;
}

static lt_status compare_region(const lt_stage *stage, const lt_recorded_region *region,
                                lt_progress *progress, lt_likeness *likeness,
                                lt_status *difference) {
  LT_FOR_EACH_PIECE(range, region->address, region->after.size) {
    piece_of piece = {stage, region, range};
    if (*likeness == LT_DIFFERENT) break;
    LT_TRY(copy(piece, LT_OP_COPY_OUT, 0, range.size));
    LT_TRY(read_adapted(piece, region->after));
    lt_likeness found = compare_piece(piece, difference);
    *likeness = LT_MAX(*likeness, found);
    lt_progress_add(progress, range.size);
  }
  return LT_OK;
}

lt_status lt_data_compare(const lt_stage *stage, lt_likeness *likeness, lt_status *difference) {
  lt_progress progress = {.verb = "comparing"};
  lt_status status = LT_OK;
  *likeness = LT_UNCOMPARED;
  LT_FOR_EACH(const lt_recorded_region, region, stage->file.is.regions)
    progress.total += region->after.size;
  LT_FOR_EACH(const lt_recorded_region, region, stage->file.is.regions)
    if (!status) status = compare_region(stage, region, &progress, likeness, difference);
  lt_progress_end(&progress);
  return status;
}
