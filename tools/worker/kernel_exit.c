#include "kernel_exit.h"

#include "base/flush.h"
#include "libraries.h"

#include <stdlib.h>
#include <unistd.h>

static void (*tell)(int status);

static _Noreturn void end(int status, void *unused) {
  (void)unused;
  lt_flush_before_death();
  if (tell) tell(status);
  _exit(status);
}

// A handler runs only once, so a second thread would go on to the destructors. It remains for the
// C library's own calls.
__attribute__((visibility("default"))) void exit(int status) { end(status, NULL); }
__attribute__((visibility("default"))) void quick_exit(int status) { end(status, NULL); }

// Ahead of the exit handlers of all libraries so far.
static void come_first(void) { on_exit(end, NULL); }

void lt_kernel_exit_catch(void (*tell_host)(int status)) {
  tell = tell_host;
  come_first();
  lt_libraries_after_load = come_first;
}
