// What the logging tool lets the program do with a device's trace.
#include <omp-tools.h>

ompt_device_t *tool_device(int number);
ompt_interface_fn_t tool_entry(const char *name);
int tool_start_trace(int number, size_t buffer_size);
void tool_finalize(void);

#define ENTRY(name) ((ompt_##name##_t)tool_entry("ompt_" #name))
