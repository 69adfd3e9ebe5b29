// The life of each device as the tool hears of it, and the entry points that it gets for one.
#ifndef LIGHTER_OBSERVE_OMPT_DEVICES_H
#define LIGHTER_OBSERVE_OMPT_DEVICES_H

#include "observe/ompt/trace.h"
#include "watch/event.h"

void lt_ompt_device_opened(const lt_watched_device *device); // before all else about it
void lt_ompt_image_loaded(lt_watched_device *device, const lt_watched_image *image);
void lt_ompt_finalize_devices(void);
void lt_ompt_devices_continue_in_child(void);

// Never null.
lt_trace *lt_ompt_trace_of(const lt_watched_device *device);

#endif
