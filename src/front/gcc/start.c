// The first thing that tools/gomp calls.
#include "base/usage.h"
#include "front/gcc/export.h"
#include "front/gcc/gpu.h"
#include "front/gcc/objects.h"
#include "host/libgomp/libgomp.h"
#include "runtime/dispatch.h"

enum { UNDECIDED, TAKEN_OVER, LEFT_TO_LIBGOMP };

static int decide(void) {
  char libomp[PATH_MAX] = "";
  lt_usage_report();
  lt_status status = lt_libgomp_host.adopt(NULL);
  if (status) lt_stop(NULL, status);
  lt_libomp_host.find_file(libomp);
  if (!*libomp) lt_host_in_use = &lt_libgomp_host;
  return lt_gcc_gpu_is_for_libgomp() ? LEFT_TO_LIBGOMP : TAKEN_OVER;
}

// All routines must go the same way, whatever is loaded later.
LT_GCC_ENTRY(bool, start)(void) {
  static atomic_int decision;
  int undecided = UNDECIDED;
  if (!decision) atomic_compare_exchange_strong(&decision, &undecided, decide());
  if (decision == LEFT_TO_LIBGOMP) return false;
  lt_gcc_objects_catch_up(NULL);
  return true;
}
