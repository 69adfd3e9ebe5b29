// The observer behind LIBOMPTARGET_INFO and __tgt_set_info_flag.
//
// Compared with LLVM 22, Lighter:
// - counts a mapping once for each construct, and prints (update suppressed) for further items
//   in it;
// - prints a construct's final look-ups before its copies back, and firstprivate copies in their
//   item's place;
// - names struct members and firstprivate arrays, where LLVM says unknown or names another
//   variable;
// - omits look-ups for attachments and omp_target_is_present, copies of attached pointers and
//   launch environments, and AMD's second launch line;
// - prints one line for a copy between two CPU devices, and dumps only the construct's device
//   under 0x4.
#include "base/log.h"
#include "base/parse.h"
#include "base/settings.h"
#include "observe/info/arguments.h"
#include "observe/info/entries.h"
#include "observe/info/lookups.h"
#include "observe/info/work.h"
#include "observe/observer.h"

// Those whose tables have been dumped, and are again at the end.
static const lt_watched_device *_Atomic dumped[LT_MOST_DEVICES];

static void begin(lt_activity *activity) {
  if (activity->plan && (lt_info_flags & LT_INFO_ARGUMENTS)) lt_info_say_arguments(activity);
}

static void begin_operation(lt_activity *activity, lt_operation *operation) {
  switch (operation->kind) {
  case LT_OPERATION_COPY_IN:
  case LT_OPERATION_COPY_OUT:
  case LT_OPERATION_COPY_ACROSS:
  case LT_OPERATION_ATTACH:
    lt_info_say_matches(activity, operation->kind == LT_OPERATION_ATTACH ? NULL : operation->item);
    if (lt_info_flags & LT_INFO_COPIES) lt_info_say_copy(activity, operation);
    break;
  case LT_OPERATION_LAUNCH:
    lt_info_say_matches(activity, NULL);
    lt_info_say_parameters(activity);
    if (lt_info_flags & LT_INFO_LAUNCHES) lt_info_say_launch(activity);
    break;
  case LT_OPERATION_FREE:
    lt_info_say_matches(activity, NULL);
    if (activity->plan) lt_info_say_removal(activity, operation);
    break;
  default: break;
  }
}

static void end(lt_activity *activity, bool has_failed) {
  (void)has_failed;
  const lt_watched_device *device = activity->device;
  lt_info_say_matches(activity, NULL);
  lt_info_forget_matches(activity);
  if (!activity->plan || !(lt_info_flags & LT_INFO_TABLE)) return;
  lt_info_dump(lt_info_voice_of(device->number), device, lt_info_place_of(activity).text);
  if ((size_t)device->number < LT_COUNT_OF(dumped)) dumped[device->number] = device;
}

static void finish(LT_UNUSED bool is_idle) {
  for (size_t number = 0; number < LT_COUNT_OF(dumped); number++)
    if (dumped[number] && (lt_info_flags & LT_INFO_TABLE))
      lt_info_dump(lt_info_voice_of((int)number), dumped[number], LT_INFO_NO_PLACE);
}

const lt_watcher *lt_info_set(uint32_t flags) {
  // LLVM's lines come in the order of one operation after another.
  static const lt_watcher info = {.needs = LT_WATCH_ON_ONE_THREAD | LT_WATCH_STEPWISE,
                                  .begin = begin,
                                  .matched = lt_info_note_matches,
                                  .leaving = lt_info_say_leaving,
                                  .end = end,
                                  .begin_operation = begin_operation,
                                  .finish = finish};
  lt_info_flags = flags;
  return &info;
}

// A leading 0 does not make it octal.
static bool parse_flags(const char *text, uint32_t *flags) {
  char *rest;
  long long value = strtoll(text, &rest, strpbrk(text, "xX") ? 16 : 10);
  *flags = (uint32_t)value;
  return rest != text && lt_parse_word(rest, "") && value >= INT32_MIN && value <= UINT32_MAX;
}

const lt_watcher *lt_info_start(void) {
  static const char variable[] = "LIBOMPTARGET_INFO";
  const char *text = lt_environment(variable);
  uint32_t flags = 0;
  if (!text || parse_flags(text, &flags)) return flags ? lt_info_set(flags) : NULL;
  lt_log_warning(NULL, variable,
                 lt_fail("%s: '%.80s' is not a set of bits such as 48, 0x30 or -1, and is ignored",
                         variable, text));
  return NULL;
}
