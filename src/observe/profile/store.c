#include "observe/profile/store.h"

#include "base/intern.h"
#include "base/object.h"
#include "base/pages.h"
#include "base/rank.h"
#include "base/source.h"
#include "observe/profile/callers.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#ifndef MADV_POPULATE_WRITE
#define MADV_POPULATE_WRITE 23 // since Linux 5.14 and glibc 2.35
#endif

enum { LANES = 16, EVENTS_PER_POPULATION = 2048 };
enum { EVENTS_PER_THRESHOLD = 2000, FIRST_THRESHOLD_NS = 20000, LEVELS_PER_THRESHOLD = 64 };

typedef struct {
  uint64_t identity;
  uintptr_t parameter_base;
  bool may_be_wrapped; // so that it is counted by its callers
  uint64_t work_serials[LT_WORK_COUNT], waste_serials[LT_WASTE_COUNT];
  uint64_t overlap_serials[LT_WASTE_COUNT];
} subject_notes;

// Finds a subject by the addresses of its texts, which is quicker than by what they say.
typedef struct {
  uintptr_t text;
  uint64_t rest;
  uint32_t subject;
} shortcut;

lt_profile *lt_recorded;

static struct {
  lt_btree subjects, texts; // by a hash of the key, and by the interned text
  subject_notes *notes;
  bool is_crowded, follows_callers;
  uint32_t call_count;
  lt_profile_text program_path;
  shortcut shortcuts[2][256]; // for target constructs, and for variables
  struct {
    uint64_t peak, noted_at_ns;
  } levels[LT_PROFILE_MOST_DEVICES];
} own;

static lt_profile_text add_text(const char *interned) {
  size_t size = interned ? strlen(interned) + 1 : 0, at = lt_recorded->text_bytes;
  lt_btree_pair known =
      size > 1 ? lt_btree_find(&own.texts, (uintptr_t)interned) : (lt_btree_pair){0};
  if (known.key || size <= 1 || !lt_fits(at, size, sizeof lt_recorded->texts) ||
      !lt_btree_put(&own.texts, (uintptr_t)interned, (void *)at))
    return (lt_profile_text)(uintptr_t)known.value;
  memcpy(lt_recorded->texts + at, interned, size);
  lt_recorded->text_bytes = (uint32_t)(at + size);
  return (lt_profile_text)at;
}

static lt_status map_place(int file, void **place) {
  struct stat status;
  if (fstat(file, &status) != 0 || (size_t)status.st_size < lt_profile_offset(1))
    return lt_fail("its file is too short");
  lt_profile_file *start = mmap(NULL, sizeof *start, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  if (start == MAP_FAILED) return lt_fail("%s", strerror(errno));
  size_t index = start->places_taken++;
  munmap(start, sizeof *start);
  if (lt_profile_offset(index + 1) > (size_t)status.st_size)
    return lt_fail("%zu processes have taken all its room", index);
  *place = mmap(NULL, sizeof(lt_profile), PROT_READ | PROT_WRITE, MAP_SHARED, file,
                (off_t)lt_profile_offset(index));
  return *place == MAP_FAILED ? lt_fail("%s", strerror(errno)) : LT_OK;
}

// Small pages, as most of it is never touched.
static void *map_sparse(size_t size) {
  void *pages =
      mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (pages == MAP_FAILED) return NULL;
  madvise(pages, size, MADV_NOHUGEPAGE);
  return pages;
}

lt_status lt_store_open(const char *path, uint64_t now_ns) {
  void *place = path ? NULL : map_sparse(sizeof(lt_profile));
  if (path) {
    int file = open(path, O_RDWR | O_CLOEXEC);
    lt_status status = file < 0 ? lt_fail("%s", strerror(errno)) : map_place(file, &place);
    if (file >= 0) close(file);
    if (status) return lt_status_wrap(status, "'lighter profile' is out of reach");
  }
  own.notes = map_sparse(LT_PROFILE_MOST_SUBJECTS * sizeof *own.notes);
  if (!place || !own.notes) return lt_out_of_memory();
  madvise(place, sizeof(lt_profile), MADV_DONTDUMP);
  own.follows_callers = path != NULL;
  lt_recorded = place;
  lt_recorded->process = getpid();
  lt_recorded->parent = getppid();
  lt_recorded->rank = lt_rank_of_program();
  lt_recorded->start_ns = lt_recorded->latest_ns = now_ns;
  lt_recorded->text_bytes = 1;
  lt_recorded->program = add_text(lt_intern(program_invocation_name));
  lt_recorded->subjects[0].place = LT_PLACE_ROUTINE;
  lt_recorded->subject_count = 1;
  return LT_OK;
}

void lt_store_forget(void) {
  if (lt_recorded) munmap(lt_recorded, sizeof *lt_recorded);
  lt_recorded = NULL;
  memset(&own, 0, sizeof own);
  lt_callers_forget(true);
}

// Null if it is known, or there is no room; `*index` is then that of the subject to use.
static lt_profile_subject *find_or_start(const uint64_t key[4], uint32_t *index) {
  uint64_t hash = lt_hash(key, 4 * sizeof *key);
  *index = (uint32_t)(uintptr_t)lt_btree_find(&own.subjects, hash).value;
  if (*index) return NULL;
  uint32_t next = lt_recorded->subject_count;
  if (next == LT_PROFILE_MOST_SUBJECTS ||
      !lt_btree_put(&own.subjects, hash, (void *)(uintptr_t)next)) {
    lt_recorded->lost_subjects++;
    return NULL;
  }
  *index = next;
  own.is_crowded = next >= LT_PROFILE_MOST_SUBJECTS / 4;
  return &lt_recorded->subjects[next];
}

static lt_profile_address locate(uintptr_t address) {
  char path[PATH_MAX];
  lt_object object;
  if (!lt_object_containing(address, &object)) return (lt_profile_address){0};
  // A library may go unheard of, and another come in its place. The program stays.
  lt_profile_text text = *object.path ? 0 : own.program_path;
  if (!text && realpath(*object.path ? object.path : "/proc/self/exe", path))
    text = add_text(lt_intern(path));
  if (!*object.path) own.program_path = text;
  return (lt_profile_address){text, address - object.bias};
}

static lt_profile_address call_of(uintptr_t return_address) {
  return return_address ? locate(return_address - 1) : (lt_profile_address){0};
}

static bool is_listed_parameter(const lt_item *item) {
  return (item->flags & (LT_ITEM_PARAMETER | LT_ITEM_LITERAL)) == LT_ITEM_PARAMETER;
}

static lt_profile_text list_parameters(const lt_plan *plan) {
  char list[PATH_MAX] = "";
  size_t used = 0;
  LT_FOR_EACH(const lt_item, item, plan->items) {
    if (!is_listed_parameter(item)) continue;
    lt_label name = lt_source_variable(lt_item_name(item));
    used += (size_t)snprintf(list + used, sizeof list - used, "%s;",
                             *name.text ? name.text : LT_PROFILE_UNNAMED);
    if (used >= sizeof list) return 0;
  }
  return add_text(lt_intern(list));
}

static void note_device(const lt_watched_device *device) {
  lt_profile_device *noted = &lt_recorded->devices[device->number];
  noted->kind = add_text(lt_intern(device->backend->kind));
  noted->uid = add_text(lt_intern(device->traits->uid));
  noted->is_used = true;
}

_Static_assert((int)LT_PLACE_UPDATE == (int)LT_CONSTRUCT_UPDATE, "a construct's kind is its place");

// A site with no line is told from others by its call, which the optimizer may have copied.
static uint32_t find_construct(const lt_activity *activity, uint64_t lane) {
  const char *site = activity->plan ? lt_intern(activity->plan->site) : NULL;
  const char *kernel = lt_intern(activity->kernel_name);
  bool has_line =
      site && strncmp(site, ";unknown;", 9) != 0 && strncmp(site, ";FIRModule;", 11) != 0;
  uintptr_t caller = has_line && *site ? 0 : (uintptr_t)activity->caller;
  uint64_t place = activity->plan ? (lt_place_kind)activity->plan->kind : LT_PLACE_ROUTINE;
  uint64_t key[] = {(uintptr_t)site, kernel ? (uintptr_t)kernel : caller,
                    (uint64_t)activity->device->number, lane << 8 | place};
  uint32_t index;
  lt_profile_subject *subject = find_or_start(key, &index);
  if (!subject) return index;
  const char *first = lt_activity_first_name(activity);
  *subject =
      (lt_profile_subject){.construct = index,
                           .device = activity->device->number,
                           .place = (uint32_t)place,
                           .site = add_text(site),
                           .name = lt_source_is_fortran(first) ? add_text(lt_intern(first)) : 0,
                           .kernel = add_text(kernel),
                           .call = call_of((uintptr_t)activity->caller)};
  if (kernel && lt_source_is_fortran(first)) subject->parameters = list_parameters(activity->plan);
  lt_position position = lt_source_locate(site, NULL);
  own.notes[index].may_be_wrapped =
      own.follows_callers &&
      (!activity->plan || lt_profile_is_header(position.file, (size_t)position.file_length));
  own.notes[index].identity = lt_hash(&activity->caller, sizeof activity->caller);
  note_device(activity->device);
  lt_recorded->subject_count = index + 1;
  return index;
}

static uint32_t find_variable(uint32_t construct, const char *name, uint32_t allocation,
                              uint32_t ordinal) {
  uint64_t key[] = {construct, (uintptr_t)name, allocation, ~(uint64_t)ordinal};
  uint32_t index = 0;
  lt_profile_subject *subject = construct ? find_or_start(key, &index) : NULL;
  if (!subject) return index;
  *subject = lt_recorded->subjects[construct];
  subject->name = add_text(name);
  subject->allocation = allocation;
  subject->ordinal = ordinal;
  memset(subject->work, 0, sizeof subject->work);
  lt_label variable = lt_source_variable(name);
  own.notes[index].identity = *variable.text ? lt_hash(variable.text, strlen(variable.text)) : 0;
  lt_recorded->subject_count = index + 1;
  return index;
}

// Its subject is 0 if the caller has yet to find it.
static shortcut *shortcut_to(bool is_variable, const char *text, uint64_t rest) {
  shortcut *found =
      &own.shortcuts[is_variable][((uintptr_t)text + rest) * 0x9e3779b97f4a7c15U >> 56];
  if (found->text != (uintptr_t)text || found->rest != rest)
    *found = (shortcut){(uintptr_t)text, rest, 0};
  return found;
}

void lt_store_forget_addresses(void) {
  memset(own.shortcuts, 0, sizeof own.shortcuts);
  lt_callers_forget(false);
}

static uint32_t find_by_site(const lt_activity *activity, unsigned thread) {
  // While there is room, threads count apart, so as not to take cache lines from one another.
  uint64_t lane = own.is_crowded ? 0 : thread % LANES;
  // Only a library with an image on a device is sure to be heard of when it goes.
  if (!activity->kernel_name) return find_construct(activity, lane);
  shortcut *known =
      shortcut_to(false, activity->kernel_name, (uint64_t)activity->device->number * LANES + lane);
  if (!known->subject) known->subject = find_construct(activity, lane);
  return known->subject;
}

static LT_NOINLINE uint32_t find_by_callers(uint32_t construct, const void *caller,
                                            uint64_t known) {
  lt_callers callers;
  lt_callers_find(caller, &callers);
  uint64_t key[] = {construct, lt_hash(callers.returns, callers.count * sizeof *callers.returns),
                    UINT64_MAX, UINT64_MAX};
  uint32_t index = construct;
  bool has_room = !own.is_crowded && own.call_count + callers.count <= LT_PROFILE_MOST_CALLS;
  lt_profile_subject *subject = callers.count && has_room ? find_or_start(key, &index) : NULL;
  if (subject) {
    const lt_profile_subject *site = &lt_recorded->subjects[construct];
    memcpy(subject, site, offsetof(lt_profile_subject, work));
    subject->construct = index;
    subject->first_caller = own.call_count;
    subject->caller_count = (uint32_t)callers.count;
    for (size_t i = 0; i < callers.count; i++)
      lt_recorded->calls[own.call_count++] = call_of(callers.returns[i]);
    own.notes[index].identity = own.notes[construct].identity;
    lt_recorded->subject_count = index + 1;
  }
  lt_callers_remember(known, &callers, index ? index : construct);
  return index ? index : construct;
}

// A deferred construct is started by a task, whose stack says nothing of who made it.
uint32_t lt_store_construct(const lt_activity *activity, unsigned thread) {
  uint32_t construct = find_by_site(activity, thread);
  if (!own.notes[construct].may_be_wrapped || activity->is_deferred || !activity->caller)
    return construct;
  uint64_t key =
      lt_callers_mix(lt_callers_mix((uintptr_t)__builtin_frame_address(0), 0), construct);
  uint32_t known = lt_callers_recall(key);
  return known ? known : find_by_callers(construct, activity->caller, key);
}

uint32_t lt_store_variable(uint32_t construct, const char *name, uint32_t allocation,
                           uint32_t ordinal) {
  shortcut *known =
      shortcut_to(true, name, (uint64_t)ordinal << 48 | (uint64_t)allocation << 24 | construct);
  if (!known->subject)
    known->subject = find_variable(construct, lt_intern(name), allocation, ordinal);
  return known->subject;
}

// The items for a descriptor's parts and its data follow the parameter. Only those for the data
// of an allocatable or a pointer have a position of their own.
uint32_t lt_store_parameter(uint32_t construct, const char *name, const lt_plan *plan,
                            const lt_item *item) {
  const lt_item *parameter = NULL;
  uint32_t number = 0;
  for (const lt_item *each = plan->items.at; each <= item; each++)
    if (is_listed_parameter(each)) parameter = each, number++;
  uint32_t index = lt_store_variable(construct, name, 0, number <= UINT16_MAX ? number : 0);
  if (!index || !parameter) return index;
  lt_profile_subject *subject = &lt_recorded->subjects[index];
  uintptr_t *base = &own.notes[index].parameter_base;
  if (*base != parameter->base)
    subject->storage = *base ? (lt_profile_address){0} : locate(parameter->base);
  *base = parameter->base;
  if (lt_item_name(item) == name && name != lt_item_name(parameter))
    subject->is_at_declaration = true;
  return index;
}

uint64_t lt_store_variable_identity(uint32_t subject) { return own.notes[subject].identity; }

static void add(lt_profile_tally *tally, uint64_t *last, uint64_t serial, lt_profile_tally added) {
  if (*last != serial) tally->count += added.count;
  if (added.count) *last = serial;
  tally->bytes += added.bytes;
  tally->ns += added.ns;
}

void lt_store_work(uint32_t subject, lt_work work, uint64_t serial, lt_profile_tally added) {
  add(&lt_recorded->subjects[subject].work[work], &own.notes[subject].work_serials[work], serial,
      added);
}

void lt_store_waste(uint32_t subject, lt_waste waste, uint64_t serial, lt_profile_tally added) {
  add(&lt_recorded->subjects[subject].waste[waste], &own.notes[subject].waste_serials[waste],
      serial, added);
}

void lt_store_overlap(uint32_t subject, lt_waste waste, uint64_t serial, lt_profile_tally added) {
  add(&lt_recorded->subjects[subject].overlap[waste], &own.notes[subject].overlap_serials[waste],
      serial, added);
}

bool lt_store_is_new_waste(uint32_t subject, lt_waste waste, uint64_t serial) {
  return own.notes[subject].waste_serials[waste] != serial;
}

uint64_t lt_store_memory_change(int device, int64_t bytes) {
  lt_profile_device *noted = &lt_recorded->devices[device];
  noted->bytes_in_use += (uint64_t)bytes;
  noted->peak_bytes = LT_MAX(noted->peak_bytes, noted->bytes_in_use);
  if (lt_recorded->shortest_kept_ns)
    own.levels[device].peak = LT_MAX(own.levels[device].peak, noted->bytes_in_use);
  return noted->bytes_in_use;
}

// One call costs less than the page faults that it spares. Where it fails, they happen after all.
static void populate_events(uint32_t first) {
  uintptr_t start = (uintptr_t)&lt_recorded->events[first];
  size_t count = LT_MIN(EVENTS_PER_POPULATION, LT_PROFILE_MOST_EVENTS - first);
  madvise((void *)(start & -lt_page_size()), count * sizeof(lt_profile_event), MADV_POPULATE_WRITE);
}

static void keep(const lt_profile_event *event) {
  uint32_t count = lt_recorded->event_count;
  if (count && count % EVENTS_PER_POPULATION == 0) populate_events(count);
  lt_recorded->events[count++] = *event;
  atomic_store_explicit(&lt_recorded->event_count, count, memory_order_release);

  if (count >= LT_PROFILE_FIRST_EVENTS &&
      (count - LT_PROFILE_FIRST_EVENTS) % EVENTS_PER_THRESHOLD == 0)
    lt_recorded->shortest_kept_ns = LT_MAX(2 * lt_recorded->shortest_kept_ns, FIRST_THRESHOLD_NS);
}

// So that the memory in use can still be drawn, however short its changes are.
static void keep_level(lt_profile_event event) {
  uint64_t *noted_at = &own.levels[event.device].noted_at_ns;
  if (event.end_ns < *noted_at + LEVELS_PER_THRESHOLD * lt_recorded->shortest_kept_ns) return;
  *noted_at = event.start_ns = event.end_ns;
  event.kind = LT_EVENT_LEVEL;
  event.bytes = event.waste = 0;
  event.level = own.levels[event.device].peak;
  own.levels[event.device].peak = lt_recorded->devices[event.device].bytes_in_use;
  keep(&event);
}

uint32_t lt_store_event(lt_profile_event event) {
  bool has_room = lt_recorded->event_count < LT_PROFILE_MOST_EVENTS;
  lt_recorded->latest_ns = LT_MAX(lt_recorded->latest_ns, event.end_ns);

  if (has_room && event.end_ns - event.start_ns >= lt_recorded->shortest_kept_ns) {
    keep(&event);
    return lt_recorded->event_count - 1;
  }
  lt_recorded->dropped_events++;
  if (has_room && (event.kind == LT_WORK_ALLOCATE || event.kind == LT_WORK_FREE)) keep_level(event);
  return LT_NO_EVENT;
}

void lt_store_mark_event(uint32_t index, lt_waste waste) {
  if (index < LT_PROFILE_MOST_EVENTS) lt_recorded->events[index].waste |= (uint16_t)(1U << waste);
}
