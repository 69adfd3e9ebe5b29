// The first thing that tools/gomp calls.
#include "base/usage.h"
#include "front/gcc/export.h"
#include "front/gcc/objects.h"
#include "host/libgomp/libgomp.h"
#include "runtime/dispatch.h"

LT_GCC_ENTRY(bool, start)(void) {
  char libomp[PATH_MAX] = "";
  if (!lt_libgomp.handle) {
    lt_usage_report();
    lt_status status = lt_libgomp_host.adopt(NULL);
    if (status) lt_stop(NULL, status);
    lt_libomp_host.find_file(libomp);
    if (!*libomp) lt_host_in_use = &lt_libgomp_host;
  }
  lt_gcc_objects_catch_up(NULL);
  return true;
}
