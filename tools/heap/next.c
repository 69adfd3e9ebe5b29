#include "preloaded.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

// A library that dlopen loaded may have an MPI or a libgomp that no other sees.
void *lt_preloaded_next(const char *name, const void *caller) {
  int saved_errno = errno;
  void *found = dlsym(RTLD_NEXT, name);
  Dl_info user;
  void *library = !found && caller && dladdr(caller, &user)
                      ? dlopen(user.dli_fname, RTLD_LAZY | RTLD_NOLOAD)
                      : NULL;
  if (library) {
    found = dlsym(library, name);
    dlclose(library);
  }
  Dl_info own;
  if (!found ||
      (dladdr(found, &user) && dladdr(&lighter_heap, &own) && user.dli_fbase == own.dli_fbase)) {
    fprintf(stderr, "lighter: error: the program calls %s, and no library that has it is loaded\n",
            name);
    _Exit(EXIT_FAILURE);
  }
  errno = saved_errno;
  return found;
}
