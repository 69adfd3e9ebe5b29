// gcc's target regions go to libgomp and never reach the runtime. Only a preloaded module can tell
// `lighter check` that one ran.
#include "check/record.h"
#include "preloaded.h"

#include <stdlib.h>

typedef void launcher(int device, void (*region)(void *), size_t count, void **addresses,
                      size_t *sizes, unsigned short *kinds, unsigned flags, void **dependences,
                      void **arguments);

EXPORT launcher GOMP_target_ext;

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
  launcher *next = (launcher *)lt_preloaded_next("GOMP_target_ext", (void *)region);
  next(device, region, count, addresses, sizes, kinds, flags, dependences, arguments);
}
