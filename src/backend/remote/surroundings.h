// Kernels that open files or read variables must find the folder and the environment that the
// program has now, and not those with which their worker started. Other kernels pay nothing.
#ifndef LIGHTER_BACKEND_REMOTE_SURROUNDINGS_H
#define LIGHTER_BACKEND_REMOTE_SURROUNDINGS_H

#include "backend/remote/call.h"

// For an image that the device is to load.
void lt_surroundings_note_image(lt_remote_device *device, const lt_image *copy);

// At the start of an image, another rank gets the folder in any case: the launcher may have put it
// elsewhere, and a library that a kernel calls may open files.
void lt_surroundings_send(lt_call *call, bool is_start);

// Before a launch.
static inline void lt_surroundings_update(lt_call *call) {
  if (LT_UNLIKELY(call->device->followed)) lt_surroundings_send(call, false);
}

#endif
