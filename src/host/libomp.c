#include "host/libomp.h"

#include "base/object.h"

#include <stdatomic.h>

bool lt_libomp_has(const void *routine) {
  static _Atomic uintptr_t begin, end;
  lt_object libomp;
  if (routine && !end && lt_object_containing((uintptr_t)__kmpc_get_target_offload, &libomp)) {
    begin = libomp.bias;
    end = lt_object_end(&libomp);
  }
  return routine && (uintptr_t)routine >= begin && (uintptr_t)routine < end;
}

void lt_libomp_path(char *path) {
  if (lt_libomp_is_loaded()) lt_object_path_of((void *)__kmpc_global_thread_num, path);
}
