// The observer behind `lighter profile` and LIBOMPTARGET_PROFILE.
#include "base/intern.h"
#include "base/log.h"
#include "base/settings.h"

#include "observe/blocks.h"
#include "observe/observer.h"
#include "observe/profile/contents.h"
#include "observe/profile/trace_file.h"
#include "observe/profile/unused.h"

#include <unistd.h>

// Without names, so many of a construct's items are told apart.
enum { MOST_UNNAMED = 64 };

// What the recorder keeps in a block.
typedef struct {
  uint64_t kernels, serial; // as of its allocation
  uint32_t subject, event, nanoseconds;
  uint16_t process; // the generation that allocated it, counted from 1
  bool is_repeated, is_descriptor;
} block_notes;
_Static_assert(sizeof(block_notes) == sizeof((lt_block_record *)0)->for_profile, "they fit");

static const char *file_path;
static bool has_failed;
static uint16_t generation = 1;
static LT_THREAD_LOCAL pid_t thread_id;
static LT_THREAD_LOCAL unsigned thread_number;

// What every construct writes lies in the lock's own cache line.
static struct {
  _Alignas(LT_CACHE_LINE) lt_mutex lock;
  atomic_uint threads;
  uint64_t serials;
  struct {
    uint64_t kernels; // counts their starts and their ends
    int running;
    lt_device_record *record;
  } devices[LT_PROFILE_MOST_DEVICES];
} shared;

static uint64_t serials_at_fork;

_Static_assert((int)LT_PROFILE_MOST_DEVICES >= LT_MOST_DEVICES,
               "a profile has room for each device");

static void begin(lt_activity *activity) {
  static const char topic;
  if (!thread_id) {
    thread_id = gettid();
    thread_number = shared.threads++;
  }
  activity->for_profile.thread = thread_id;
  lt_mutex_lock(&shared.lock);
  lt_status status =
      lt_recorded || has_failed ? LT_OK : lt_store_open(file_path, activity->start_ns);
  if (status) {
    has_failed = true;
    lt_log_warning(NULL, &topic, lt_status_wrap(status, "this process is not profiled"));
  }
  if (lt_recorded) {
    activity->for_profile.subject = lt_store_construct(activity, thread_number);
    activity->for_profile.serial = ++shared.serials;
    shared.devices[activity->device->number].record = activity->device->record;
  }
  lt_mutex_unlock(&shared.lock);
}

// The child of a fork has no record of a construct that it finds itself in.
static bool is_recorded(const lt_activity *activity) {
  return activity->for_profile.serial > serials_at_fork;
}

static lt_profile_event event_of(const lt_activity *activity, lt_work work, uint32_t subject) {
  return (lt_profile_event){.start_ns = activity->start_ns,
                            .end_ns = activity->end_ns,
                            .subject = subject,
                            .thread = activity->for_profile.thread,
                            .device = activity->device->number,
                            .kind = (uint16_t)work};
}

static void end(lt_activity *activity, bool has_failed_too) {
  uint32_t subject = activity->for_profile.subject;
  LT_VECTOR_FREE(activity->for_profile.hashes);
  LT_VECTOR_FREE(activity->copy_hashes.wanted);
  if (!is_recorded(activity)) return;
  lt_profile_event on_thread = event_of(activity, LT_WORK_CONSTRUCT, subject);
  if (activity->parked_ns) on_thread.end_ns = activity->parked_ns;
  lt_mutex_lock(&shared.lock);
  lt_store_work(
      subject, LT_WORK_CONSTRUCT, activity->for_profile.serial,
      (lt_profile_tally){1, 0, activity->end_ns - activity->start_ns - activity->queued_ns});
  lt_store_event(on_thread);
  // A failed construct stops the program, with no exit handlers.
  if (has_failed_too && activity->plan) lt_trace_file_write(lt_recorded, generation > 1);
  lt_mutex_unlock(&shared.lock);
}

static void note_kernel(int device, int change) {
  shared.devices[device].kernels++;
  shared.devices[device].running += change;
  lt_unused_use(device, (lt_range){0, SIZE_MAX});
}

static bool is_host_copy(const lt_operation *operation) {
  return operation->kind == LT_OPERATION_COPY_IN || operation->kind == LT_OPERATION_COPY_OUT;
}

static bool is_descriptor(const lt_operation *operation) {
  return operation->item && (operation->item->flags & (LT_ITEM_ATTACH | LT_ITEM_DESCRIBES));
}

// Only the command reports waste.
static bool is_hashed(const lt_operation *operation) {
  return file_path && is_host_copy(operation);
}

// Where the copies back are in the same batch, what was sent is gone by the end.
static bool is_hashed_first(const lt_activity *activity, const lt_operation *operation) {
  return operation->kind == LT_OPERATION_COPY_IN && file_path && activity->plan &&
         activity->plan->withholds_entries;
}

// What happens to earlier copies is noted here, since the batch's kernel has begun before any of
// its operations ends.
static void begin_operation(lt_activity *activity, lt_operation *operation) {
  if (!is_recorded(activity) || operation->kind < LT_OPERATION_COPY_IN ||
      operation->kind > LT_OPERATION_LAUNCH)
    return;
  int device = activity->device->number;
  uint64_t spent_ns = 0;
  if (is_hashed_first(activity, operation) && LT_VECTOR_RESERVE(activity->for_profile.hashes, 1))
    LT_VECTOR_NEXT(activity->for_profile.hashes) =
        lt_contents_hash(&activity->copy_hashes, operation, &spent_ns);
  else if (is_hashed(operation)) lt_contents_ask(&activity->copy_hashes, operation);
  if (operation->kind == LT_OPERATION_COPY_OUT) return;
  lt_mutex_lock(&shared.lock);
  lt_recorded->hashing_ns += spent_ns;
  if (activity->source)
    lt_unused_use(activity->source->number, (lt_range){operation->host, operation->size});
  if (operation->kind == LT_OPERATION_LAUNCH) note_kernel(device, 1);
  else if (!is_descriptor(operation) && operation->rows.count == 1)
    lt_unused_lose(device, (lt_range){operation->device, operation->size}, LT_WASTE_OVERWRITTEN_IN);
  lt_mutex_unlock(&shared.lock);
}

static block_notes notes_of(const uint64_t *kept) {
  block_notes notes;
  memcpy(&notes, kept, sizeof notes);
  return notes.process == generation ? notes : (block_notes){0};
}

static void note_allocation(const lt_counted *allocation) {
  lt_block_record *record = allocation->operation->record;
  int device = allocation->device;
  block_notes notes = {.kernels = shared.devices[device].running ? UINT64_MAX
                                                                 : shared.devices[device].kernels,
                       .serial = allocation->serial,
                       .subject = allocation->subject,
                       .event = allocation->event,
                       .nanoseconds = (uint32_t)LT_MIN(lt_counted_tally(allocation).ns, UINT32_MAX),
                       .process = generation,
                       .is_descriptor = allocation->is_descriptor};
  notes.is_repeated = !notes.is_descriptor && lt_repeats_note_allocation(allocation);
  if (record) memcpy(record->for_profile, &notes, sizeof notes);
}

static void note_end_of_block(block_notes notes, int device, lt_range block, uint64_t free_ns) {
  lt_unused_lose(device, block, LT_WASTE_RELEASED_IN);
  if (notes.is_repeated)
    lt_recorded->subjects[notes.subject].waste[LT_WASTE_REPEATED_ALLOCATION].ns += free_ns;
  if (!notes.process || notes.is_descriptor || notes.kernels != shared.devices[device].kernels)
    return;
  lt_profile_tally tally = {1, block.size, notes.nanoseconds + free_ns};
  lt_store_waste(notes.subject, LT_WASTE_UNUSED_ALLOCATION, notes.serial, tally);
  if (notes.is_repeated)
    lt_store_overlap(notes.subject, LT_WASTE_REPEATED_ALLOCATION, notes.serial, tally);
  lt_store_mark_event(notes.event, LT_WASTE_UNUSED_ALLOCATION);
}

static void note_transfer(const lt_activity *activity, const lt_counted *copy, uint64_t hash) {
  const lt_operation *operation = copy->operation;
  if (copy->is_descriptor || !is_host_copy(operation)) return;
  bool has_kernel = activity->plan && activity->plan->kind == LT_CONSTRUCT_TARGET;
  lt_waste repeat = file_path ? lt_repeats_note_copy(copy, hash) : LT_WASTE_COUNT;
  if (operation->kind == LT_OPERATION_COPY_IN && !has_kernel &&
      !shared.devices[copy->device].running)
    lt_unused_note_copy(copy, repeat);
}

// As flang leaves what it maps implicitly.
static bool is_unnamed_in_fortran(const char *name) {
  return lt_source_is_fortran(name) && strstr(name, ";unknown;");
}

// The runtime tells names only for clauses. Other copies take that of their block.
static uint32_t subject_of(const lt_activity *activity, const lt_operation *operation) {
  uint32_t construct = activity->for_profile.subject;
  if (operation->kind == LT_OPERATION_LAUNCH) return construct;
  const lt_item *item = is_descriptor(operation) ? NULL : operation->item;
  lt_block_record block = {0};
  if (operation->kind == LT_OPERATION_FREE) {
    block.host = operation->host;
    memcpy(block.for_profile, operation->of_block, sizeof block.for_profile);
  } else if (!item) {
    lt_blocks_find(activity->device->record, operation->device, &block);
  }
  const char *name = block.name ? block.name : operation->name;
  size_t ordinal = item && !name ? (size_t)(item - activity->plan->items.at) + 1 : 0;
  uint32_t subject =
      operation->item && activity->kernel_name && is_unnamed_in_fortran(name)
          ? lt_store_parameter(construct, name, activity->plan, operation->item)
          : lt_store_variable(construct, name, block.host ? 0 : notes_of(block.for_profile).subject,
                              (uint32_t)LT_MIN(ordinal, MOST_UNNAMED));
  if (item) lt_recorded->subjects[subject].item_flags |= item->flags;
  return subject;
}

static void record(const lt_activity *activity, const lt_operation *operation, uint64_t hash) {
  static const lt_work works[] = {
      [LT_OPERATION_ALLOCATE] = LT_WORK_ALLOCATE,     [LT_OPERATION_FREE] = LT_WORK_FREE,
      [LT_OPERATION_COPY_IN] = LT_WORK_COPY_IN,       [LT_OPERATION_COPY_OUT] = LT_WORK_COPY_OUT,
      [LT_OPERATION_COPY_ACROSS] = LT_WORK_ON_DEVICE, [LT_OPERATION_ATTACH] = LT_WORK_COPY_IN,
      [LT_OPERATION_FILL] = LT_WORK_ON_DEVICE,        [LT_OPERATION_LAUNCH] = LT_WORK_KERNEL};
  lt_work work = works[operation->kind];
  lt_counted counted = {.operation = operation,
                        .device = activity->device->number,
                        .subject = subject_of(activity, operation),
                        .serial = activity->for_profile.serial,
                        .is_descriptor = is_descriptor(operation)};
  lt_profile_tally tally = lt_counted_tally(&counted);
  lt_profile_event event = event_of(activity, work, counted.subject);
  event.start_ns = operation->start_ns;
  event.end_ns = operation->end_ns;
  event.bytes = tally.bytes;
  lt_store_work(counted.subject, work, counted.serial, tally);
  if (work == LT_WORK_ALLOCATE)
    event.level = lt_store_memory_change(counted.device, (int64_t)tally.bytes);
  if (work == LT_WORK_FREE)
    event.level = lt_store_memory_change(
        counted.device, notes_of(operation->of_block).process ? -(int64_t)tally.bytes : 0);
  counted.event = lt_store_event(event);
  if (work == LT_WORK_ALLOCATE) note_allocation(&counted);
  else if (work == LT_WORK_FREE)
    note_end_of_block(notes_of(operation->of_block), counted.device,
                      (lt_range){operation->device, operation->size}, tally.ns);
  else if (work != LT_WORK_KERNEL) note_transfer(activity, &counted, hash);
}

static void end_operation(lt_activity *activity, lt_operation *operation) {
  if (!is_recorded(activity) || operation->kind > LT_OPERATION_LAUNCH) return;
  struct lt_activity_notes *notes = &activity->for_profile;
  size_t hashed =
      is_hashed(operation) && !operation->has_failed ? lt_operation_bytes(operation) : 0;
  uint64_t hash = 0, spent = 0;
  if (is_hashed_first(activity, operation) && notes->hashes_used < notes->hashes.count)
    hash = notes->hashes.at[notes->hashes_used++];
  else if (hashed) hash = lt_contents_hash(&activity->copy_hashes, operation, &spent);
  lt_mutex_lock(&shared.lock);
  lt_recorded->hashed_bytes += hashed;
  lt_recorded->hashing_ns += spent;
  if (operation->kind == LT_OPERATION_LAUNCH) note_kernel(activity->device->number, -1);
  if (!operation->has_failed) record(activity, operation, hash);
  lt_mutex_unlock(&shared.lock);
}

static void note_block_at_exit(lt_block_record *record, void *device) {
  block_notes notes = notes_of(record->for_profile);
  note_end_of_block(notes, *(const int *)device, (lt_range){record->device, record->size}, 0);
  // A destructor may yet free it, and must not count it again.
  notes.kernels = UINT64_MAX;
  memcpy(record->for_profile, &notes, sizeof notes);
}

static void finish(LT_UNUSED bool is_idle) {
  lt_mutex_lock(&shared.lock);
  for (int device = 0; lt_recorded && device < LT_PROFILE_MOST_DEVICES; device++) {
    if (!shared.devices[device].record) continue;
    lt_blocks_visit(shared.devices[device].record, note_block_at_exit, &device);
    lt_unused_lose(device, (lt_range){0, SIZE_MAX}, LT_WASTE_RELEASED_IN);
  }
  if (lt_recorded) {
    lt_recorded->has_finished = true;
    lt_trace_file_write(lt_recorded, generation > 1);
  }
  lt_mutex_unlock(&shared.lock);
}

static void image_unloaded(lt_watched_device *device, uint64_t id) {
  (void)device, (void)id;
  lt_mutex_lock(&shared.lock);
  lt_store_forget_addresses();
  lt_mutex_unlock(&shared.lock);
}

static void after_fork(void) {
  thread_id = 0;
  has_failed = false;
  generation++;
  serials_at_fork = shared.serials;
  memset(&shared, 0, sizeof shared);
  shared.serials = serials_at_fork;
  lt_store_forget();
  lt_repeats_forget();
  lt_unused_forget();
}

const lt_watcher *lt_recorder_start(void) {
  static const lt_watcher recorder = {.image_unloaded = image_unloaded,
                                      .begin = begin,
                                      .end = end,
                                      .begin_operation = begin_operation,
                                      .end_operation = end_operation,
                                      .finish = finish,
                                      .after_fork = after_fork};
  file_path = lt_intern(secure_getenv(LT_PROFILE_VARIABLE));
  lt_trace_file_vet();
  return lt_trace_file_is_wanted() || file_path ? &recorder : NULL;
}
