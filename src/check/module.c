// The checked back end, which wraps that of isolated devices, and the checker's watcher.
#include "backend/remote/local_link.h"
#include "backend/remote/remote.h"
#include "check/bounds.h"
#include "check/canaries.h"
#include "check/checker.h"
#include "check/clauses.h"
#include "check/copies.h"
#include "check/crash.h"
#include "check/forked.h"
#include "check/globals.h"
#include "check/host/copies.h"
#include "check/host/faults.h"
#include "check/host/marks.h"
#include "check/host/watchpoints.h"
#include "check/host_memory.h"
#include "check/host_use.h"
#include "check/judge.h"
#include "check/launch.h"
#include "check/overruns.h"
#include "check/placement.h"
#include "check/results.h"
#include "check/shadow.h"
#include "check/unordered.h"
#include "host/host.h"
#include "watch/watch.h"

#include <unistd.h>

lt_mutex lt_check_mutex;
LT_THREAD_LOCAL bool lt_check_is_locked;
lt_checked_device *_Atomic lt_checked_devices;
LT_THREAD_LOCAL const lt_plan *lt_check_plan;
LT_THREAD_LOCAL lt_origin lt_check_construct;
LT_THREAD_LOCAL const void *lt_check_caller;
LT_THREAD_LOCAL lt_check_launch *lt_check_launching;

// Links are reached through these alone, since their code has state that must be the runtime's.
static const lt_backend *inner;

static lt_backend_device *inner_of(const lt_checked_device *device) {
  return (lt_backend_device *)device->remote;
}

static lt_status open_device(int index, lt_device_place place, lt_backend_device **opened) {
  lt_backend_device *remote;
  lt_checked_device *device = calloc(1, sizeof *device);
  lt_status status = device ? inner->open(index, place, &remote) : lt_out_of_memory();
  if (status) {
    free(device);
    return status;
  }
  device->inner = inner;
  device->remote = (lt_remote_device *)remote;
  device->memory = lt_local_link_memory(device->remote->link);
  device->credit = LT_FULL_CREDIT;
  device->opener = getpid();
  if (!lt_placement_start(device)) {
    lt_local_link_close(device->remote->link);
    free(remote);
    free(device->placement);
    free(device);
    return lt_out_of_memory();
  }
  device->remote->judge = lt_check_judge;
  device->remote->judge_argument = device;
  device->next = lt_checked_devices; // the registry's lock keeps other opens out
  lt_checked_devices = device;
  lt_findings_note_life(LT_RECORD_STARTED);
  *opened = (lt_backend_device *)device;
  return LT_OK;
}

// Its file is kept for the command, which reads source lines from it.
static lt_status load_image(lt_backend_device *handle, const lt_image *copy, const void *facts,
                            lt_backend_image **loaded) {
  static uint64_t loads;
  lt_checked_device *device = (lt_checked_device *)handle;
  if (device->is_inherited) return lt_forked_refuse(device, NULL);
  lt_check_image *image = malloc(sizeof *image + copy->bytes.size);
  lt_status status =
      image ? inner->load_image(inner_of(device), copy, facts, loaded) : lt_out_of_memory();
  if (status) {
    free(image);
    return status;
  }
  const lt_remote_image *remote = (lt_remote_image *)*loaded;
  *image = (lt_check_image){.remote = remote, .place = remote->loaded, .size = copy->bytes.size};
  memcpy(image->bytes, copy->bytes.at, image->size);
  lt_overruns_add_image(device, image);
  lt_check_lock();
  image->id = ++loads;
  image->next = device->images;
  device->images = image;
  lt_check_unlock();
  return LT_OK;
}

static lt_checked_device *device_of(const lt_backend_image *loaded) {
  return ((const lt_remote_image *)loaded)->device->judge_argument;
}

static lt_check_image **link_to(const lt_backend_image *loaded) {
  lt_check_image **link = &device_of(loaded)->images;
  while ((*link)->remote != (const lt_remote_image *)loaded) link = &(*link)->next;
  return link;
}

static lt_status start_image(lt_backend_image *loaded, const lt_image_extras *extras) {
  LT_TRY(inner->start_image(loaded, extras));
  lt_check_lock();
  lt_globals_take_first_values(device_of(loaded), *link_to(loaded));
  lt_check_unlock();
  return LT_OK;
}

static void forget_image(lt_checked_device *device, lt_check_image **link) {
  lt_check_image *image = *link;
  for (const lt_remote_kernel *kernel = image->remote->kernels; kernel; kernel = kernel->next) {
    lt_btree_pair known = lt_btree_find(&device->kernels, (uintptr_t)kernel);
    if (known.key) lt_btree_remove(&device->kernels, known.key);
    free(known.value);
  }
  lt_globals_remove(device, image);
  lt_overruns_remove_image(image);
  *link = image->next;
  free(image);
}

static void unload_image(lt_backend_image *loaded) {
  lt_check_lock();
  if (!device_of(loaded)->is_inherited) forget_image(device_of(loaded), link_to(loaded));
  lt_check_unlock();
  inner->unload_image(loaded);
}

static bool is_unchecked(const lt_checked_device *device, lt_memory_kind kind) {
  return device->is_inherited || kind != LT_MEMORY_DEVICE;
}

static bool allocate(lt_backend_device *handle, lt_memory *memory) {
  lt_checked_device *device = (lt_checked_device *)handle;
  if (is_unchecked(device, memory->kind)) return inner->allocate(inner_of(device), memory);
  lt_check_lock();
  lt_check_block *block = lt_placement_take(device, memory->size, memory->alignment);
  if (block) {
    memory->address = block->begin;
    block->origin = lt_origin_here();
    block->mapper =
        lt_host.current_trace() ? lt_host.creator_of(lt_host.current_trace()) : gettid();
    block->kind = lt_check_plan ? LT_BLOCK_MAPPED : LT_BLOCK_ALLOCATED;
    if (!lt_check_plan) lt_shadow_begin(device, block, false);
    lt_canaries_set(device, block);
  }
  lt_check_unlock();
  return block != NULL;
}

static void release(lt_backend_device *handle, lt_memory memory) {
  lt_checked_device *device = (lt_checked_device *)handle;
  if (is_unchecked(device, memory.kind)) {
    inner->release(inner_of(device), memory);
    return;
  }
  lt_check_lock();
  lt_check_block *block = lt_check_block_at(device, memory.address);
  block->ending = lt_origin_here();
  lt_bounds_check_canaries(device, NULL, block);
  if (!device->is_lost && !block->is_explained) lt_results_check_dropped(device, block);
  if (block->mark) lt_marks_remove(block->mark);
  lt_unordered_drop_block(block);
  lt_host_use_take_back(device, block);
  lt_placement_give(device, block);
  lt_check_unlock();
}

static lt_status check_batch(lt_checked_device *device, const lt_batch *batch) {
  lt_check_lock();
  lt_host_use_close(device);
  lt_unordered_drop_awaited();
  lt_marks_begin_copies(device, batch);
  lt_status status = lt_copies_check(device, batch);
  lt_check_unlock();
  return status;
}

static lt_status submit(lt_backend_device *handle, const lt_batch *batch,
                        lt_backend_queue **queue) {
  lt_checked_device *device = (lt_checked_device *)handle;
  const lt_checked_device *source = batch->ops.at->kind == LT_OP_COPY_ACROSS ? batch->source : NULL;
  lt_batch passed_on = *batch;
  passed_on.source = source ? source->remote : NULL;
  if (device->is_inherited) return lt_forked_refuse(device, batch);
  if (source && source->is_inherited) return lt_forked_refuse(source, batch);
  LT_TRY(check_batch(device, batch));
  lt_check_launch launch = {0};
  bool launches = batch->ops.at[batch->ops.count - 1].kind == LT_OP_LAUNCH;
  lt_status status = launches ? lt_launch_begin(device, batch->launch->kernel, &launch) : LT_OK;
  if (!status) status = inner->submit(inner_of(device), &passed_on, queue);
  if (launches) lt_launch_end(&launch);
  if (launches && !status && batch->ops.count == 1) return LT_OK;
  lt_check_lock();
  if (status) lt_crash_check_worker(device, launches ? &launch : NULL);
  if (status) device->is_lost = true;
  if (!status) lt_copies_note_fetches(device, batch);
  if (!status) lt_marks_end_copies(device, batch);
  lt_check_unlock();
  return status;
}

// Another thread may have been changing any of it, and the parent reports what it has found.
static void forget_parent(void) {
  for (lt_checked_device *device = lt_checked_devices; device; device = device->next)
    device->is_inherited = true;
  lt_checked_devices = NULL;
  lt_check_mutex = (lt_mutex){0};
  lt_host_pages_forget();
  lt_watchpoints_forget();
  lt_unordered_forget();
  lt_intern_forget();
  lt_host_memory_forget();
  lt_findings_start();
}

static const lt_backend *wrap(const lt_backend *backend) {
  static lt_backend checked;
  if (backend != &lt_isolated_backend) return backend;
  if (inner) return &checked;
  inner = backend;
  checked = *inner;
  checked.wants_exact_blocks = true;
  checked.open = open_device;
  checked.load_image = load_image;
  checked.start_image = start_image;
  checked.unload_image = unload_image;
  checked.allocate = allocate;
  checked.release = release;
  checked.submit = submit;
  return &checked;
}

// Null for a device of another kind. By number, since a later wrapper may have handles of its own.
static lt_checked_device *find_device(const lt_watched_device *watched) {
  lt_checked_device *device = lt_checked_devices;
  while (device && device->remote->place.number != watched->number) device = device->next;
  return device;
}

// Cuts short the items that reach outside the host's memory, so that the program can go on.
static void begin(lt_activity *activity) {
  lt_check_caller = activity->caller;
  const lt_checked_device *device = activity->plan ? find_device(activity->device) : NULL;
  if (!device) return;
  lt_check_lock();
  lt_check_construct =
      lt_origin_of(device, activity->plan, activity->launch ? activity->launch->kernel : NULL);
  lt_check_plan = activity->plan;
  lt_clauses_check_host_memory(activity->plan);
  lt_check_unlock();
}

static void begin_operation(lt_activity *activity, lt_operation *operation) {
  if (operation->kind != LT_OPERATION_ALLOCATE || operation->is_private || !lt_check_plan ||
      !activity->plan)
    return;
  lt_check_lock();
  operation->alignment = lt_clauses_least_alignment(operation);
  lt_check_unlock();
}

static void matched(lt_activity *activity) {
  if (!lt_check_plan) return;
  lt_check_lock();
  if (activity->plan->has_created || activity->plan->privates.count)
    lt_clauses_describe_blocks(find_device(activity->device), activity->plan);
  lt_clauses_note_present(find_device(activity->device), activity->plan);
  lt_check_unlock();
}

static void end(lt_activity *activity, LT_UNUSED bool has_failed) {
  if (activity->plan) lt_check_plan = NULL;
}

static void add_global(lt_watched_device *watched, const char *name, uintptr_t host,
                       lt_range copy) {
  lt_checked_device *device = find_device(watched);
  lt_check_lock();
  if (device) lt_globals_add(device, name, host, copy);
  lt_check_unlock();
}

static void finish(bool is_orderly) {
  lt_check_lock();
  for (lt_checked_device *device = lt_checked_devices; is_orderly && device; device = device->next)
    lt_results_report_leaks(device);
  bool is_whole = true;
  for (lt_checked_device *device = lt_checked_devices; device; device = device->next)
    is_whole &= lt_crash_check_worker(device, NULL);
  lt_findings_flush();
  if (is_whole) lt_findings_note_life(LT_RECORD_FINISHED);
  lt_check_unlock();
}

static void start(void) {
  static const lt_watcher checker = {.needs = LT_WATCH_ON_ONE_THREAD,
                                     .wrap = wrap,
                                     .global_added = add_global,
                                     .begin = begin,
                                     .matched = matched,
                                     .end = end,
                                     .begin_operation = begin_operation,
                                     .misused = lt_clauses_report_misuse,
                                     .misfreed = lt_host_use_refuse_free,
                                     .finish = finish,
                                     .after_fork = forget_parent};
  lt_findings_start();
  lt_host_faults_catch();
  lt_watch_add(LT_WATCHER_CHECKER, &checker);
}

__attribute__((visibility("default"))) const lt_checker lighter_checker = {LIGHTER_VERSION, start};
