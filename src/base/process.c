#include "base/process.h"

static lt_process_state process_state;

lt_process_state *lt_process = &process_state;
