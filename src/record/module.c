// The recording back end, which wraps any other, and the recorder's watcher. They note a device's
// images and memory as these come and go, and hand the chosen launches to snapshot.c.
#include "base/intern.h"
#include "base/log.h"
#include "base/pages.h"
#include "base/rank.h"
#include "base/rwlock.h"
#include "record/state.h"
#include "record/stream.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

static lt_record_request request;
static char folder[PATH_MAX];
static bool is_forked; // its tables may have been copied half changed, so it records nothing

// Handles stay the inner back end's, which other watchers may know.
static lt_rwlock handles_lock;
static lt_btree devices, images, kernels, counts;

static LT_THREAD_LOCAL const lt_activity *launching;

static void *look_up(const lt_btree *tree, const void *handle) {
  if (!is_forked) lt_read_lock(&handles_lock);
  void *found = lt_btree_find(tree, (uintptr_t)handle).value;
  if (!is_forked) lt_read_unlock(&handles_lock);
  return found;
}

static bool enlist(lt_btree *tree, const void *handle, void *thing) {
  lt_write_lock(&handles_lock);
  bool is_added = lt_btree_put(tree, (uintptr_t)handle, thing);
  lt_write_unlock(&handles_lock);
  return is_added;
}

static void strike_off(lt_btree *tree, const void *handle) {
  lt_write_lock(&handles_lock);
  if (lt_btree_find(tree, (uintptr_t)handle).key) lt_btree_remove(tree, (uintptr_t)handle);
  lt_write_unlock(&handles_lock);
}

// These three are under the device's lock.

static void forget_pointers(lt_tracked_device *device, lt_range range) {
  for (lt_btree_pair next; (next = lt_btree_above(&device->pointers, range.address - 1)).key &&
                           next.key - range.address < range.size;) {
    lt_btree_remove(&device->pointers, next.key);
    free(next.value);
  }
}

static void add_pointer(lt_tracked_device *device, uintptr_t slot, lt_tracked_pointer pointer) {
  lt_tracked_pointer *added = malloc(sizeof *added);
  forget_pointers(device, (lt_range){slot, 1});
  if (added && lt_btree_put(&device->pointers, slot, added)) {
    *added = pointer;
    return;
  }
  free(added);
  device->is_incomplete = true;
}

static void remove_region(lt_tracked_device *device, lt_tracked_region *region) {
  forget_pointers(device, region->range);
  lt_btree_remove(&device->regions, region->range.address + region->range.size);
  free(region);
}

// A hard pause frees blocks unannounced, so this takes the place of what it overlaps.
static void add_region(lt_tracked_device *device, lt_tracked_region model, const char *name) {
  size_t size = name ? strlen(name) + 1 : 1;
  uintptr_t end = model.range.address + model.range.size;
  if (is_forked || !model.range.size) return;
  lt_tracked_region *region = malloc(sizeof *region + size), *old;
  lt_mutex_lock(&device->lock);
  while ((old = lt_btree_above(&device->regions, model.range.address).value) &&
         old->range.address < end)
    remove_region(device, old);
  if (region && lt_btree_put(&device->regions, end, region)) {
    *region = model;
    region->serial = ++device->serials;
    region->name = memcpy(region + 1, name ? name : "", size);
  } else {
    free(region);
    device->is_incomplete = true;
  }
  lt_mutex_unlock(&device->lock);
}

// A snapshot holds the lock while it reads, and looks for each region again after its kernel.
static void forget_block(lt_tracked_device *device, uintptr_t block) {
  lt_mutex_lock(&device->lock);
  lt_tracked_region *region = lt_btree_above(&device->regions, block).value;
  if (region && region->block == block) remove_region(device, region);
  lt_mutex_unlock(&device->lock);
}

// With null, those of device memory.
static void remove_regions_of(lt_tracked_device *device, const lt_tracked_image *image) {
  lt_mutex_lock(&device->lock);
  for (lt_btree_pair next = {0}; (next = lt_btree_above(&device->regions, next.key)).key;) {
    lt_tracked_region *region = next.value;
    if (image ? region->image == image : region->kind == LT_REGION_DEVICE)
      remove_region(device, region);
  }
  lt_mutex_unlock(&device->lock);
}

// Pinned and managed memory is common to all devices of a kind. This is taken before their locks.
static lt_mutex common_lock;
static lt_tracked_device *latest_device;

static void join_devices(lt_tracked_device *device) {
  lt_mutex_lock(&common_lock);
  lt_tracked_device *sibling = device->earlier = latest_device;
  latest_device = device;
  while (sibling && sibling->inner != device->inner) sibling = sibling->earlier;
  if (sibling) {
    lt_mutex_lock(&sibling->lock);
    for (lt_btree_pair next = {0}; (next = lt_btree_above(&sibling->regions, next.key)).key;) {
      const lt_tracked_region *region = next.value;
      if (region->kind == LT_REGION_PINNED_HOST || region->kind == LT_REGION_MANAGED)
        add_region(device,
                   (lt_tracked_region){
                       .range = region->range, .kind = region->kind, .block = region->block},
                   NULL);
    }
    lt_mutex_unlock(&sibling->lock);
  }
  lt_mutex_unlock(&common_lock);
}

// `wrap` comes just before each `open`, under the same hold of the registry's lock.
static const lt_backend *opening;

static lt_status open_device(int index, lt_device_place place, lt_backend_device **opened) {
  lt_tracked_device *device = malloc(sizeof *device);
  if (!device) return lt_out_of_memory();
  *device = (lt_tracked_device){.inner = opening, .index = index, .place = place};
  lt_turn_init(&device->turn);
  lt_status status = opening->open(index, place, &device->handle);
  if (!status && !enlist(&devices, device->handle, device)) status = lt_out_of_memory();
  if (status) free(device);
  else *opened = device->handle;
  if (!status && !is_forked) join_devices(device);
  return status;
}

static void free_image(lt_tracked_image *image) {
  LT_FOR_EACH(lt_tracked_kernel *, kernel, image->kernels) {
    strike_off(&kernels, (*kernel)->handle);
    free(*kernel);
  }
  LT_FOR_EACH(const lt_tracked_library, library, image->libraries) free(library->path);
  LT_VECTOR_FREE(image->kernels);
  LT_VECTOR_FREE(image->libraries);
  free(image);
}

static lt_status load_image(lt_backend_device *handle, const lt_image *copy, const void *facts,
                            lt_backend_image **loaded) {
  lt_tracked_device *device = look_up(&devices, handle);
  lt_backend_image *inner = NULL;
  bool is_cpus = lt_machine_is_cpu(copy->target.machine);
  lt_tracked_image *image = malloc(sizeof *image + copy->bytes.size);
  if (!image) return lt_out_of_memory();
  *image = (lt_tracked_image){.device = device};
  image->file = lt_image_moved(*copy, memcpy(image->bytes, copy->bytes.at, copy->bytes.size));
  lt_status status = device->inner->load_image(handle, copy, facts, &inner);
  if (!status && is_cpus) status = lt_code_find_libraries(image);
  if (!status && !enlist(&images, inner, image)) status = lt_out_of_memory();
  if (status) {
    if (inner) device->inner->unload_image(inner);
    free_image(image);
    return status;
  }
  if (is_cpus) {
    image->bias = device->inner->image_bias(inner);
    lt_range span = lt_recording_span(&image->file.elf, image->bias);
    add_region(device,
               (lt_tracked_region){.range = span, .kind = LT_REGION_SEGMENT, .image = image}, NULL);
  }
  *loaded = inner;
  return LT_OK;
}

static lt_status find_global(lt_backend_image *loaded, const char *name, size_t size,
                             uintptr_t *address) {
  lt_tracked_image *image = look_up(&images, loaded);
  uintptr_t found = 0;
  LT_TRY(image->device->inner->find_global(loaded, name, size, &found));
  if (!found) return LT_OK;
  *address = found;
  if (!lt_machine_is_gpu(image->file.target.machine)) return LT_OK;
  lt_tracked_region variable = {
      .range = {found, size}, .kind = LT_REGION_VARIABLE, .image = image, .is_cell = true};
  add_region(image->device, variable, name);
  return LT_OK;
}

static lt_launch_count *count_for(const char *name) {
  uintptr_t key = lt_hash(name, strlen(name));
  lt_write_lock(&handles_lock);
  lt_launch_count *count = lt_btree_find(&counts, key).value;
  if (!count && (count = calloc(1, sizeof *count)) && !lt_btree_put(&counts, key, count)) {
    free(count);
    count = NULL;
  }
  lt_write_unlock(&handles_lock);
  return count;
}

static lt_status find_kernel(lt_backend_image *loaded, const char *name, void **handle) {
  lt_tracked_image *image = look_up(&images, loaded);
  void *found = NULL;
  LT_TRY(image->device->inner->find_kernel(loaded, name, &found));
  if (!found) return LT_OK;
  size_t size = strlen(name) + 1;
  lt_launch_count *count = count_for(name);
  lt_tracked_kernel *kernel =
      count && LT_VECTOR_RESERVE(image->kernels, 1) ? malloc(sizeof *kernel + size) : NULL;
  if (!kernel) return lt_out_of_memory();
  *kernel = (lt_tracked_kernel){found, image, count};
  memcpy(kernel->name, name, size);
  LT_VECTOR_NEXT(image->kernels) = kernel;
  if (!enlist(&kernels, found, kernel)) return lt_out_of_memory();
  *handle = found;
  return LT_OK;
}

// The driver and the constructors may have put addresses in a GPU's variable, and will put others
// there in a replay. A number that is taken for one is the same then too.
static lt_status note_first_values(lt_tracked_device *device, const lt_tracked_region *variable,
                                   unsigned char *bytes) {
  LT_FOR_EACH_PIECE(piece, variable->range.address, variable->range.size) {
    lt_op copy = {LT_OP_COPY_OUT, 0, (uintptr_t)bytes, piece.address, piece.size};
    uintptr_t word;
    LT_TRY(lt_backend_run(device->inner, device->handle, &(lt_batch){.ops = {&copy, 1, 1}}));
    for (size_t at = -piece.address % sizeof word; at + sizeof word <= piece.size;
         at += sizeof word) {
      memcpy(&word, bytes + at, sizeof word);
      if (lt_recording_may_be_address(word) && word > UINT32_MAX)
        add_pointer(device, piece.address + at, (lt_tracked_pointer){word, 0});
    }
  }
  return LT_OK;
}

static lt_status note_variables(lt_tracked_device *device, const lt_tracked_image *image) {
  unsigned char *bytes = malloc(LT_PIECE);
  lt_status status = bytes ? LT_OK : lt_out_of_memory();
  for (lt_btree_pair next = {0};
       !status && (next = lt_btree_above(&device->regions, next.key)).key;) {
    const lt_tracked_region *region = next.value;
    if (region->image == image && !region->is_cell)
      status = note_first_values(device, region, bytes);
  }
  free(bytes);
  return status;
}

static lt_status start_image(lt_backend_image *loaded, const lt_image_extras *extras) {
  lt_tracked_image *image = look_up(&images, loaded);
  lt_tracked_device *device = image->device;
  LT_TRY(device->inner->start_image(loaded, extras));
  if (is_forked) return LT_OK;
  lt_mutex_lock(&device->lock);
  image->extras = extras;
  lt_status status =
      lt_machine_is_gpu(image->file.target.machine) ? note_variables(device, image) : LT_OK;
  device->is_incomplete |= status != LT_OK;
  lt_mutex_unlock(&device->lock);
  lt_status_free(status);
  return LT_OK;
}

static void unload_image(lt_backend_image *loaded) {
  lt_tracked_image *image = look_up(&images, loaded);
  const lt_backend *inner = image->device->inner;
  if (!is_forked) {
    remove_regions_of(image->device, image);
    strike_off(&images, loaded);
    free_image(image);
  }
  inner->unload_image(loaded);
}

// A replay maps the pages of what was saved. They must hold nothing of the host's, so that a kernel
// which uses the host's memory faults there, and does not read zeros.
static lt_memory on_own_pages(const lt_backend *inner, lt_memory memory) {
  if (!inner->has_host_memory) return memory;
  memory.alignment = LT_MAX(memory.alignment, lt_page_size());
  memory.size = LT_MAX(memory.size, lt_round_up(memory.size, lt_page_size()));
  return memory;
}

// Watchers hear of device memory block by block, but of no other kind. Another rank's addresses may
// be the same as this one's.
static bool is_common(const lt_tracked_device *device, lt_memory memory) {
  return memory.kind != LT_MEMORY_DEVICE && strcmp(device->inner->kind, "cluster") != 0 &&
         !is_forked;
}

static bool allocate(lt_backend_device *handle, lt_memory *memory) {
  lt_tracked_device *device = look_up(&devices, handle);
  lt_memory pages = on_own_pages(device->inner, *memory);
  if (!device->inner->allocate(handle, &pages)) return false;
  memory->address = pages.address;
  if (!is_common(device, *memory)) return true;
  lt_tracked_region block = {.range = {memory->address, memory->size},
                             .kind = (lt_region_kind)memory->kind,
                             .block = memory->address};
  lt_mutex_lock(&common_lock);
  for (lt_tracked_device *user = latest_device; user; user = user->earlier)
    if (user->inner == device->inner) add_region(user, block, NULL);
  lt_mutex_unlock(&common_lock);
  return true;
}

static void release(lt_backend_device *handle, lt_memory memory) {
  lt_tracked_device *device = look_up(&devices, handle);
  if (is_common(device, memory)) {
    lt_mutex_lock(&common_lock);
    for (lt_tracked_device *user = latest_device; user; user = user->earlier)
      if (user->inner == device->inner) forget_block(user, memory.address);
    lt_mutex_unlock(&common_lock);
  }
  device->inner->release(handle, on_own_pages(device->inner, memory));
}

// One for each process, so nothing is ever replaced.
static lt_status make_folder(const char *named) {
  char rank[32] = "", parent[PATH_MAX];
  if (lt_rank_of_program() >= 0)
    snprintf(rank, sizeof rank, LT_FOLDER_RANK "%d-", lt_rank_of_program());
  if (named) mkdir(named, 0777);
  if (realpath(named ? named : ".", parent)) {
    LT_TRY(lt_folder_path(folder, parent, "lighter-recording-%sXXXXXX", rank));
    if (mkdtemp(folder)) return LT_OK;
  }
  return lt_fail("cannot make a folder in '%s': %s", named ? named : ".", strerror(errno));
}

// For `lighter record` to tell what there was, if nothing matched.
static void list_kernel(const char *symbol, const char *position) {
  char path[PATH_MAX], line[2048];
  lt_status too_long = lt_folder_path(path, folder, LT_FOLDER_KERNELS);
  int descriptor = too_long ? -1 : open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
  lt_status_free(too_long);
  if (descriptor < 0) return;
  int length = snprintf(line, sizeof line, "%.1600s\t%.400s\n", symbol, position);
  LT_UNUSED ssize_t written = write(descriptor, line, (size_t)length);
  close(descriptor);
}

static lt_label position_of(const lt_activity *activity, const char *symbol) {
  lt_label label = {""};
  lt_position at =
      lt_source_locate_kernel(activity->plan->site, lt_activity_first_name(activity), symbol);
  if (at.file_length && at.line)
    snprintf(label.text, sizeof label.text, "%.*s:%u", LT_MIN(at.file_length, 300),
             at.file + LT_MAX(at.file_length - 300, 0), at.line);
  return label;
}

static LT_NOINLINE bool is_chosen(const lt_tracked_kernel *kernel, const lt_activity *activity) {
  if (request.device >= 0 && request.device != activity->device->number) return false;
  uint64_t ordinal = ++kernel->count->launches;
  if (ordinal != 1 && ordinal != request.launch) return false;
  lt_label position = position_of(activity, kernel->name);
  if (ordinal == 1 && request.folder) list_kernel(kernel->name, position.text);
  return ordinal == request.launch &&
         lt_folder_is_match(request.pattern, kernel->name, position.text);
}

static lt_status run_part(const lt_tracked_device *device, const lt_batch *batch,
                          const lt_op *first, const lt_op *end) {
  lt_batch part = *batch;
  part.ops = (__typeof__(part.ops)){(lt_op *)first, (size_t)(end - first), (size_t)(end - first)};
  part.fresh.count = 0;
  return first == end ? LT_OK : lt_backend_run(device->inner, device->handle, &part);
}

static lt_status record_launch(const lt_tracked_kernel *kernel, const lt_activity *activity,
                               const lt_launch *launch) {
  char path[PATH_MAX];
  lt_label position = position_of(activity, kernel->name);
  lt_snapshot_subject subject = {&request, folder, position.text, kernel, activity, launch};
  lt_status outcome = LT_OK, status = lt_snapshot_run(&subject, &outcome, path);
  if (outcome)
    lt_log_warning(activity->plan->site, kernel->count,
                   lt_status_wrap(outcome, "the kernel %s is not recorded", kernel->name));
  else if (!request.folder) lt_log_report("recorded %s in %s", kernel->name, path);
  return status;
}

static LT_NOINLINE lt_status run_recorded(lt_tracked_device *device, const lt_batch *batch,
                                          const lt_op *launch, const lt_tracked_kernel *kernel,
                                          const lt_activity *activity) {
  // The profile wants the hashes of the construct's own copies alone.
  lt_copy_hashes *hashes = lt_copy_watcher;
  lt_turn_take(&device->turn);
  lt_status status = run_part(device, batch, batch->ops.at, launch);
  lt_copy_watcher = NULL;
  if (!status) status = record_launch(kernel, activity, batch->launch);
  lt_copy_watcher = hashes;
  if (!status) status = run_part(device, batch, launch + 1, batch->ops.at + batch->ops.count);
  lt_turn_give_back(&device->turn);
  return status;
}

// Every batch is complete on return, so none is in flight when a launch has its turn.
static lt_status submit(lt_backend_device *handle, const lt_batch *batch,
                        LT_UNUSED lt_backend_queue **queue) {
  lt_tracked_device *device = look_up(&devices, handle);
  if (is_forked) return lt_backend_run(device->inner, handle, batch);
  LT_FOR_EACH(const lt_op, op, batch->ops) {
    if (op->kind != LT_OP_LAUNCH || !launching) continue;
    const lt_activity *activity = launching;
    const lt_tracked_kernel *kernel = look_up(&kernels, batch->launch->kernel);
    launching = NULL;
    if (kernel && is_chosen(kernel, activity))
      return run_recorded(device, batch, op, kernel, activity);
  }
  lt_turn_enter(&device->turn);
  lt_status status = lt_backend_run(device->inner, handle, batch);
  lt_turn_leave(&device->turn);
  return status;
}

static const lt_backend *wrap(const lt_backend *inner) {
  static struct {
    const lt_backend *inner;
    lt_backend outer;
  } wrappers[LT_MOST_BACKENDS];
  size_t at = 0;
  while (wrappers[at].inner && wrappers[at].inner != inner) at++;
  lt_backend *outer = &wrappers[at].outer;
  opening = inner;
  if (wrappers[at].inner) return outer;
  wrappers[at].inner = inner;
  *outer = *inner;
  outer->open = open_device;
  outer->load_image = load_image;
  outer->find_global = find_global;
  outer->find_kernel = find_kernel;
  outer->start_image = start_image;
  outer->unload_image = unload_image;
  outer->allocate = allocate;
  outer->release = release;
  outer->submit = submit;
  outer->submit_after = NULL;
  outer->test = NULL;
  return outer;
}

// Under the device's lock: it is the program's data after all.
static void note_variable(const lt_tracked_device *device, uintptr_t address) {
  lt_tracked_region *region = lt_tracked_region_at(device, address);
  if (region) region->is_cell = false;
}

static void add_global(lt_watched_device *watched, LT_UNUSED const char *name,
                       LT_UNUSED uintptr_t host, lt_range copy) {
  lt_tracked_device *device = look_up(&devices, watched->handle);
  if (is_forked) return;
  lt_mutex_lock(&device->lock);
  note_variable(device, copy.address);
  lt_mutex_unlock(&device->lock);
}

static void note_attachment(lt_tracked_device *device, const lt_plan *plan,
                            const lt_operation *store) {
  const lt_item *item = store->item;
  const lt_entry *target = item && (item->flags & LT_ITEM_ATTACH) && lt_plan_is_entry(plan) &&
                                   item->target_touch != LT_NO_TOUCH
                               ? plan->touches.at[item->target_touch].entry
                               : NULL;
  uintptr_t value = *(const uintptr_t *)store->host;
  lt_mutex_lock(&device->lock);
  note_variable(device, store->device);
  if (value)
    add_pointer(device, store->device,
                (lt_tracked_pointer){value, target ? target->begin + target->offset : value});
  lt_mutex_unlock(&device->lock);
}

static void begin_operation(lt_activity *activity, lt_operation *operation) {
  if (is_forked) return;
  if (operation->kind == LT_OPERATION_LAUNCH && activity->plan) launching = activity;
  else if (operation->kind == LT_OPERATION_FREE)
    forget_block(look_up(&devices, activity->device->handle), operation->block);
  else if (operation->kind == LT_OPERATION_ATTACH && activity->plan)
    note_attachment(look_up(&devices, activity->device->handle), activity->plan, operation);
}

static void end_operation(lt_activity *activity, lt_operation *operation) {
  if (operation->kind == LT_OPERATION_LAUNCH) launching = NULL;
  if (operation->kind != LT_OPERATION_ALLOCATE || operation->has_failed) return;
  lt_tracked_region block = {.range = {operation->device, operation->size},
                             .kind = LT_REGION_DEVICE,
                             .block = operation->block,
                             .is_private = operation->is_private};
  add_region(look_up(&devices, activity->device->handle), block, operation->name);
}

static void empty_device(lt_watched_device *watched) {
  if (!is_forked) remove_regions_of(look_up(&devices, watched->handle), NULL);
}

static void after_fork(void) {
  is_forked = true;
  handles_lock = (lt_rwlock){0};
}

static void start(const lt_record_request *asked) {
  static const lt_watcher recorder = {.needs = LT_WATCH_ON_ONE_THREAD,
                                      .wrap = wrap,
                                      .global_added = add_global,
                                      .device_emptied = empty_device,
                                      .begin_operation = begin_operation,
                                      .end_operation = end_operation,
                                      .after_fork = after_fork};
  static char pattern[PATH_MAX];
  request = *asked;
  // The program may change its environment.
  if (asked->pattern) snprintf(pattern, sizeof pattern, "%s", asked->pattern);
  if (asked->pattern) request.pattern = pattern;
  if (asked->folder) snprintf(folder, sizeof folder, "%s", asked->folder);
  lt_status status = asked->folder ? LT_OK : make_folder(asked->parent);
  if (status) lt_log_warning(NULL, folder, lt_status_wrap(status, "nothing is recorded"));
  else lt_watch_add(LT_WATCHER_LAUNCHES, &recorder);
}

__attribute__((visibility("default")))
const lt_recorder lighter_recorder = {LIGHTER_VERSION, start};
