#include "ledger.h"

extern real_function __start_real_functions[], __stop_real_functions[];

// All at the first call, since a later dlsym would clear what dlerror has to tell Lighter.
void *address_of(const real_function *wanted) {
  if (wanted->address) return wanted->address;
  for (real_function *real = __start_real_functions; real < __stop_real_functions; real++)
    real->address = dlsym(RTLD_NEXT, real->name);
  return wanted->address;
}
