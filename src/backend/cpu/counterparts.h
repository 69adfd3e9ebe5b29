// From the host's functions and tables of virtual functions to a device's own.
#ifndef LIGHTER_BACKEND_CPU_COUNTERPARTS_H
#define LIGHTER_BACKEND_CPU_COUNTERPARTS_H

#include "backend/cpu/device.h"
#include "base/list.h"
#include "base/object.h"

// Where two images have one, the later's stands while it is there. After a failure, none has been
// added.
LT_MUST_USE lt_status lt_cpu_counterparts_add(lt_cpu_device *device, const lt_image_extras *extras);
void lt_cpu_counterparts_remove(lt_cpu_device *device, const lt_image_extras *extras);

// The one that holds the address, else the next above it, else zeros.
lt_counterpart lt_cpu_counterpart_from(lt_cpu_device *device, uintptr_t host);

// On the device whose kernel this thread runs. An address with no counterpart stays as it is.
uintptr_t lt_cpu_counterpart_of(uintptr_t host);

// In the child of a fork, where a thread that was looking one up is gone.
void lt_cpu_counterparts_unlock(void);

// An image that has started.
typedef struct {
  const lt_object *object;
  lt_cpu_device *device;
  lt_link link;
} lt_cpu_code;

void lt_cpu_code_add(lt_cpu_code *code);
void lt_cpu_code_remove(lt_cpu_code *code);

// The one whose image has that instruction; null if none has.
lt_cpu_device *lt_cpu_device_of_code(const void *address);

#endif
