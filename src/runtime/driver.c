#include "runtime/driver.h"

#include "base/module.h"
#include "base/object.h"
#include "base/settings.h"
#include "runtime/exit.h"

#include <dlfcn.h>
#include <errno.h>
#include <strings.h>

typedef struct handler {
  struct handler *older;
  void (*function)(void *);
  void *argument;
} handler;

typedef struct {
  atomic_bool was_tried, is_adopted;
  lt_object object;
  _Atomic(handler *) newest;
} driver;

static driver drivers[LT_MOST_BACKENDS]; // parallel to lt_backends

static driver *driver_of(const void *owner) {
  for (driver *each = drivers; each < drivers + LT_MOST_BACKENDS; each++)
    if (each->is_adopted && lt_object_holds(&each->object, (uintptr_t)owner, 1, 0)) return each;
  return NULL;
}

// In place of a driver's __cxa_atexit.
static int hold_back(void (*function)(void *), void *argument, void *owner) {
  driver *own = driver_of(owner);
  handler *held = own ? malloc(sizeof *held) : NULL;
  if (!held) return __cxa_atexit(function, argument, owner);
  *held = (handler){own->newest, function, argument};
  while (!atomic_compare_exchange_weak(&own->newest, &held->older, held)) {
  }
  return 0;
}

// In place of its __cxa_finalize, which is where the handlers of a driver that was started before
// `main` run too.
static void finalize(void *owner) {
  driver *own = driver_of(owner);
  if (own) lt_exit_leave_driver((void *)lt_backends[own - drivers]);
  for (handler *held; own && (held = own->newest);) {
    if (!atomic_compare_exchange_weak(&own->newest, &held, held->older)) continue;
    held->function(held->argument);
    free(held);
  }
  __cxa_finalize(owner);
}

static void redirect(lt_object_import import, void *unused) {
  (void)unused;
  if (strcmp(import.name, "__cxa_atexit") == 0) *import.slot = (void *)hold_back;
  if (strcmp(import.name, "__cxa_finalize") == 0) *import.slot = (void *)finalize;
}

static void adopt_locked(size_t kind, const lt_object *object) {
  drivers[kind].object = *object;
  drivers[kind].is_adopted = true;
  // What the driver has registered so far cannot be held back, so this goes ahead of it.
  __cxa_atexit(lt_exit_leave_driver, (void *)lt_backends[kind], NULL);
  lt_status status = lt_object_unprotect(object);
  if (!status) {
    lt_object_imports(object, "__cxa_", redirect, NULL);
    lt_object_protect(object);
  }
  lt_status_free(status);
}

static void adopt(size_t kind, void *handle) {
  static lt_mutex lock;
  struct link_map *link = NULL;
  lt_object object;
  if (dlinfo(handle, RTLD_DI_LINKMAP, (void *)&link) != 0 ||
      !lt_object_containing((uintptr_t)link->l_ld, &object))
    return;
  lt_mutex_lock(&lock);
  if (!drivers[kind].is_adopted) adopt_locked(kind, &object);
  lt_mutex_unlock(&lock);
}

bool lt_driver_load(const lt_backend *listed) {
  size_t kind = 0;
  while (lt_backends[kind] != listed) kind++;
  for (const char *const *file = listed->driver_files; file && *file; file++) {
    void *handle = NULL;
    lt_status status = lt_module_open_driver(*file, &handle);
    if (handle) adopt(kind, handle);
    lt_status_free(status); // the back end says why a driver that is there cannot be loaded
    if (handle || status) return true;
  }
  return !listed->driver_files;
}

// The settings are read at the first offload, since the program may still change them.
static bool looks_unwanted(const lt_backend *listed) {
  const char *policy = lt_environment("OMP_TARGET_OFFLOAD");
  const char *kinds = lt_environment(lt_settings[LT_SETTING_DEVICES].variable);
  return (policy && strcasecmp(policy, "disabled") == 0) ||
         (kinds && *kinds && !strcasestr(kinds, listed->kind) && !strcasestr(kinds, "gpu") &&
          !strcasestr(kinds, "all"));
}

static bool has_image_for(const lt_library *library, const lt_backend *listed) {
  LT_FOR_EACH(const lt_image, image, library->images)
    if (image->target.machine == listed->machine) return true;
  return false;
}

void lt_drivers_preload(const lt_library *library) {
  for (size_t kind = 0; lt_backends[kind]; kind++) {
    const lt_backend *listed = lt_backends[kind];
    if (!listed->driver_files || !has_image_for(library, listed) || looks_unwanted(listed) ||
        atomic_exchange(&drivers[kind].was_tried, true))
      continue;
    int before = errno; // which is 0 when `main` starts
    lt_driver_load(listed);
    errno = before;
  }
}
