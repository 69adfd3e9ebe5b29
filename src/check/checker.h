// The checker behind `lighter check`, as the runtime sees it. It is a module of its own, loaded on
// first need, and wraps the back end of isolated devices.
#ifndef LIGHTER_CHECK_CHECKER_H
#define LIGHTER_CHECK_CHECKER_H

#include "backend/backend.h"
#include "map/match.h"

#define LT_CHECKER_SYMBOL "lighter_checker"

// Devices are those of the back end that `wrap` returns.
typedef struct {
  const char *version;
  const lt_backend *(*wrap)(void); // once, before all else

  // Around each construct, once its items are read. `begin` cuts short those that reach outside the
  // host's memory, so that the program can go on.
  void (*begin)(lt_backend_device *device, lt_plan *plan, const lt_launch *launch); // or null
  void (*end)(void);
  lt_misuse_watcher *misused;

  // A declare target variable, until its image is unloaded.
  void (*add_global)(lt_backend_device *device, const char *name, uintptr_t host, lt_range copy);

  // The routine was given something that is no live allocation of the device with that number.
  void (*refuse_free)(const char *routine, uintptr_t address, int number);

  // At the end of the process. With `is_orderly`, no construct is in progress.
  void (*finish)(bool is_orderly);
} lt_checker;

#endif
