#include "runtime/checking.h"

#include "backend/remote/remote.h"
#include "base/object.h"
#include "base/settings.h"
#include "check/record.h"

#include <dlfcn.h>
#include <pthread.h>
#include <sys/auxv.h>

const lt_checker *lt_checking;
static const lt_backend *checked;
static const lt_checker *_Atomic loaded;

static void take_up(void) {
  checked = loaded->wrap(&lt_isolated_backend);
  lt_misuse_watch(loaded->misused);
  lt_checking = loaded;
}

lt_status lt_checking_start(void) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  char path[PATH_MAX];
  if (!loaded) {
    if (!lt_environment(LT_CHECK_VARIABLE) || getauxval(AT_SECURE)) return LT_OK;
    if (!lt_setting_allows_kind("isolated"))
      return lt_fail("'lighter check' needs isolated CPU devices, but the program's environment "
                     "has turned them off");
    lt_object_path_beside_lighter(LIGHTER_CHECKER_FILE, path);
    void *module = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    const lt_checker *checker = module ? dlsym(module, LT_CHECKER_SYMBOL) : NULL;
    if (!checker) return lt_fail("cannot load the checker: %s", dlerror());
    if (strcmp(checker->version, LIGHTER_VERSION) != 0)
      return lt_fail("%s is of Lighter %s, not %s", path, checker->version, LIGHTER_VERSION);
    loaded = checker;
  }
  pthread_once(&once, take_up);
  return LT_OK;
}

const lt_backend *lt_checking_wrap(const lt_backend *backend) {
  return checked && backend == &lt_isolated_backend ? checked : backend;
}
