// The image operations of the remote back end.
#ifndef LIGHTER_BACKEND_REMOTE_IMAGE_H
#define LIGHTER_BACKEND_REMOTE_IMAGE_H

#include "backend/backend.h"

lt_status lt_remote_load_image(lt_backend_device *device, const lt_image *copy, const void *facts,
                               lt_backend_image **loaded);
lt_status lt_remote_find_global(lt_backend_image *loaded, const char *name, size_t size,
                                uintptr_t *address);
lt_status lt_remote_find_kernel(lt_backend_image *loaded, const char *name, void **kernel);
uintptr_t lt_remote_image_bias(const lt_backend_image *image);
lt_status lt_remote_start_image(lt_backend_image *loaded, const lt_image_extras *extras);
void lt_remote_stop_image(lt_backend_image *loaded);
void lt_remote_unload_image(lt_backend_image *loaded);

#endif
