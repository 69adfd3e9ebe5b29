// Compiles a hot kernel again for the values of its scalar parameters, and uses that variant if it
// measures faster. These are `open`, `watch` and `close` of jit.h.
#ifndef LIGHTER_JIT_SPECIALIZER_H
#define LIGHTER_JIT_SPECIALIZER_H

#include "jit/jit.h"

lt_specializer *lt_specializer_open(lt_jit_recipe *recipe, lt_backend_device *device,
                                    lt_backend_image *image);
void lt_specializer_watch(lt_specializer *specializer, const char *name, void *kernel);
void lt_specializer_close(lt_specializer *specializer);

#endif
