#include "host/libgomp/libgomp.h"

#include "base/object.h"
#include "host/libgomp/order.h"

#include <dlfcn.h>

struct lt_libgomp lt_libgomp;

// What answers to the name may be Lighter's stand-in, which lists the real one.
static void *open_real(void) {
  char path[PATH_MAX];
  void *named = dlopen("libgomp.so.1", RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE);
  void *routine = named ? dlsym(named, "GOMP_parallel") : NULL;
  return routine && lt_object_path_of(routine, path)
             ? dlopen(path, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE)
             : NULL;
}

lt_status lt_libgomp_find(void) {
  if (lt_libgomp.handle) return LT_OK;
  void *handle = open_real();
  if (!handle) return lt_fail("libgomp.so.1 is not loaded; link with -fopenmp or -fopenacc");
#define FIND(name, result, parameters)                                                             \
  if (!(*(void *_Atomic *)&lt_libgomp.name = dlsym(handle, #name)))                                \
    return lt_fail("libgomp lacks %s; Lighter needs that of GCC 9 or later", #name);
  LT_LIBGOMP_ROUTINES(FIND)
  lt_libgomp.handle = handle;
  return LT_OK;
}

typedef struct {
  lt_gomp_region *run;
  void *argument;
} task_call;

static void enter_task(void *copy) {
  const task_call *call = copy;
  call->run(call->argument);
}

void lt_libgomp_run_task(lt_gomp_region *run, void *argument, bool is_deferred,
                         void **dependences) {
  lt_gomp_order_note_dependences(dependences);
  if (is_deferred) {
    lt_libgomp.GOMP_task(enter_task, &(task_call){run, argument}, NULL, sizeof(task_call),
                         _Alignof(task_call), true, dependences ? LT_GOMP_HAS_DEPENDENCES : 0,
                         dependences, 0, NULL);
    return;
  }
  if (dependences) lt_libgomp.GOMP_taskwait_depend(dependences);
  run(argument);
}

static atomic_bool has_chosen_invalid_device;

void lt_libgomp_set_default_device(int number) {
  if (number == LT_GOMP_INVALID_DEVICE) has_chosen_invalid_device = true;
  lt_libgomp.omp_set_default_device(number);
}

// Where offloading is mandatory, a libgomp with no devices of its own starts with an invalid one.
int lt_libgomp_default_device(void) {
  int number = lt_libgomp.omp_get_default_device();
  return number == LT_GOMP_INVALID_DEVICE && !has_chosen_invalid_device ? 0 : number;
}
