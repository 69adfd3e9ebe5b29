// gcc's target regions go to libgomp and never reach the runtime. Only a preloaded module can tell
// `lighter check` that one ran.
#include "check/record.h"

#include <dlfcn.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

typedef void launcher(int device, void (*region)(void *), size_t count, void **addresses,
                      size_t *sizes, unsigned short *kinds, unsigned flags, void **dependences,
                      void **arguments);

__attribute__((visibility("default"))) launcher GOMP_target_ext;

// A library that dlopen loaded may have a libgomp that no other sees.
static launcher *find_libgomp(void *region) {
  static const char name[] = "GOMP_target_ext";
  launcher *found = (launcher *)dlsym(RTLD_NEXT, name);
  Dl_info user;
  void *library =
      !found && dladdr(region, &user) ? dlopen(user.dli_fname, RTLD_LAZY | RTLD_NOLOAD) : NULL;
  if (!library) return found;
  found = (launcher *)dlsym(library, name);
  dlclose(library);
  return found;
}

static void note_region(void) {
  static atomic_bool is_noted;
  const char *journal = secure_getenv(LT_CHECK_VARIABLE);
  if (journal && !is_noted)
    is_noted = lt_record_unchecked(journal, LT_UNCHECKED_OF_GCC, (lt_position){"", 0, 0, 0});
}

void GOMP_target_ext(int device, void (*region)(void *), size_t count, void **addresses,
                     size_t *sizes, unsigned short *kinds, unsigned flags, void **dependences,
                     void **arguments) {
  enum { IF_CLAUSE_IS_FALSE = -2 };
  if (device != IF_CLAUSE_IS_FALSE) note_region();
  launcher *next = find_libgomp((void *)region);
  if (!next) {
    fputs("lighter: error: a target region from gcc needs libgomp, which is not loaded\n", stderr);
    _Exit(EXIT_FAILURE);
  }
  next(device, region, count, addresses, sizes, kinds, flags, dependences, arguments);
}
