#include "last_words.h"

#include "base/flush.h"
#include "runtime/dispatch.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

void (*lt_last_words_sayer)(const char *text);

static _Noreturn void say(const char *text) {
  lt_flush_before_death();
  lt_last_words_sayer(text);
  _exit(EXIT_FAILURE);
}

void lt_worker_give_up(const char *reason) {
  char text[256];
  snprintf(text, sizeof text, "its worker %s: %s", reason, strerror(errno));
  say(text);
}

// For the device runtime's routines. The host prints it, with the construct's line.
void lt_stop(const char *site, lt_status failure) {
  (void)site;
  say(lt_status_text(failure));
}
