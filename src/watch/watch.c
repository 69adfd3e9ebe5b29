#include "watch/watch.h"

#include "base/clock.h"

atomic_uint lt_watchers;
const lt_watcher *_Atomic lt_watcher_slots[LT_WATCHER_COUNT];
LT_THREAD_LOCAL const void *lt_caller;

void lt_watch_add(lt_watcher_slot slot, const lt_watcher *watcher) {
  if (watcher->misused) lt_misuse_watch(watcher->misused);
  lt_watcher_slots[slot] = watcher;
  lt_watchers |= 1U << slot | watcher->needs;
}

void lt_watch_begin(lt_activity *activity) {
  if (!activity->watchers) activity->watchers = lt_watchers;
  activity->caller = lt_caller;
  activity->start_ns = lt_now_ns();
  LT_TELL(activity->watchers, begin, activity);
}

void lt_watch_end(lt_activity *activity, bool has_failed) {
  activity->end_ns = lt_now_ns();
  LT_TELL(activity->watchers, end, activity, has_failed);
}

void lt_watch_begin_operation(lt_activity *activity, lt_operation *operation) {
  operation->rows.count = 1;
  LT_TELL(activity->watchers, begin_operation, activity, operation);
  operation->start_ns = lt_now_ns();
}

void lt_watch_end_operation(lt_activity *activity, lt_operation *operation) {
  operation->end_ns = lt_now_ns();
  LT_TELL(activity->watchers, end_operation, activity, operation);
}

void lt_routine_event_begin(lt_routine_event *event, lt_watched_device *device,
                            lt_operation operation) {
  event->activity.device = NULL;
  if (!lt_watchers) return;
  *event = (lt_routine_event){{.device = device}, operation};
  lt_watch_begin(&event->activity);
  lt_watch_begin_operation(&event->activity, &event->operation);
}

void lt_routine_event_end(lt_routine_event *event, bool has_failed) {
  if (!event->activity.device) return;
  event->operation.has_failed = has_failed;
  lt_watch_end_operation(&event->activity, &event->operation);
  lt_watch_end(&event->activity, has_failed);
}
