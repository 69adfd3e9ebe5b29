// One of the observers within the module. A null entry is not wanted. Each is called on the thread
// that does the work, with no lock held.
#ifndef LIGHTER_OBSERVE_OBSERVER_H
#define LIGHTER_OBSERVE_OBSERVER_H

#include "base/clock.h"
#include "observe/module.h"

typedef struct {
  // It wants each copy to go to the device alone, between its own beginning and end. Otherwise a
  // run of copies begins together and ends together.
  bool wants_single_operations;

  void (*device_opened)(const lt_observed_device *device); // before all else about the device
  void (*image_loaded)(const lt_observed_device *device, const lt_observed_image *image);
  void (*image_unloaded)(const lt_observed_device *device, uint64_t id);

  void (*begin)(lt_activity *activity);
  void (*matched)(lt_activity *activity);
  void (*leaving)(lt_activity *activity);
  void (*end)(lt_activity *activity, bool has_failed);
  void (*begin_operation)(lt_activity *activity, lt_operation *operation);
  void (*end_operation)(lt_activity *activity, lt_operation *operation);

  void (*finish)(void);
  void (*after_fork)(void); // in the child, where other threads' locks are still held
} lt_observer;

// Each returns null if it is not wanted.
const lt_observer *lt_ompt_start(lt_ompt_lookup *lookup, int initial_device);
const lt_observer *lt_info_start(void);
const lt_observer *lt_recorder_start(void);

// This one is wanted from now on.
const lt_observer *lt_info_set(uint32_t flags);

void lt_info_dump_on_request(int number, const lt_observed_device *device);

void lt_ompt_tool_ended(void);

#endif
