#include "observe/profile/trace_file.h"

bool lt_trace_file_is_wanted(void) { return false; }
void lt_trace_file_write(const lt_profile *profile, bool is_child) {
  (void)profile, (void)is_child;
}
