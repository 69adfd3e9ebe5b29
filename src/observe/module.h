// The observers' module, as the runtime sees it. It is loaded on first need. None of this is called
// with a lock of the runtime held.
#ifndef LIGHTER_OBSERVE_MODULE_H
#define LIGHTER_OBSERVE_MODULE_H

#include "watch/watch.h"

#define LT_OBSERVERS_SYMBOL "lighter_observers"

// Holds the path of the file that `lighter profile` reads.
#define LT_PROFILE_VARIABLE "_LIGHTER_PROFILE"

// libomp's way to a tool's callbacks, an ompt_function_lookup_t.
typedef void (*lt_ompt_lookup(const char *name))(void);

typedef struct {
  const char *version;

  // Once, before all else. Adds the watchers that the environment asks for. `ompt` is null unless a
  // tool is active, and `initial_device` is what libomp gave along with it.
  void (*start)(lt_ompt_lookup *ompt, int initial_device);
  void (*set_info)(uint32_t flags);
  void (*dump_table)(int number, lt_watched_device *device); // which is null if it is not open
  void (*tool_ended)(void); // libomp has finalized the tool, perhaps long before that
} lt_observers;

#endif
