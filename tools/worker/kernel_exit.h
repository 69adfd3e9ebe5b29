// Kernels that call exit. The host ends the program alike, and no destructor runs here, with other
// kernels still at work.
#ifndef LIGHTER_WORKER_KERNEL_EXIT_H
#define LIGHTER_WORKER_KERNEL_EXIT_H

// `tell_host` is called on every thread that exits. If it returns, the process ends at once.
void lt_kernel_exit_catch(void (*tell_host)(int status));

#endif
