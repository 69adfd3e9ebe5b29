// Saving one launch: what it can reach, before and after it runs.
//
// Any aligned word that points into a region, or just past one, reaches that region. This only
// decides what is saved. No word is changed, so a number that is taken for a pointer does no harm.
#include "base/clock.h"
#include "base/rlimit.h"
#include "host/icv.h"
#include "record/state.h"
#include "record/stream.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

typedef struct {
  lt_recorded_region stored;
  uint64_t serial; // of its source, which may go while the kernel runs
  bool is_private;
} saved_region;

typedef struct {
  const lt_snapshot_subject *subject;
  lt_tracked_device *device;
  uint64_t id;
  lt_range bounds; // of all regions
  char partial[PATH_MAX];
  int descriptor;
  uint64_t end; // of the file
  unsigned char *piece;
  lt_progress progress;
  bool is_short_of_memory;

  LT_VECTOR(lt_tracked_region *) reached;
  LT_VECTOR(lt_tracked_image *) reached_images;

  lt_recorded_launch launch;
  LT_VECTOR(lt_recorded_parameter) parameters;
  LT_VECTOR(saved_region) regions;
  LT_VECTOR(lt_recorded_pointer) pointers;
  LT_VECTOR(lt_recorded_image) images;
  LT_VECTOR(lt_recorded_library) libraries;
  LT_VECTOR(lt_recorded_counterpart) counterparts;
  LT_VECTOR(char) texts;
} snapshot;

#define ADD(taken, list, ...)                                                                      \
  do {                                                                                             \
    __typeof__(*(taken)->list.at) added = __VA_ARGS__;                                             \
    if (LT_VECTOR_RESERVE((taken)->list, 1)) LT_VECTOR_NEXT((taken)->list) = added;                \
    else (taken)->is_short_of_memory = true;                                                       \
  } while (0)

static uint64_t add_text(snapshot *taken, const char *text) {
  uint64_t start = taken->texts.count;
  for (; text && *text; text++) ADD(taken, texts, *text);
  ADD(taken, texts, '\0');
  return start;
}

static void reach_image(snapshot *taken, lt_tracked_image *image) {
  if (image->reached_by == taken->id) return;
  image->reached_by = taken->id;
  image->index = taken->reached_images.count;
  ADD(taken, reached_images, image);
}

static void reach_region(snapshot *taken, lt_tracked_region *region) {
  if (region->reached_by == taken->id || region->is_cell) return;
  region->reached_by = taken->id;
  if (region->image) reach_image(taken, region->image);
  ADD(taken, reached, region);
}

// Returns an anchor for the word, or 0 if it points at nothing.
static uintptr_t reach(snapshot *taken, uintptr_t word) {
  if (word - taken->bounds.address > taken->bounds.size) return 0;
  lt_tracked_region *ended = lt_btree_find(&taken->device->regions, word).value;
  lt_tracked_region *holder = lt_tracked_region_at(taken->device, word);
  if (ended) reach_region(taken, ended);
  if (holder) reach_region(taken, holder);
  return holder ? word : ended ? word - 1 : 0;
}

static void follow_pointers(snapshot *taken, lt_range piece) {
  uintptr_t word, last = 0;
  for (size_t at = -piece.address % sizeof word; at + sizeof word <= piece.size;
       at += sizeof word) {
    memcpy(&word, taken->piece + at, sizeof word);
    if (word - taken->bounds.address <= taken->bounds.size && word != last)
      reach(taken, last = word);
  }
  for (lt_btree_pair next = {.key = piece.address - 1};
       (next = lt_btree_above(&taken->device->pointers, next.key)).key &&
       next.key + sizeof word <= piece.address + piece.size;) {
    const lt_tracked_pointer *attached = next.value;
    memcpy(&word, taken->piece + (next.key - piece.address), sizeof word);
    if (word == attached->value && (!attached->anchor || reach(taken, attached->anchor)))
      ADD(taken, pointers, {next.key, attached->anchor});
  }
}

static lt_status fetch(snapshot *taken, const lt_recorded_region *region, lt_range piece) {
  lt_op copy = {LT_OP_COPY_OUT, 0, (uintptr_t)taken->piece, piece.address, piece.size};
  lt_progress_add(&taken->progress, piece.size);
  if (region->kind != LT_REGION_PINNED_HOST && region->kind != LT_REGION_MANAGED)
    return lt_backend_run(taken->device->inner, taken->device->handle,
                          &(lt_batch){.ops = {&copy, 1, 1}});
  memcpy(taken->piece, (const void *)piece.address, piece.size);
  return LT_OK;
}

static lt_status write_at(snapshot *taken, uint64_t offset, const void *bytes, size_t size) {
  lt_status status = lt_stream_write(taken->descriptor, offset, bytes, size);
  return status ? lt_status_wrap(status, "cannot write in '%s'", taken->subject->folder) : LT_OK;
}

enum { WRITES = 1, FOLLOWS = 2 };

// A piece of zeros is left as a hole.
static lt_status pass_over(snapshot *taken, const lt_recorded_region *region, unsigned actions,
                           lt_stored *stored) {
  XXH3_state_t sum;
  XXH3_64bits_reset(&sum);
  LT_FOR_EACH_PIECE(piece, region->address, region->size) {
    LT_TRY(fetch(taken, region, piece));
    XXH3_64bits_update(&sum, taken->piece, piece.size);
    if (actions & FOLLOWS) follow_pointers(taken, piece);
    if ((actions & WRITES) &&
        (*taken->piece || memcmp(taken->piece, taken->piece + 1, piece.size - 1) != 0))
      LT_TRY(write_at(taken, taken->end + (piece.address - region->address), taken->piece,
                      piece.size));
  }
  *stored = (lt_stored){taken->end, region->size, XXH3_64bits_digest(&sum)};
  if (actions & WRITES) taken->end += region->size;
  return LT_OK;
}

static lt_status save_range(snapshot *taken, const lt_tracked_region *source, lt_range range) {
  saved_region saved = {.stored = {.address = range.address,
                                   .size = range.size,
                                   .kind = source->kind,
                                   .image = source->image ? source->image->index : 0,
                                   .name = add_text(taken, source->name)},
                        .serial = source->serial,
                        .is_private = source->is_private};
  LT_TRY(pass_over(taken, &saved.stored, WRITES | FOLLOWS, &saved.stored.before));
  ADD(taken, regions, saved);
  return LT_OK;
}

// An image does not list its static variables, so all that it can write is saved.
static lt_status save_region(snapshot *taken, const lt_tracked_region *region) {
  if (region->kind != LT_REGION_SEGMENT) return save_range(taken, region, region->range);
  LT_ELF_FOR_EACH(Elf64_Phdr, segment, lt_elf_segments(&region->image->file.elf))
    if (segment.p_type == PT_LOAD && (segment.p_flags & PF_W) && segment.p_memsz)
      LT_TRY(save_range(taken, region,
                        (lt_range){region->image->bias + segment.p_vaddr, segment.p_memsz}));
  return LT_OK;
}

static lt_status save_library(snapshot *taken, const lt_tracked_library *library) {
  lt_recorded_library saved = {0};
  const char *name = basename(library->path);
  LT_FOR_EACH(const lt_recorded_library, earlier, taken->libraries)
    if (strcmp(taken->texts.at + earlier->name, name) == 0) return LT_OK;
  if (library->is_copied)
    LT_TRY(lt_code_save_file(taken->subject->folder, library->path, &saved.code));
  saved.name = add_text(taken, name);
  if (taken->is_short_of_memory) return lt_out_of_memory();
  ADD(taken, libraries, saved);
  return LT_OK;
}

static lt_status save_image(snapshot *taken, const lt_tracked_image *image) {
  lt_recorded_image saved = {.bias = image->bias,
                             .flags = (image->file.is_twin ? LT_RECORDED_TWIN : 0U) |
                                      (image->file.has_container ? LT_RECORDED_CONTAINER : 0U),
                             .clang_versions = image->file.clang_versions};
  LT_TRY(lt_code_save(taken->subject->folder, image->file.bytes, &saved.code));
  ADD(taken, images, saved);
  LT_FOR_EACH(const lt_tracked_library, library, image->libraries)
    LT_TRY(save_library(taken, library));
  if (image->extras)
    LT_FOR_EACH(const lt_counterpart, pair, image->extras->counterparts)
      ADD(taken, counterparts, {pair->host, pair->device, pair->size});
  return LT_OK;
}

static const lt_entry *entry_of(const lt_plan *plan, const lt_item *item) {
  bool is_mapped = !(item->flags & (LT_ITEM_PRIVATE | LT_ITEM_LITERAL | LT_ITEM_ATTACH)) &&
                   item->touch != LT_NO_TOUCH;
  return is_mapped ? plan->touches.at[item->touch].entry : NULL;
}

static lt_status reach_items(snapshot *taken, const lt_plan *plan) {
  LT_FOR_EACH(const lt_item, item, plan->items) {
    const lt_entry *entry = entry_of(plan, item);
    if (entry && entry->end > entry->begin && entry->kind != LT_ENTRY_FUNCTION &&
        !reach(taken, entry->begin + entry->offset))
      return lt_fail("%s is in memory that Lighter did not allocate",
                     lt_source_describe(lt_item_name(item), item->begin, item->size).text);
  }
  LT_FOR_EACH(const lt_private, storage, plan->privates) {
    lt_tracked_region *region =
        lt_btree_above(&taken->device->regions, storage->block.address).value;
    if (region && region->block == storage->block.address) reach_region(taken, region);
  }
  return LT_OK;
}

static void reach_parameter(snapshot *taken, const lt_plan *plan, uintptr_t value) {
  uintptr_t anchor = value;
  LT_FOR_EACH(const lt_item, item, plan->items) {
    const lt_entry *entry = item->flags & LT_ITEM_PARAMETER ? entry_of(plan, item) : NULL;
    if (entry && lt_plan_translate(plan, item) == value) anchor = entry->begin + entry->offset;
  }
  ADD(taken, parameters, {value, reach(taken, anchor)});
}

// A host's address in the data may lead to any image that has counterparts.
static lt_status reach_roots(snapshot *taken) {
  const lt_snapshot_subject *subject = taken->subject;
  lt_tracked_device *device = taken->device;
  reach_image(taken, subject->kernel->image);
  for (lt_btree_pair next = {0}; (next = lt_btree_above(&device->regions, next.key)).key;) {
    lt_tracked_region *region = next.value;
    const lt_tracked_image *image = region->image;
    if (!taken->bounds.address) taken->bounds.address = region->range.address;
    taken->bounds.size = next.key - taken->bounds.address;
    if (image == subject->kernel->image || (!image && subject->request->saves_all_data) ||
        (region->kind == LT_REGION_SEGMENT && image && image->extras &&
         image->extras->counterparts.count))
      reach_region(taken, region);
  }
  LT_TRY(reach_items(taken, subject->activity->plan));
  for (size_t i = 0; i < subject->launch->parameter_count; i++)
    reach_parameter(taken, subject->activity->plan, subject->launch->parameters[i]);
  return LT_OK;
}

static void describe_launch(snapshot *taken) {
  const lt_snapshot_subject *subject = taken->subject;
  const lt_launch *launch = subject->launch;
  const lt_tracked_device *device = taken->device;
  lt_device_info info = {0};
  lt_initial_icvs icvs;
  device->inner->describe(device->index, &info);
  lt_icvs_initial(device->place.number, info.compute_units, &icvs);
  lt_recorded_launch *saved = &taken->launch;
  *saved = (lt_recorded_launch){.ordinal = subject->request->launch,
                                .flags = launch->bare_grid ? LT_LAUNCH_HAS_GRID : 0,
                                .environment = launch->environment,
                                .teams = launch->teams,
                                .threads = launch->threads,
                                .trip_count = launch->trip_count,
                                .team_memory = launch->team_memory,
                                .groupprivate_fallback = launch->groupprivate_fallback,
                                .device_number = (uint64_t)device->place.number,
                                .device_count = (uint64_t)*device->place.device_count,
                                .device_threads = (uint64_t)icvs.task.threads,
                                .device_teams = (uint64_t)icvs.teams,
                                .device_teams_thread_limit = (uint64_t)icvs.teams_thread_limit,
                                .device_thread_limit = (uint64_t)icvs.thread_limit,
                                .target_thread_limit = (uint64_t)lt_host.thread_limit(),
                                .stack_size = lt_icvs_initial_stack_size(device->place.number),
                                .stack_limit = lt_rlimit(RLIMIT_STACK)};
  saved->kernel = add_text(taken, subject->kernel->name);
  saved->site = add_text(taken, subject->activity->plan->site);
  saved->position = add_text(taken, subject->position);
  for (size_t i = 0; launch->bare_grid && i < LT_COUNT_OF(saved->grid); i++)
    saved->grid[i] = launch->bare_grid[i];
}

static lt_status save_inputs(snapshot *taken) {
  if (taken->device->is_incomplete) return lt_out_of_memory();
  taken->id = ++taken->device->serials;
  LT_TRY(reach_roots(taken));
  for (size_t i = 0; i < taken->reached.count; i++)
    LT_TRY(save_region(taken, taken->reached.at[i]));
  LT_FOR_EACH(lt_tracked_image *, image, taken->reached_images) LT_TRY(save_image(taken, *image));
  return taken->is_short_of_memory ? lt_out_of_memory() : LT_OK;
}

// What the kernel has left as it was is stored once.
static lt_status save_results(snapshot *taken) {
  LT_FOR_EACH(saved_region, saved, taken->regions) {
    lt_recorded_region *region = &saved->stored;
    const lt_tracked_region *source = lt_tracked_region_at(taken->device, region->address);
    if (saved->is_private || !source || source->serial != saved->serial) continue;
    LT_TRY(pass_over(taken, region, 0, &region->after));
    if (region->after.checksum == region->before.checksum) region->after = region->before;
    else LT_TRY(pass_over(taken, region, WRITES, &region->after));
  }
  return LT_OK;
}

static lt_status under_lock(snapshot *taken, lt_status (*save)(snapshot *)) {
  lt_mutex_lock(&taken->device->lock);
  lt_status status = save(taken);
  lt_mutex_unlock(&taken->device->lock);
  lt_progress_end(&taken->progress);
  return status;
}

// Regions and pointers both start with their address.
static int by_address(const void *left, const void *right) {
  uint64_t first = *(const uint64_t *)left, second = *(const uint64_t *)right;
  return (first > second) - (first < second);
}

static lt_status append(snapshot *taken, XXH3_state_t *sum, const void *bytes, size_t size) {
  if (!size) return LT_OK;
  XXH3_64bits_update(sum, bytes, size);
  taken->end += size;
  return write_at(taken, taken->end - size, bytes, size);
}

#define APPEND(list) append(taken, &sum, taken->list.at, taken->list.count * sizeof *taken->list.at)

static lt_status write_table(snapshot *taken) {
  const uint64_t counts[LT_PART_COUNT] = {taken->parameters.count, taken->regions.count,
                                          taken->pointers.count,   taken->images.count,
                                          taken->libraries.count,  taken->counterparts.count,
                                          taken->texts.count};
  lt_recording_header header = {.version = LT_RECORDING_VERSION, .table.offset = taken->end};
  XXH3_state_t sum;
  XXH3_64bits_reset(&sum);
  memcpy(taken->launch.counts, counts, sizeof counts);
  if (taken->regions.count)
    qsort(taken->regions.at, taken->regions.count, sizeof *taken->regions.at, by_address);
  if (taken->pointers.count)
    qsort(taken->pointers.at, taken->pointers.count, sizeof *taken->pointers.at, by_address);
  LT_TRY(append(taken, &sum, &taken->launch, sizeof taken->launch));
  LT_TRY(APPEND(parameters));
  LT_FOR_EACH(const saved_region, region, taken->regions)
    LT_TRY(append(taken, &sum, &region->stored, sizeof region->stored));
  LT_TRY(APPEND(pointers));
  LT_TRY(APPEND(images));
  LT_TRY(APPEND(libraries));
  LT_TRY(APPEND(counterparts));
  LT_TRY(APPEND(texts));
  memcpy(header.magic, LT_RECORDING_MAGIC, sizeof header.magic);
  header.table.size = taken->end - header.table.offset;
  header.table.checksum = XXH3_64bits_digest(&sum);
  return write_at(taken, 0, &header, sizeof header);
}

// Other processes may write in the folder, so the name is taken before the file gets it.
static lt_status publish(snapshot *taken, char path[PATH_MAX]) {
  static atomic_uint numbers;
  int closed = close(taken->descriptor), holder = -1;
  taken->descriptor = -1;
  while (closed == 0 && holder < 0) {
    LT_TRY(lt_folder_path(path, taken->subject->folder, LT_FOLDER_LAUNCH "%u", ++numbers));
    holder = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (holder < 0 && errno != EEXIST) break;
  }
  if (holder >= 0) close(holder);
  if (holder >= 0 && rename(taken->partial, path) == 0) return LT_OK;
  lt_status failure = lt_fail("cannot write in '%s': %s", taken->subject->folder, strerror(errno));
  if (holder >= 0) unlink(path);
  return failure;
}

static lt_status begin(snapshot *taken) {
  const lt_snapshot_subject *subject = taken->subject;
  if (subject->activity->device->table->sharing != LT_SHARES_NOTHING)
    return lt_fail("with zero-copy or unified shared memory, it may use any of the host's memory");
  if (subject->launch->parameter_count > LT_RECORDING_MOST_PARAMETERS)
    return lt_fail("it has more than %d parameters", LT_RECORDING_MOST_PARAMETERS);
  if (!(taken->piece = malloc(LT_PIECE))) return lt_out_of_memory();
  describe_launch(taken);
  LT_TRY(lt_code_start_file(subject->folder, taken->partial, &taken->descriptor));
  return under_lock(taken, save_inputs);
}

static lt_status run(snapshot *taken) {
  lt_op step = {.kind = LT_OP_LAUNCH};
  lt_turn_set_saving(&taken->device->turn, false);
  uint64_t start = lt_now_ns();
  lt_status status =
      lt_backend_run(taken->device->inner, taken->device->handle,
                     &(lt_batch){.ops = {&step, 1, 1}, .launch = taken->subject->launch});
  taken->launch.time_ns = lt_now_ns() - start;
  lt_turn_set_saving(&taken->device->turn, true);
  return status;
}

// The inputs are written out as a whole launch first, so that a kernel that crashes leaves one.
static lt_status keep_inputs(snapshot *taken, char path[PATH_MAX]) {
  uint64_t data_end = taken->end;
  LT_TRY(write_table(taken));
  taken->end = data_end;
  return publish(taken, path);
}

// They take the table's place, so the file is under its other name meanwhile.
static lt_status add_results(snapshot *taken, const char *path) {
  const char *folder = taken->subject->folder;
  int holder = -1;
  LT_TRY(lt_code_start_file(folder, taken->partial, &holder));
  close(holder);
  if (rename(path, taken->partial) != 0 ||
      (taken->descriptor = open(taken->partial, O_WRONLY | O_CLOEXEC)) < 0 ||
      ftruncate(taken->descriptor, (off_t)taken->end) != 0)
    return lt_fail("cannot write in '%s': %s", folder, strerror(errno));
  if (taken->subject->request->saves_results) LT_TRY(under_lock(taken, save_results));
  if (lt_turn_is_overlapped(&taken->device->turn)) taken->launch.flags |= LT_LAUNCH_WAS_OVERLAPPED;
  LT_TRY(write_table(taken));
  int closed = close(taken->descriptor);
  taken->descriptor = -1;
  if (closed == 0 && rename(taken->partial, path) == 0) return LT_OK;
  return lt_fail("cannot write in '%s': %s", folder, strerror(errno));
}

static void discard_partial(snapshot *taken) {
  if (taken->descriptor >= 0) close(taken->descriptor);
  if (*taken->partial) unlink(taken->partial);
  taken->descriptor = -1;
  *taken->partial = '\0';
}

lt_status lt_snapshot_run(const lt_snapshot_subject *subject, lt_status *outcome,
                          char path[PATH_MAX]) {
  snapshot taken = {.subject = subject,
                    .device = subject->kernel->image->device,
                    .descriptor = -1,
                    .end = sizeof(lt_recording_header),
                    .progress.verb = "recording"};
  lt_status saved = begin(&taken);
  if (!saved) saved = keep_inputs(&taken, path);
  if (saved) discard_partial(&taken);
  lt_status status = run(&taken);
  if (!saved && !status && (saved = add_results(&taken, path))) discard_partial(&taken);
  *outcome = saved;
  free(taken.piece);
  LT_VECTOR_FREE(taken.reached);
  LT_VECTOR_FREE(taken.reached_images);
  LT_VECTOR_FREE(taken.parameters);
  LT_VECTOR_FREE(taken.regions);
  LT_VECTOR_FREE(taken.pointers);
  LT_VECTOR_FREE(taken.images);
  LT_VECTOR_FREE(taken.libraries);
  LT_VECTOR_FREE(taken.counterparts);
  LT_VECTOR_FREE(taken.texts);
  return status;
}
