// A small process between the host and the worker. It tells the host how the worker ended, and
// kills the worker when the host ends, so neither depends on a descriptor or a thread of the other.
#ifndef LIGHTER_WORKER_MONITOR_H
#define LIGHTER_WORKER_MONITOR_H

// Leaves a monitor and a worker running, and returns the exit status. `libomp` may be empty.
int lt_monitor_start(char *program, const char *libomp);

#endif
