#include "runtime/driver.h"

#include "base/module.h"
#include "base/object.h"
#include "base/settings.h"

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

void (*lt_driver_before_shutdown)(void *listed);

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
  if (own) lt_driver_before_shutdown((void *)lt_backends[own - drivers]);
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

static lt_status adopt_locked(size_t kind, const lt_object *object) {
  // What the driver has registered so far cannot be held back, so this goes ahead of it.
  if (__cxa_atexit(lt_driver_before_shutdown, (void *)lt_backends[kind], NULL) != 0)
    return lt_out_of_memory();
  LT_TRY(lt_object_unprotect(object));
  drivers[kind].object = *object;
  drivers[kind].is_adopted = true;
  lt_object_imports(object, "__cxa_", redirect, NULL);
  lt_object_protect(object);
  return LT_OK;
}

static lt_status adopt(const lt_backend *listed, void *handle) {
  static lt_mutex lock;
  struct link_map *link = NULL;
  lt_object object;
  size_t kind = 0;
  while (lt_backends[kind] != listed) kind++;
  if (drivers[kind].is_adopted || dlinfo(handle, RTLD_DI_LINKMAP, (void *)&link) != 0 ||
      !lt_object_containing((uintptr_t)link->l_ld, &object))
    return LT_OK;
  lt_mutex_lock(&lock);
  lt_status status = drivers[kind].is_adopted ? LT_OK : adopt_locked(kind, &object);
  lt_mutex_unlock(&lock);
  return status ? lt_status_wrap(status, "cannot prepare for the exit of %s", object.path) : LT_OK;
}

lt_status lt_driver_load(const lt_backend *listed, bool *is_absent) {
  bool is_there = !listed->driver_files;
  for (const char *const *file = listed->driver_files; !is_there && *file; file++) {
    void *handle = NULL;
    lt_status status = lt_module_open_driver(*file, &handle);
    is_there = handle || status;
    lt_status_free(status); // the back end says why a driver that is there cannot be loaded
    if (handle) LT_TRY(adopt(listed, handle));
  }
  *is_absent = !is_there;
  return LT_OK;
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
    bool is_absent;
    lt_status_free(lt_driver_load(listed, &is_absent)); // the first offload tries again
    errno = before;
  }
}
