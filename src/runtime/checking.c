#include "runtime/checking.h"

#include "backend/remote/local_link.h"
#include "backend/remote/remote.h"
#include "base/module.h"
#include "base/settings.h"
#include "check/record.h"
#include "runtime/observing.h"

#include <pthread.h>
#include <sys/auxv.h>

const lt_checker *lt_checking;
static const lt_backend *checked;
static const lt_checker *_Atomic loaded;

static void take_up(void) {
  checked = loaded->wrap(lt_process, &lt_isolated_backend, lt_local_link_close);
  lt_misuse_watch(loaded->misused);
  lt_checking = loaded;
  lt_watchers |= LT_WATCHED_BY_CHECKER;
}

lt_status lt_checking_start(void) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  if (!loaded) {
    if (!lt_environment(LT_CHECK_VARIABLE) || getauxval(AT_SECURE)) return LT_OK;
    if (!lt_setting_allows_kind("isolated"))
      return lt_fail("'lighter check' needs isolated CPU devices, but the program's environment "
                     "has turned them off");
    const void *table = NULL;
    LT_TRY(lt_module_load(LIGHTER_CHECKER_FILE, LT_CHECKER_SYMBOL, &table));
    loaded = table;
  }
  pthread_once(&once, take_up);
  return LT_OK;
}

const lt_backend *lt_checking_wrap(const lt_backend *backend) {
  return checked && backend == &lt_isolated_backend ? checked : backend;
}
