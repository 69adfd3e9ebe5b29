#include "runtime/observing.h"

#include "base/module.h"
#include "base/object.h"
#include "base/parse.h"
#include "base/settings.h"
#include "host/host.h"

#include <pthread.h>
#include <sys/auxv.h>

const lt_observers *_Atomic lt_observers_module;

static const lt_observers *_Atomic loaded;
static lt_ompt_lookup *ompt_lookup;
static int ompt_initial_device;
static atomic_bool has_ruled_out_tool;

static int keep_lookup(lt_ompt_lookup *lookup, int initial_device, void *data) {
  (void)data;
  ompt_lookup = lookup;
  ompt_initial_device = initial_device;
  return 1;
}

static void pass_on_end(void *data) {
  (void)data;
  if (lt_observers_module) lt_observers_module->tool_ended();
}

static void look_for_tool(void) {
  static lt_tool_link link = {keep_lookup, pass_on_end, 0};
  has_ruled_out_tool = lt_host.connect_tool(&link) && !ompt_lookup;
}

bool lt_observing_may_have_tool(void) { return !has_ruled_out_tool; }
bool lt_observing_has_tool(void) { return ompt_lookup != NULL; }

// Only what is mapped under the module's eyes has a name in a dump.
static bool program_may_dump_tables(void) {
  static const char routine[] = "ompx_dump_mapping_tables";
  lt_object program;
  if (!lt_object_containing(getauxval(AT_PHDR), &program)) return false;
  uintptr_t names = lt_object_dynamic(&program, DT_STRTAB);
  size_t size = lt_object_dynamic(&program, DT_STRSZ);
  return lt_object_holds(&program, names, size, PF_R) &&
         memmem((const void *)names, size, routine, sizeof routine);
}

static bool is_wanted(void) {
  const char *info = lt_environment("LIBOMPTARGET_INFO");
  return ompt_lookup || (info && !lt_parse_word(info, "0")) || program_may_dump_tables() ||
         (!getauxval(AT_SECURE) &&
          (lt_environment("LIBOMPTARGET_PROFILE") || lt_environment(LT_PROFILE_VARIABLE)));
}

static void take_up(void) {
  loaded->start(ompt_lookup, ompt_initial_device);
  lt_observers_module = loaded;
}

lt_status lt_observing_start(bool at_all_events) {
  static pthread_once_t has_looked = PTHREAD_ONCE_INIT, has_started = PTHREAD_ONCE_INIT;
  pthread_once(&has_looked, look_for_tool);
  if (!loaded) {
    const void *table = NULL;
    if (!at_all_events && !is_wanted()) return LT_OK;
    LT_TRY(lt_module_load(LIGHTER_OBSERVERS_FILE, LT_OBSERVERS_SYMBOL, &table));
    loaded = table;
  }
  pthread_once(&has_started, take_up);
  return LT_OK;
}
