#include "base/log.h"

#include "base/dialect.h"
#include "base/rlimit.h"
#include "base/settings.h"
#include "base/source.h"

#include <errno.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

void lt_log_report(const char *format, ...) {
  char line[2048];
  int saved_errno = errno;
  va_list arguments;
  va_start(arguments, format);
  int wanted = vsnprintf(line, sizeof line - 1, format, arguments);
  va_end(arguments);
  size_t length = wanted < 0 ? 0 : LT_MIN((size_t)wanted, sizeof line - 2);
  line[length++] = '\n';
  // Not through stdio, whose lock another thread may hold for ever.
  while (write(STDERR_FILENO, line, length) < 0 && errno == EINTR) continue;
  errno = saved_errno;
}

// A limit shows as a lack of memory or of threads in any call, the C library's own included.
static lt_label name_limits(const char *text) {
  static const char *const symptoms[] = {"out of memory", "no memory left", "annot allocate memory",
                                         "temporarily unavailable", "failed to map segment"};
  lt_label note = {""};
  size_t addresses = lt_rlimit(RLIMIT_AS), files = lt_rlimit(RLIMIT_FSIZE);
  for (size_t i = 0; addresses != SIZE_MAX && i < LT_COUNT_OF(symptoms); i++)
    if (strstr(text, symptoms[i]))
      snprintf(note.text, sizeof note.text, "; 'ulimit -v' limits the address space to %zu MiB",
               addresses / LT_MIB);
  size_t used = strlen(note.text);
  if (files != SIZE_MAX && strstr(text, "no memory left") && lt_setting_value(LT_SETTING_ISOLATED))
    snprintf(note.text + used, sizeof note.text - used,
             "; 'ulimit -f' limits the file size, and so an isolated device's memory, to %zu KiB",
             files / LT_KIB);
  return note;
}

static atomic_bool omits_build_advice;

void lt_log_omit_build_advice(void) { omits_build_advice = true; }

static void log_line(const char *severity, const char *site, const char *text) {
  lt_label position = lt_source_position(site);
  lt_dialect dialect = lt_source_dialect(site);
  bool known = *position.text != '\0';
  bool lacks_g = site && !known && !lt_source_gives_origin(text) && !omits_build_advice;
  lt_log_report("lighter: %s: %s%s%s%s%s", severity, position.text, known ? ": " : "",
                dialect ? lt_dialect_translate(dialect, text).text : text, name_limits(text).text,
                lacks_g ? " (build with -g to see the source line and the variable)" : "");
}

void lt_log_error(const char *site, const char *text) { log_line("error", site, text); }

// Also false once the record is full: by then the user has enough to read.
static bool is_first_time(uintptr_t key) {
  static _Atomic uintptr_t seen[128];
  for (size_t i = 0; i < LT_COUNT_OF(seen); i++) {
    uintptr_t held = 0;
    if (atomic_compare_exchange_strong(&seen[i], &held, key)) return true;
    if (held == key) break;
  }
  return false;
}

const char lt_log_site_to_come[] = LT_SITE_OF_GCC;
LT_THREAD_LOCAL lt_held_warning lt_log_held;

void lt_log_warning(const char *site, const void *topic, lt_status failure) {
  if (site == lt_log_site_to_come) {
    if (lt_log_held.failure) lt_status_free(failure);
    else lt_log_held = (lt_held_warning){topic, failure};
    return;
  }
  if (is_first_time((uintptr_t)site * 0x9e3779b97f4a7c15U + (uintptr_t)topic))
    log_line("warning", site, lt_status_text(failure));
  lt_status_free(failure);
}
