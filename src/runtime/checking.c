#include "runtime/checking.h"

#include "base/log.h"
#include "base/module.h"
#include "base/settings.h"
#include "base/source.h"
#include "check/checker.h"

#include <pthread.h>
#include <stdatomic.h>
#include <sys/auxv.h>

static const lt_checker *_Atomic loaded;

static const char *find_journal(void) {
  return getauxval(AT_SECURE) ? NULL : lt_environment(LT_CHECK_VARIABLE);
}

bool lt_checking_is_wanted(void) { return find_journal() != NULL; }

static void take_up(void) { loaded->start(); }

lt_status lt_checking_start(void) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  if (!loaded) {
    if (!find_journal()) return LT_OK;
    if (!lt_setting_allows_kind("isolated"))
      return lt_fail("'lighter check' needs isolated CPU devices, but the program's environment "
                     "has turned them off");
    const void *table = NULL;
    LT_TRY(lt_module_load(LIGHTER_CHECKER_FILE, LT_CHECKER_SYMBOL, &table));
    loaded = table;
    lt_log_omit_build_advice();
  }
  pthread_once(&once, take_up);
  return LT_OK;
}

// Also false once the record is full: by then the user has enough to read.
static bool is_first_time(lt_unchecked_cause cause, const void *region) {
  enum { MOST_REGIONS = 256 };
  static const void *_Atomic told[LT_UNCHECKED_CAUSE_COUNT][MOST_REGIONS];
  for (size_t i = 0; i < MOST_REGIONS; i++) {
    const void *_Atomic *slot = &told[cause][((uintptr_t)region + i) % MOST_REGIONS];
    const void *held = *slot;
    if (!held && atomic_compare_exchange_strong(slot, &held, region)) return true;
    if (held == region) break;
  }
  return false;
}

void lt_checking_note_unchecked(lt_unchecked_cause cause, const void *region, const char *site) {
  static const char topic;
  const char *journal = is_first_time(cause, region) ? find_journal() : NULL;
  if (journal && !lt_record_unchecked(journal, cause, lt_source_locate(site, NULL)))
    lt_log_warning(NULL, &topic,
                   lt_fail("a region runs unchecked, and 'lighter check' is out of reach"));
}
