#include "observe/observer.h"

const lt_observer *lt_ompt_start(lt_ompt_lookup *lookup) { return (void)lookup, NULL; }
void lt_ompt_tool_ended(void) {}
