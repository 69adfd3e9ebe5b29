#include "observe/profile/trace.h"

void lt_trace_write(FILE *out, const lt_profile *profile, uint64_t shortest_ns) {
  (void)out, (void)profile, (void)shortest_ns;
}
