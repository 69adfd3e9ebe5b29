#include "observe/info/work.h"

#include "observe/blocks.h"
#include "observe/info/line.h"

// A copy may start within a variable, and a pointer's new value comes from no variable at all.
static lt_label name_global(const lt_activity *activity, const lt_operation *copy) {
  if (activity->plan)
    LT_FOR_EACH(const lt_touch, touch, activity->plan->touches)
      if (touch->entry && touch->entry->kind != LT_ENTRY_COUNTED &&
          lt_entry_holds(touch->entry, copy->device - touch->entry->offset, 1))
        return activity->device->name_global(touch->entry->begin);
  return activity->device->name_global(copy->host);
}

// LLVM names a copy after its mapping, not after its clause. A struct's member keeps its own.
static lt_label name_of(const lt_activity *activity, const lt_operation *copy) {
  lt_block_record block = {0};
  if (!lt_blocks_find(activity->device->record, copy->device, &block) && !copy->name) {
    lt_label symbol = name_global(activity, copy);
    if (*symbol.text) return symbol;
  }
  bool is_member =
      block.name && copy->name && copy->size < block.size &&
      strcmp(lt_source_variable(block.name).text, lt_source_variable(copy->name).text) != 0;
  return lt_info_name(block.name && !is_member ? block.name : copy->name);
}

void lt_info_say_copy(const lt_activity *activity, const lt_operation *copy) {
  lt_info_voice voice = lt_info_voice_of(activity->device->number);
  lt_label name = name_of(activity, copy);
  for (size_t row = 0; row < copy->rows.count; row++) {
    size_t to = row * copy->rows.to_pitch, from = row * copy->rows.from_pitch;
    if (copy->kind == LT_OPERATION_COPY_OUT)
      lt_info_say(voice,
                  "Copying data from device to host, TgtPtr=" LT_INFO_ADDRESS
                  ", HstPtr=" LT_INFO_ADDRESS ", Size=%zu, Name=%s",
                  copy->device + from, copy->host + to, copy->size, name.text);
    else if (copy->kind == LT_OPERATION_COPY_ACROSS)
      lt_info_say(voice,
                  "Copying data from device to device, SrcPtr=" LT_INFO_ADDRESS
                  ", TgtPtr=" LT_INFO_ADDRESS ", Size=%zu, Name=%s",
                  copy->host + from, copy->device + to, copy->size, name.text);
    else
      lt_info_say(voice,
                  "Copying data from host to device, HstPtr=" LT_INFO_ADDRESS
                  ", TgtPtr=" LT_INFO_ADDRESS ", Size=%zu, Name=%s",
                  copy->host + from, copy->device + to, copy->size, name.text);
  }
}

void lt_info_say_launch(const lt_activity *construct) {
  const lt_watched_device *device = construct->device;
  lt_launch_shape shape = {{1, 1, 1}, {1, 1, 1}, "Generic"};
  lt_status failure = device->backend->launch_shape
                          ? device->backend->launch_shape(construct->launch, &shape)
                          : LT_OK;
  // The launch will fail in the same way, and say so.
  if (failure) lt_status_free(failure);
  else
    lt_info_say((lt_info_voice){"\"PluginInterface\"", device->number},
                "Launching kernel %s with [%u,%u,%u] blocks and [%u,%u,%u] threads in %s mode",
                construct->kernel_name ? construct->kernel_name : "unknown", shape.teams[0],
                shape.teams[1], shape.teams[2], shape.threads[0], shape.threads[1],
                shape.threads[2], shape.mode);
}
