#include "observe/ompt/tool.h"

#include "host/host.h"

static int (*get_callback)(unsigned event, lt_ompt_function **callback); // these two from libomp 17
static lt_ompt_data *(*get_task_data)(void);
static atomic_bool is_connected;
static bool host_is_minus_one;
static double wall_time_at_zero;

// The two clocks are read in turn, and the try with the least time between wins.
static void compare_clocks(void) {
  uint64_t shortest = UINT64_MAX;
  for (int tries = 0; tries < 4; tries++) {
    uint64_t before = lt_now_ns();
    double wall_time = lt_host.wall_time();
    uint64_t taken = lt_now_ns() - before;
    if (taken >= shortest) continue;
    shortest = taken;
    wall_time_at_zero = wall_time - (double)before * 1e-9;
  }
}

void lt_tool_connect(lt_ompt_lookup *lookup, int initial_device) {
  get_callback = (__typeof__(get_callback))lookup("ompt_get_callback");
  get_task_data = (__typeof__(get_task_data))lookup("ompt_get_task_data");
  // libomp 23 says -1 to both the tool and Lighter. Older ones give the tool the device count.
  host_is_minus_one = initial_device == -1;
  compare_clocks();
  is_connected = true;
}

void lt_tool_disconnect(void) { is_connected = false; }
bool lt_tool_is_connected(void) { return is_connected; }

lt_ompt_function *lt_tool_callback(unsigned event) {
  lt_ompt_function *callback = NULL;
  // An older libomp has answered ompt_set_never for all of them.
  if (!is_connected || !get_callback) return NULL;
  return get_callback(event, &callback) ? callback : NULL;
}

lt_ompt_data *lt_tool_task_data(void) {
  if (!is_connected || !get_task_data) return NULL;
  lt_ompt_data *data = get_task_data();
  if (data) return data;
  // A thread of the program's own gets its initial task when libomp first hears of it.
  lt_host.register_thread();
  return get_task_data();
}

int lt_tool_host_number(const lt_watched_device *device) {
  return host_is_minus_one ? -1 : *device->device_count;
}

uint64_t lt_tool_new_id(void) {
  static _Atomic uint64_t last;
  return ++last;
}

double lt_tool_wall_time(uint64_t ns) { return wall_time_at_zero + (double)ns * 1e-9; }
