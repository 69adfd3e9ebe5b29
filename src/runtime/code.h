// Keeping each device's loaded code in step with the registered libraries.
#ifndef LIGHTER_RUNTIME_CODE_H
#define LIGHTER_RUNTIME_CODE_H

#include "runtime/device.h"
#include "runtime/registry.h"

// Takes over the library, also on failure.
LT_MUST_USE lt_status lt_code_register(lt_library *library);

// Does nothing once the process is exiting: destructors and other threads may still offload.
void lt_code_unregister(const void *descriptor);

void lt_code_require(uint64_t requirements);

LT_MUST_USE lt_status lt_code_catch_up(lt_device *device);

// Loads whatever has been registered since the device was last used.
static inline LT_MUST_USE lt_status lt_code_prepare(lt_device *device) {
  return LT_LIKELY(device->ready_generation == lt_registry_generation) ? LT_OK
                                                                       : lt_code_catch_up(device);
}

typedef struct {
  void *kernel;
  const struct lt_load *turn_taker; // null unless its launches take turns; see link/mirror.h
} lt_found_kernel;

// The device is prepared.
LT_MUST_USE lt_status lt_code_find_kernel(lt_device *device, uintptr_t region,
                                          lt_found_kernel *found);

// Of a kernel that has just been found. Valid while its library stays.
const char *lt_code_kernel_name(lt_device *device, uintptr_t region);

// The descriptor that has the region, if it has no image for the device. Else null. `*hindrance` is
// set if the host must not run the region either, because of the device's global variables.
const void *lt_code_find_misfit(lt_device *device, uintptr_t region, lt_status *hindrance);

// Unloads everything from a device on which nothing is in progress.
void lt_code_unload(lt_device *device);

#endif
