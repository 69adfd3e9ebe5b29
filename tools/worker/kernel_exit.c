#include "kernel_exit.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static void (*tell)(int status);

static _Noreturn void end(int status, void *unused) {
  (void)unused;
  fflush(NULL);
  if (tell) tell(status);
  _exit(status);
}

// A handler runs only once, so a second thread would go on to the destructors. It remains for the
// C library's own calls.
__attribute__((visibility("default"))) void exit(int status) { end(status, NULL); }
__attribute__((visibility("default"))) void quick_exit(int status) { end(status, NULL); }

void lt_kernel_exit_catch(void (*tell_host)(int status)) {
  tell = tell_host;
  on_exit(end, NULL);
}
