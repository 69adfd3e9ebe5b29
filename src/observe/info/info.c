#include "observe/observer.h"

const lt_observer *lt_info_start(void) { return NULL; }
const lt_observer *lt_info_set(uint32_t flags) { return (void)flags, NULL; }
void lt_info_dump_on_request(int number, const lt_observed_device *device) {
  (void)number, (void)device;
}
