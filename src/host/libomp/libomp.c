#include "host/libomp/libomp.h"

#include "base/object.h"

#include <dlfcn.h>
#include <string.h>

const lt_ident lt_no_ident = {.flags = LT_IDENT_KMPC, .site = ";unknown;unknown;0;0;;"};

bool lt_libomp_has(const void *routine) {
  static _Atomic uintptr_t begin, end;
  lt_object libomp;
  if (routine && !end && lt_object_containing((uintptr_t)__kmpc_get_target_offload, &libomp)) {
    begin = libomp.bias;
    end = lt_object_end(&libomp);
  }
  return routine && (uintptr_t)routine >= begin && (uintptr_t)routine < end;
}

static const char marker[] = "__kmpc_global_thread_num";

typedef struct {
  void *libomp;
  bool is_markers_turn;
} binding;

static void bind_import(lt_object_import import, void *argument) {
  const binding *state = argument;
  bool is_libomps = !import.is_own && !import.is_versioned &&
                    (strstr(import.name, "kmp") || strstr(import.name, "omp_"));
  if (is_libomps && (strcmp(import.name, marker) == 0) == state->is_markers_turn)
    *(void *_Atomic *)import.slot = dlsym(state->libomp, import.name);
}

// A worker in an MPI job starts before it can know which libomp the program has, so the loader
// left Lighter's weak imports null. The one that says "libomp is there" is bound last.
lt_status lt_libomp_adopt(void *libomp) {
  if (lt_libomp_is_loaded() || !dlsym(libomp, marker)) return LT_OK;
  lt_object self;
  if (!lt_object_containing((uintptr_t)marker, &self))
    return lt_fail("it cannot find its own code");
  LT_TRY(lt_object_unprotect(&self));
  lt_object_imports(&self, "", bind_import, &(binding){libomp, false});
  lt_object_imports(&self, marker, bind_import, &(binding){libomp, true});
  lt_object_protect(&self);
  return LT_OK;
}

int32_t lt_empty_task(int32_t thread, lt_omp_task *task) { return (void)thread, (void)task, 0; }

void lt_icvs_read_team_size(lt_task_icvs *icvs) {
  icvs->threads = omp_get_max_threads();
  icvs->dynamic = omp_get_dynamic();
  icvs->max_active_levels = omp_get_max_active_levels();
}

void lt_icvs_read(lt_task_icvs *icvs) {
  lt_icvs_read_team_size(icvs);
  icvs->default_device = omp_get_default_device();
  icvs->allocator = omp_get_default_allocator();
  omp_get_schedule(&icvs->schedule, &icvs->chunk);
}

void lt_icvs_change(const lt_task_icvs *current, const lt_task_icvs *wanted) {
  if (wanted->threads != current->threads) omp_set_num_threads(wanted->threads);
  if (wanted->dynamic != current->dynamic) omp_set_dynamic(wanted->dynamic);
  if (wanted->max_active_levels != current->max_active_levels)
    omp_set_max_active_levels(wanted->max_active_levels);
  if (wanted->default_device != current->default_device)
    omp_set_default_device(wanted->default_device);
  if (wanted->allocator != current->allocator) omp_set_default_allocator(wanted->allocator);
  if (wanted->schedule != current->schedule || wanted->chunk != current->chunk)
    omp_set_schedule(wanted->schedule, wanted->chunk);
}
