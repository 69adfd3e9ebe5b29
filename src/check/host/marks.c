#include "check/host/marks.h"

#include "check/host/watchpoints.h"
#include "check/host_memory.h"
#include "check/pending.h"
#include "check/shadow.h"

enum { MOST_OF_AN_OBJECT = 64, WORD = 8, CELL = sizeof lt_poison };

// Padding is shorter than this, and so is what the C library reads past the end of a string.
enum { LONG_RUN = 256 };

static lt_list reopened; // stale marks

static uintptr_t end_of(lt_range range) { return range.address + range.size; }

static bool has_stale_mark(const lt_host_object *object) {
  LT_FOR_EACH_MARK(mark, object)
    if (mark->kind == LT_MARK_STALE) return true;
  return false;
}

static void set_reopened(lt_host_mark *mark, bool is_reopened) {
  if (mark->kind != LT_MARK_STALE || mark->is_reopened == is_reopened) return;
  if (is_reopened) lt_list_append(&reopened, &mark->in_reopened);
  else lt_list_remove(&reopened, &mark->in_reopened);
  mark->is_reopened = is_reopened;
}

void lt_marks_remove(lt_host_mark *mark) {
  lt_host_object *object = mark->object;
  lt_watchpoints_drop(mark->bytes);
  set_reopened(mark, false);
  if (mark->block) mark->block->mark = NULL;
  if (mark->writer) mark->writer->mark = NULL;
  lt_list_remove(&object->marks, &mark->link);
  if (--object->mark_count == 0) lt_host_object_remove(object);
  free(mark->agreed);
  free(mark);
}

static void remove_all(lt_host_object *object) {
  LT_FOR_EACH_MARK(mark, object) lt_marks_remove(mark);
}

void lt_marks_note_freed(lt_range allocation) {
  LT_FOR_EACH_HOST_OBJECT(object, allocation) remove_all(object);
}

lt_host_mark *lt_marks_add(lt_mark_kind kind, lt_range bytes, const char *name) {
  // Nothing tells when a variable on the stack has gone, until another takes its place.
  LT_FOR_EACH_HOST_OBJECT(other, bytes)
    if (!lt_range_holds(other->bytes, bytes.address, bytes.size) && !has_stale_mark(other))
      remove_all(other);
  lt_host_mark *mark = calloc(1, sizeof *mark);
  lt_host_object *object = mark ? lt_host_object_for(bytes) : NULL;
  if (!object || object->mark_count == MOST_OF_AN_OBJECT) {
    free(mark);
    return NULL;
  }
  *mark = (lt_host_mark){.object = object, .kind = kind, .bytes = bytes, .name = name};
  lt_list_append(&object->marks, &mark->link);
  object->mark_count++;
  return mark;
}

// Stale bytes.

static const unsigned char *on_device(const lt_host_mark *mark, uintptr_t host) {
  return lt_check_window(mark->device, mark->block->begin + (host - mark->bytes.address));
}

static void agree(const lt_host_mark *mark, lt_range range) {
  range = lt_range_common(range, mark->bytes);
  if (mark->kind == LT_MARK_STALE && range.size)
    memcpy(mark->agreed + (range.address - mark->bytes.address), on_device(mark, range.address),
           range.size);
}

static bool has_changed(const lt_host_mark *mark, lt_range range) {
  return memcmp(mark->agreed + (range.address - mark->bytes.address),
                on_device(mark, range.address), range.size) != 0;
}

// Where its writes are not seen, the host must still have what it had when the kernel wrote.
static bool is_untouched(const lt_host_mark *mark, uintptr_t address, const unsigned char *page) {
  if (lt_host_page_access(mark->object, address) == LT_HOST_CLOSED) return true;
  lt_range word = lt_range_common((lt_range){address - address % WORD, WORD}, mark->bytes);
  const unsigned char *before = mark->block->shadow->shadow;
  return memcmp((before ? before : mark->agreed) + (word.address - mark->bytes.address),
                page + word.address % LT_PAGE, word.size) == 0;
}

static uintptr_t find_stale(const lt_host_mark *mark, lt_range range, const unsigned char *page) {
  uintptr_t offset = mark->block->begin - mark->bytes.address;
  for (uintptr_t at = range.address; at < end_of(range); at++)
    if (mark->agreed[at - mark->bytes.address] != *on_device(mark, at) &&
        lt_shadow_differs(mark->device, mark->block, at + offset, page[at % LT_PAGE]) &&
        is_untouched(mark, at, page))
      return at;
  return 0;
}

// Undefined bytes.

static bool is_poison(const unsigned char *page, lt_range known, uintptr_t cell) {
  return lt_range_holds(known, cell, CELL) && memcmp(page + cell % LT_PAGE, &lt_poison, CELL) == 0;
}

// No variable starts with padding, and padding in an array recurs.
static bool is_more_than_padding(const lt_host_mark *mark, const unsigned char *page,
                                 lt_range known, uintptr_t cell, lt_read_kind kind) {
  uintptr_t first = cell, end = cell;
  while (is_poison(page, known, first - CELL)) first -= CELL;
  while (is_poison(page, known, end)) end += CELL;
  if (first < mark->bytes.address + CELL) return true;
  if (kind == LT_READ_IN_LIBRARY) return cell - first >= LONG_RUN;
  if (end - first >= LONG_RUN) return true;
  if (end + CELL <= end_of(mark->bytes) || first - known.address < LONG_RUN) return false;
  for (uintptr_t at = first - LONG_RUN; at < first; at += CELL)
    if (is_poison(page, known, at)) return false;
  return mark->bytes.size >= LONG_RUN &&
         (end - first >= WORD || mark->bytes.size % WORD || kind == LT_READ_IN_BULK);
}

static uintptr_t find_undefined(const lt_host_mark *mark, lt_range range, const unsigned char *page,
                                lt_read_kind kind) {
  lt_range known = lt_range_common(mark->bytes, (lt_range){lt_page_of(range.address), LT_PAGE});
  uintptr_t first = range.address - range.address % CELL;
  // A load that starts on defined bytes may be a part of a struct's copy.
  if (kind == LT_READ_OF_VALUE && range.size <= WORD)
    return is_poison(page, known, first) ? range.address : 0;
  for (uintptr_t cell = first; cell < end_of(range); cell += CELL) {
    if (!is_poison(page, known, cell)) continue;
    if (kind == LT_READ_OF_VALUE || is_more_than_padding(mark, page, known, cell, kind))
      return LT_MAX(cell, range.address);
    while (kind != LT_READ_IN_LIBRARY && is_poison(page, known, cell + CELL)) cell += CELL;
  }
  return 0;
}

// `range` lies in one page.
static uintptr_t find_in_page(const lt_host_mark *mark, lt_range range, lt_read_kind kind) {
  if (mark->kind == LT_MARK_PENDING) return lt_pending_find_in(mark->writer, range);
  if (kind == LT_READ_NONE || (mark->kind == LT_MARK_STALE && !has_changed(mark, range))) return 0;
  unsigned char page[LT_PAGE];
  lt_range known = lt_range_common(mark->bytes, (lt_range){lt_page_of(range.address), LT_PAGE});
  if (!lt_host_read(page + known.address % LT_PAGE, known.address, known.size)) return 0;
  return mark->kind == LT_MARK_STALE ? find_stale(mark, range, page)
                                     : find_undefined(mark, range, page, kind);
}

lt_suspect lt_marks_find(lt_host_object *object, lt_range range, lt_read_kind kind) {
  lt_suspect found = {0};
  LT_FOR_EACH_MARK(mark, object) {
    lt_range rest = lt_range_common(range, mark->bytes);
    // A missing wait explains the other two.
    if (found.mark && mark->kind != LT_MARK_PENDING) continue;
    while (rest.size) {
      lt_range part = lt_range_common(rest, (lt_range){lt_page_of(rest.address), LT_PAGE});
      uintptr_t address = find_in_page(mark, part, kind);
      if (address) found = (lt_suspect){mark, address};
      rest = (lt_range){end_of(part), address ? 0 : rest.size - part.size};
    }
  }
  return found;
}

static void explain_stale(lt_finding *finding, const lt_host_mark *mark, const char *reader,
                          size_t offset) {
  const lt_result *result = &mark->block->shadow->result;
  finding->kind = LT_FINDING_STALE_HOST_READ;
  lt_finding_say(
      finding,
      "%s reads byte %zu of the host's copy of %s, which a kernel has since changed on the device",
      reader, offset, lt_block_label(mark->block).text);
  lt_finding_note(finding,
                  (lt_place){result->site, result->frames, result->frame_count, mark->device},
                  "it was written here");
  lt_finding_note_block(finding, mark->block);
  lt_finding_advise(finding, "%sput 'target update from(%s)' before it",
                    result->fetched.size ? "only a part has been copied back since; "
                                         : "if it needs the new values, ",
                    lt_name_in_clause(mark->name).text);
  mark->block->is_explained = true;
}

static void explain_undefined(lt_finding *finding, const lt_host_mark *mark, const char *reader,
                              size_t offset) {
  lt_label item = lt_name_in_clause(mark->name);
  finding->kind = LT_FINDING_UNDEFINED_HOST_READ;
  lt_finding_say(finding, "%s reads byte %zu of %s, which came back from the device undefined",
                 reader, offset, lt_name_quoted(mark->name, "a mapped variable").text);
  lt_finding_note(finding, lt_place_of(&mark->origin),
                  "it was copied back here, though nothing had written that byte on the device");
  lt_finding_advise(finding,
                    "to keep the host's values where no kernel writes, use map(tofrom: %s); or "
                    "copy back only the part that is written",
                    item.text);
}

void lt_marks_report(lt_suspect suspect, uintptr_t pc, const char *routine, bool is_write) {
  lt_host_mark *mark = suspect.mark;
  uintptr_t frames[LT_MOST_FRAMES];
  const char *reader = routine ? routine : "the host";
  size_t offset = suspect.address - mark->bytes.address;
  lt_finding finding = lt_finding_here(LT_FINDING_STALE_HOST_READ, mark->name, frames);
  if (pc) finding.place = (lt_place){NULL, frames, lt_host_frames(pc, frames), NULL};
  const lt_pending *writer =
      mark->kind == LT_MARK_STALE
          ? lt_pending_find_writer(mark->block, (lt_range){mark->block->begin + offset, 1}, false)
          : mark->writer;
  if (writer) lt_pending_explain(&finding, writer, reader, is_write);
  else if (mark->kind == LT_MARK_STALE) explain_stale(&finding, mark, reader, offset);
  else explain_undefined(&finding, mark, reader, offset);
  lt_finding_report(&finding);
  // One mistake is one finding. A kernel that writes it again raises the suspicion anew.
  lt_watchpoints_drop(mark->bytes);
  if (mark->kind != LT_MARK_STALE) lt_marks_remove(mark);
  else agree(mark, mark->bytes);
}

void lt_marks_note_host_write(lt_host_object *object, lt_range range) {
  LT_FOR_EACH_MARK(mark, object) agree(mark, range);
}

void lt_marks_open(lt_host_object *object, lt_range range, lt_host_access access) {
  lt_range pages = lt_range_common(object->closable, lt_range_pages(range));
  LT_FOR_EACH_MARK(mark, object)
    if (lt_range_common(mark->bytes, pages).size) set_reopened(mark, true);
  lt_host_pages_open(object, pages, access);
}

void lt_marks_close_if_suspect(lt_host_object *object, uintptr_t address) {
  lt_range page = {lt_page_of(address), LT_PAGE};
  if (lt_host_page_access(object, address) >= LT_HOST_CLOSED) return;
  LT_FOR_EACH_MARK(mark, object) {
    lt_range part = lt_range_common(page, mark->bytes);
    if (part.size && (mark->kind != LT_MARK_STALE || has_changed(mark, part)))
      lt_host_pages_close(object, page);
  }
}

// A message of a fixed size is often packed in part, so one defined cell clears it.
static bool has_defined_cell(const lt_host_mark *mark, lt_range message) {
  unsigned char page[LT_PAGE];
  for (lt_range rest = lt_range_common(message, mark->bytes); rest.size;) {
    lt_range part = lt_range_common(rest, (lt_range){lt_page_of(rest.address), LT_PAGE});
    if (!lt_host_read(page + part.address % LT_PAGE, part.address, part.size)) return true;
    for (uintptr_t cell = (part.address + CELL - 1) / CELL * CELL; cell + CELL <= end_of(part);
         cell += CELL)
      if (!is_poison(page, part, cell)) return true;
    rest = (lt_range){end_of(part), rest.size - part.size};
  }
  return false;
}

void lt_marks_hand_over(lt_range range, const lt_buffer *buffer) {
  bool is_read = buffer->use == LT_BUFFER_READ, is_written = buffer->use == LT_BUFFER_WRITTEN;
  lt_read_kind kind = is_read ? LT_READ_IN_BULK : LT_READ_NONE;
  LT_FOR_EACH_HOST_OBJECT(object, range) {
    lt_suspect suspect =
        is_read || is_written ? lt_marks_find(object, range, kind) : (lt_suspect){0};
    if (!suspect.mark || (suspect.mark->kind == LT_MARK_UNDEFINED && buffer->mpi_routine &&
                          has_defined_cell(suspect.mark, range)))
      continue;
    lt_marks_report(suspect, 0, buffer->mpi_routine, is_written);
  }
  bool may_write = is_written || buffer->use == LT_BUFFER_UNKNOWN;
  // MPI may register even what it only sends for writing.
  bool is_readable = !may_write && !buffer->mpi_routine;
  if (!is_readable) lt_watchpoints_drop(range);
  LT_FOR_EACH_HOST_OBJECT(object, range) {
    // The rest of a page that is open for writing is checked by its contents alone.
    if (may_write) lt_marks_note_host_write(object, range);
    if (!is_readable && !buffer->mpi_routine)
      lt_marks_note_host_write(object, lt_range_common(object->closable, lt_range_pages(range)));
    lt_marks_open(object, range,
                  is_readable           ? LT_HOST_READABLE
                  : buffer->mpi_routine ? LT_HOST_EXEMPT
                                        : LT_HOST_OPEN);
  }
}

// Kernels.

void lt_marks_note_writer(lt_checked_device *device, lt_check_block *block) {
  size_t size = block->end - block->begin;
  if (block->mark || block->kind != LT_BLOCK_MAPPED || !block->host || block->is_passing ||
      block->is_descriptor || block->shadow->is_reused)
    return;
  unsigned char *agreed = calloc(1, size);
  lt_host_mark *mark =
      agreed ? lt_marks_add(LT_MARK_STALE, (lt_range){block->host, size}, block->name) : NULL;
  if (!mark) {
    free(agreed);
    return;
  }
  block->mark = mark;
  mark->device = device;
  mark->block = block;
  mark->agreed = agreed;
  mark->thread = block->mapper;
  set_reopened(mark, true);
  // A large block may be meant to stay sparse.
  for (uintptr_t at = lt_page_of(block->begin); at < block->end; at += LT_PAGE)
    if (block->shadow->is_poisoned || (lt_shadow_page(block, at)->state & LT_PAGE_DEFINED))
      agree(mark, (lt_range){at + (block->host - block->begin), LT_PAGE});
}

static void arm(lt_host_mark *mark, bool may_use_watchpoint) {
  enum { LARGEST_SEARCHED = 4 * LT_PAGE };
  lt_host_object *object = mark->object;
  mark->block->is_explained = false;
  if (mark->is_reopened) lt_host_pages_close(object, mark->bytes);
  set_reopened(mark, false);
  if (!may_use_watchpoint || lt_range_common(object->closable, mark->bytes).size) return;
  lt_range searched = {mark->bytes.address, LT_MIN(mark->bytes.size, LARGEST_SEARCHED)};
  lt_suspect suspect = lt_marks_find(object, searched, LT_READ_OF_VALUE);
  if (suspect.mark == mark) lt_watchpoints_set(suspect.address, mark->thread);
}

void lt_marks_note_launch(const lt_check_launch *launch) {
  LT_FOR_EACH(const uintptr_t, address, launch->touched) {
    const lt_check_block *block = lt_check_block_at(launch->device, *address);
    if (block && block->mark && block->shadow->written_in == launch->serial)
      arm(block->mark, launch->look == LT_LOOK_CLOSE);
  }
  // It may have written any of them with no fault.
  for (lt_link *link = reopened.first, *next; link && launch->device->last_unseen >= launch->serial;
       link = next) {
    next = link->next;
    lt_host_mark *mark = LT_ITEM_OF(link, lt_host_mark, in_reopened);
    if (mark->device == launch->device && mark->block->shadow->writable_since) arm(mark, false);
  }
}
