#include "runtime/recording.h"

#include "base/module.h"
#include "base/mutex.h"
#include "base/parse.h"
#include "base/settings.h"
#include "record/folder.h"
#include "record/recorder.h"

#include <sys/auxv.h>

static atomic_bool has_started;

static lt_status start(const lt_record_request *request) {
  static lt_mutex lock;
  const void *table = NULL;
  LT_TRY(lt_module_load(LT_RECORDER_FILE, LT_RECORDER_SYMBOL, &table));
  lt_mutex_lock(&lock);
  if (!has_started) ((const lt_recorder *)table)->start(request);
  has_started = true;
  lt_mutex_unlock(&lock);
  return LT_OK;
}

// Leaves the value as it is if the variable is unset.
static lt_status read_variable(const char *variable, lt_value_kind kind, uint64_t *value) {
  const char *text = lt_environment(variable);
  lt_setting setting = {.variable = variable, .kind = kind, .most = INT64_MAX};
  lt_status status = text ? lt_setting_parse(&setting, text, value) : LT_OK;
  return status ? lt_status_wrap(status, "%s", variable) : LT_OK;
}

static lt_status start_for_command(const char *folder) {
  lt_record_request request = {.folder = folder,
                               .pattern = lt_environment(LT_RECORD_KERNEL_VARIABLE),
                               .launch = 1,
                               .device = -1,
                               .saves_results = true,
                               .saves_all_data = lt_environment(LT_RECORD_ALL_DATA_VARIABLE)};
  LT_TRY(read_variable(LT_RECORD_LAUNCH_VARIABLE, LT_VALUE_COUNT, &request.launch));
  return start(&request);
}

lt_status lt_recording_demand(int64_t device, bool saves_results) {
  if (getauxval(AT_SECURE)) return lt_fail("a program with raised privileges is not recorded");
  const char *folder = lt_environment(LT_RECORD_FOLDER_VARIABLE);
  if (folder) return start_for_command(folder);
  return start(&(lt_record_request){.parent = lt_environment("LIBOMPTARGET_RECORD_DIR"),
                                    .launch = 1,
                                    .device = device,
                                    .saves_results = saves_results});
}

lt_status lt_recording_start(void) {
  uint64_t is_wanted = false, saves_results = true, device = UINT64_MAX;
  if (has_started || getauxval(AT_SECURE)) return LT_OK;
  LT_TRY(read_variable("LIBOMPTARGET_RECORD", LT_VALUE_SWITCH, &is_wanted));
  if (!is_wanted && !lt_environment(LT_RECORD_FOLDER_VARIABLE)) return LT_OK;
  LT_TRY(read_variable("LIBOMPTARGET_RR_SAVE_OUTPUT", LT_VALUE_SWITCH, &saves_results));
  LT_TRY(read_variable("LIBOMPTARGET_RECORD_OUTPUT", LT_VALUE_SWITCH, &saves_results));
  LT_TRY(read_variable("LIBOMPTARGET_RECORD_DEVICE", LT_VALUE_COUNT, &device));
  return lt_recording_demand((int64_t)device, saves_results);
}
