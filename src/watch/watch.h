// The one table of events, and the watchers that listen to it: the checker, the recorder of
// launches, an OpenMP tool, LIBOMPTARGET_INFO and the profile.
#ifndef LIGHTER_WATCH_WATCH_H
#define LIGHTER_WATCH_WATCH_H

#include "map/match.h"
#include "watch/event.h"

// They hear of each event in this order.
typedef enum {
  LT_WATCHER_CHECKER,
  LT_WATCHER_LAUNCHES, // for `lighter record`
  LT_WATCHER_BLOCKS,   // keeps the records of device memory that the next three share
  LT_WATCHER_OMPT,
  LT_WATCHER_INFO,
  LT_WATCHER_RECORDER,
  LT_WATCHER_COUNT,
} lt_watcher_slot;

// A watcher that asks for neither changes nothing about how constructs run.
enum {
  LT_WATCH_ON_ONE_THREAD = 1 << LT_WATCHER_COUNT, // no construct gives its thread back
  LT_WATCH_STEPWISE = 2 << LT_WATCHER_COUNT,      // each operation ends before the next one begins
};

// A null entry is not wanted. Each is called on the thread that does the work, which may be the one
// that polls, with none of the runtime's locks held unless it says otherwise. None can fail, and
// none keeps a pointer to its arguments beyond the activity's end, except to a device.
typedef struct {
  unsigned needs; // LT_WATCH_ bits

  // Under the registry's lock, as a device is opened. Returns `inner`, or a back end that passes
  // its calls on to that and lasts as long as the process. Later watchers wrap earlier ones.
  const lt_backend *(*wrap)(const lt_backend *inner);

  void (*image_loaded)(lt_watched_device *device, const lt_watched_image *image);
  void (*image_unloaded)(lt_watched_device *device, uint64_t id);
  // Under the registry's lock: a declare target variable, until its image is unloaded.
  void (*global_added)(lt_watched_device *device, const char *name, uintptr_t host, lt_range copy);
  void (*device_emptied)(lt_watched_device *device); // by a hard pause

  void (*begin)(lt_activity *activity);   // it may cut items short
  void (*matched)(lt_activity *activity); // the items have their entries, and those their memory
  void (*leaving)(lt_activity *activity); // the counts are about to fall
  void (*end)(lt_activity *activity, bool has_failed);

  // Unless it is stepwise, all of a batch's operations begin, and then all end in the same order.
  // What a watcher writes in one of those does not last until its end.
  void (*begin_operation)(lt_activity *activity, lt_operation *operation);
  void (*end_operation)(lt_activity *activity, lt_operation *operation);

  // These take the place of the runtime's warnings. The first comes under the table's lock, and
  // only one watcher may have it.
  lt_misuse_watcher *misused;
  void (*misfreed)(const char *routine, uintptr_t address, int number);

  void (*finish)(bool is_idle); // at the end of the process, before the host runtime's
  void (*after_fork)(void);     // in the child, where other threads' locks are still held
} lt_watcher;

// A bit for each slot in use, and their needs. It is the one test that an unwatched construct
// makes.
extern atomic_uint lt_watchers;
extern const lt_watcher *_Atomic lt_watcher_slots[LT_WATCHER_COUNT];

// For good. Activities that have begun go on without it.
void lt_watch_add(lt_watcher_slot slot, const lt_watcher *watcher);

#define LT_FOR_EACH_WATCHER(watcher, among)                                                        \
  for (unsigned left = (among) & (LT_WATCH_ON_ONE_THREAD - 1); left; left &= left - 1)             \
    for (const lt_watcher *watcher = lt_watcher_slots[__builtin_ctz(left)]; watcher;               \
         (watcher) = NULL)

#define LT_TELL(among, event, ...)                                                                 \
  do {                                                                                             \
    LT_FOR_EACH_WATCHER(watcher, among)                                                            \
      if (watcher->event) watcher->event(__VA_ARGS__);                                             \
  } while (0)

// These take the times too.
void lt_watch_begin(lt_activity *activity);
void lt_watch_end(lt_activity *activity, bool has_failed);
void lt_watch_begin_operation(lt_activity *activity, lt_operation *operation);
void lt_watch_end_operation(lt_activity *activity, lt_operation *operation);

// In place of the back end's `submit` and of lt_backend_wait, which follows if `*queue` is set.
LT_MUST_USE lt_status lt_watch_submit(lt_activity *activity, const lt_batch *batch,
                                      lt_backend_queue **queue);
LT_MUST_USE lt_status lt_watch_wait(lt_activity *activity, const lt_batch *batch,
                                    lt_backend_queue *queue, lt_status submitted);

// For a caller that submits by itself, and so not stepwise. lt_watch_wait follows in any case.
void lt_watch_before_submit(lt_activity *activity, const lt_batch *batch);

// Where the program called the runtime from. Each entry point that watchers hear of sets it.
extern LT_THREAD_LOCAL const void *lt_caller;
#define LT_NOTE_CALLER() (lt_caller = __builtin_return_address(0))

// One operation that a routine does, as an activity of its own.
typedef struct {
  lt_activity activity;
  lt_operation operation;
} lt_routine_event;

// Both do nothing unless something watches. The caller may add to the operation between them.
void lt_routine_event_begin(lt_routine_event *event, lt_watched_device *device,
                            lt_operation operation);
void lt_routine_event_end(lt_routine_event *event, bool has_failed);

#endif
