#include "observe/info/arguments.h"

#include "observe/info/line.h"

static const char *word_for(uint32_t type, size_t size) {
  static const char *const directions[] = {
      [LT_ITEM_TO] = "to", [LT_ITEM_FROM] = "from", [LT_ITEM_TO | LT_ITEM_FROM] = "tofrom"};
  const char *direction = directions[type & (LT_ITEM_TO | LT_ITEM_FROM)];
  if (type & LT_ITEM_ATTACH) return type & LT_ITEM_ALWAYS ? "attach:always" : "attach";
  if (direction) return direction;
  if (type & LT_ITEM_PRIVATE) return "private";
  if (type & LT_ITEM_LITERAL) return "firstprivate";
  return size ? "alloc" : "use_address";
}

static void say_heading(lt_info_voice voice, const lt_activity *construct) {
  // "being" is LLVM's spelling.
  static const char *const openings[] = {
      [LT_CONSTRUCT_TARGET] = "Entering OpenMP kernel",
      [LT_CONSTRUCT_ENTER] = "Entering OpenMP data region with being",
      [LT_CONSTRUCT_EXIT] = "Exiting OpenMP data region with end",
      [LT_CONSTRUCT_UPDATE] = "Updating data within the OpenMP data region with update"};
  const char *form = construct->is_deferred ? "_nowait_mapper" : "_mapper";
  lt_info_say(voice, "%s%s at %s with %zu arguments:", openings[construct->plan->kind],
              construct->launch ? "" : form, lt_info_place_of(construct).text,
              construct->given.count);
}

void lt_info_say_arguments(const lt_activity *construct) {
  const lt_item_list *given = &construct->given;
  lt_info_voice voice = lt_info_voice_of(construct->device->number);
  say_heading(voice, construct);
  for (size_t i = 0; i < given->count; i++) {
    lt_item item = given->read(given->list, i);
    lt_info_say(voice, "%s(%s)[%td] %s", word_for(item.flags, item.size),
                lt_info_name(item.name).text, (ptrdiff_t)item.size,
                item.flags & LT_ITEM_IMPLICIT ? "(implicit)" : "");
  }
}
