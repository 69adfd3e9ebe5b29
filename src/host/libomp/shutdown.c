#include "host/libomp/shutdown.h"

#include "base/object.h"
#include "host/libomp/libomp.h"

#include <stdio.h>
#include <unistd.h>

typedef void destructor(void);

static bool (*settle_first)(void);
static destructor **libomp_destructors, *displaced;
static size_t libomp_destructor_count;

void lt_libomp_remove_registration(pid_t process) {
  char path[80];
  snprintf(path, sizeof path, "/dev/shm/__KMP_REGISTERED_LIB_%d_%u", (int)process, getuid());
  unlink(path);
}

static void do_nothing(void) {}

static void stand_in_destructor(void) {
  if (settle_first()) {
    displaced();
    return;
  }
  lt_libomp_remove_registration(getpid());
  lt_object libomp;
  if (!lt_object_containing((uintptr_t)libomp_destructors, &libomp)) return;
  lt_status status = lt_object_unprotect(&libomp);
  for (size_t i = 0; !status && i < libomp_destructor_count; i++)
    libomp_destructors[i] = do_nothing;
  lt_status_free(status);
}

void lt_libomp_before_shutdown(bool (*settle)(void)) {
  lt_object libomp;
  if (!lt_libomp_is_loaded() ||
      !lt_object_containing((uintptr_t)__kmpc_get_target_offload, &libomp))
    return;
  uintptr_t array = libomp.bias + lt_object_dynamic(&libomp, DT_FINI_ARRAY);
  size_t size = lt_object_dynamic(&libomp, DT_FINI_ARRAYSZ);
  // Linked into the program, libomp shares its list with destructors that must not be skipped.
  if (!*libomp.path || size == 0 || !lt_object_holds(&libomp, array, size, PF_W)) return;
  lt_status status = lt_object_unprotect(&libomp);
  if (!status) {
    settle_first = settle;
    libomp_destructors = (destructor **)array;
    libomp_destructor_count = size / sizeof *libomp_destructors;
    // The loader runs the list from its end.
    displaced = libomp_destructors[libomp_destructor_count - 1];
    libomp_destructors[libomp_destructor_count - 1] = stand_in_destructor;
    lt_object_protect(&libomp);
  }
  lt_status_free(status);
}
