// The observers' module, as the runtime sees it. It is loaded on first need. None of this is called
// with a lock of the runtime held.
#ifndef LIGHTER_OBSERVE_MODULE_H
#define LIGHTER_OBSERVE_MODULE_H

#include "observe/event.h"

#define LT_OBSERVERS_SYMBOL "lighter_observers"

// Holds the path of the file that `lighter profile` reads.
#define LT_PROFILE_VARIABLE "_LIGHTER_PROFILE"

// libomp's way to a tool's callbacks, an ompt_function_lookup_t.
typedef void (*lt_ompt_lookup(const char *name))(void);

typedef struct {
  const char *version;

  // Once, before all else. Reads the environment. `ompt` is null unless a tool is active, and
  // `initial_device` is what libomp gave along with it.
  void (*start)(lt_ompt_lookup *ompt, int initial_device);
  void (*set_info)(uint32_t flags);
  void (*dump_table)(int number, lt_observed_device *device); // which is null if it is not open

  void (*image_loaded)(lt_observed_device *device, const lt_observed_image *image);
  void (*image_unloaded)(lt_observed_device *device, uint64_t id);
  void (*device_emptied)(lt_observed_device *device); // by a hard pause

  void (*begin)(lt_activity *activity);
  void (*matched)(lt_activity *activity); // the items have their entries, and those their memory
  void (*leaving)(lt_activity *activity); // the counts are about to fall
  void (*end)(lt_activity *activity, bool has_failed);

  // For what the runtime does itself.
  void (*begin_operation)(lt_activity *activity, lt_operation *operation);
  void (*end_operation)(lt_activity *activity, lt_operation *operation);
  // In place of lt_device_run. `source` is that of the batch's copies across.
  lt_status (*run)(lt_activity *activity, const lt_batch *batch, const lt_observed_device *source);

  void (*finish)(void);     // at the end of the process, before libomp's and the tool's
  void (*tool_ended)(void); // libomp has finalized the tool, perhaps long before that
} lt_observers;

#endif
