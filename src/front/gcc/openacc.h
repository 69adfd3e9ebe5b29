// What OpenACC's constructs and routines share. `caller` is the return address of the program's
// call.
#ifndef LIGHTER_FRONT_GCC_OPENACC_H
#define LIGHTER_FRONT_GCC_OPENACC_H

#include "front/gcc/call.h"
#include "runtime/device.h"

// acc_async_noval and acc_async_sync.
enum { LT_ACC_DEFAULT_QUEUE = -1, LT_ACC_SYNC = -2 };

// The calling thread's current device, or LT_GCC_HOST.
int lt_acc_device_number(const void *caller);

// The same, prepared, for a routine; null for the host. It enters the gate, which the caller
// leaves.
lt_device *lt_acc_enter_device(const void *caller);

// Ends the program, at the line of that call.
_Noreturn void lt_acc_stop(const void *caller, lt_status failure);

// The work in between is on that queue of the current device. It runs at once all the same.
void lt_acc_begin_work(int queue, const void *caller);
void lt_acc_end_work(void);

// A data directive on the current device, which is what many routines stand for.
void lt_acc_run_directive(lt_construct_kind kind, lt_gcc_maps maps, int queue, const void *caller);

#endif
