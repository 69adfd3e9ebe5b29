#include "observe/observer.h"

const lt_observer *lt_info_start(void) { return NULL; }
const lt_observer *lt_info_set(uint32_t flags) { return (void)flags, NULL; }
