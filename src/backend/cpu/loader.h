// The image operations of the CPU back end.
#ifndef LIGHTER_BACKEND_CPU_LOADER_H
#define LIGHTER_BACKEND_CPU_LOADER_H

#include "backend/cpu/device.h"
#include "base/object.h"

lt_status lt_cpu_check_image(const lt_image *image, void **facts);
lt_status lt_cpu_load_image(lt_backend_device *device, const lt_image *copy, const void *facts,
                            lt_backend_image **loaded);
lt_status lt_cpu_find_global(lt_backend_image *loaded, const char *name, size_t size,
                             uintptr_t *address);
lt_status lt_cpu_find_kernel(lt_backend_image *loaded, const char *name, void **kernel);
lt_status lt_cpu_start_image(lt_backend_image *loaded, const lt_image_extras *extras);
void lt_cpu_stop_image(lt_backend_image *loaded);
void lt_cpu_unload_image(lt_backend_image *loaded);

// If set, called for each image that is loaded, before any of its code runs.
extern void (*lt_cpu_after_load)(const lt_object *image);

const lt_object *lt_cpu_image_object(const lt_backend_image *loaded);

#endif
