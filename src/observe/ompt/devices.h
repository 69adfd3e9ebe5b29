// The life of each device as the tool hears of it, and the entry points that it gets for one.
#ifndef LIGHTER_OBSERVE_OMPT_DEVICES_H
#define LIGHTER_OBSERVE_OMPT_DEVICES_H

#include "observe/event.h"
#include "observe/ompt/trace.h"

void lt_ompt_device_opened(const lt_observed_device *device);
void lt_ompt_image_loaded(const lt_observed_device *device, const lt_observed_image *image);
void lt_ompt_finalize_devices(void);
void lt_ompt_devices_continue_in_child(void);

// Never null.
lt_trace *lt_ompt_trace_of(const lt_observed_device *device);

#endif
