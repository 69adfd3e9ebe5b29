// The native images that a library's bitcode is compiled into. The JIT module does the work, and is
// loaded with the first.
#ifndef LIGHTER_RUNTIME_COMPILED_H
#define LIGHTER_RUNTIME_COMPILED_H

#include "runtime/loaded.h"

// Replaces one of the library's images, which is bitcode, with one for the device. That lasts as
// long as the library, of which the caller is a user. `*lacks_llvm` is set if that is the failure.
LT_MUST_USE lt_status lt_compiled_make(lt_library *library, const lt_device *device,
                                       const lt_image **image, bool *lacks_llvm);

// What the other libraries define for the load's device is known only once they are compiled.
void lt_compiled_make_others(const lt_load *load);

// The image that the device gets, with bitcode left out unless it has been compiled. Null if there
// is none. Under the registry's lock.
const lt_image *lt_compiled_choice(const lt_library *library, const lt_device *device);

// Has the kernels of a compiled image specialized, if the device allows that, until the image is
// about to be unloaded.
void lt_compiled_specialize(lt_load *load);
void lt_compiled_stop_specializing(lt_load *load);

#endif
