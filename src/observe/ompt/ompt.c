#include "observe/observer.h"

const lt_observer *lt_ompt_start(lt_ompt_lookup *lookup, int initial_device) {
  return (void)lookup, (void)initial_device, NULL;
}
void lt_ompt_tool_ended(void) {}
