#include "image/choice.h"

#include "base/list_text.h"
#include "base/settings.h"

#include <limits.h>

static unsigned rank_of(const lt_image *image, lt_target device) {
  unsigned rank = lt_image_fit(image, device).rank;
  bool is_bitcode = image->format == LT_IMAGE_BITCODE && !image->awaits_link;
  bool is_preferred = is_bitcode == (lt_setting_peek(LT_SETTING_PREFER_BITCODE) != 0);
  return rank && is_preferred ? rank + UINT_MAX / 2 : rank;
}

const lt_image *lt_choice_next(lt_images images, lt_target device, const lt_image *previous) {
  unsigned ceiling = previous ? rank_of(previous, device) : UINT_MAX, best_rank = 0;
  const lt_image *best = NULL;
  for (size_t i = 0; i < images.count; i++) {
    const lt_image *image = &images.at[i];
    unsigned rank = rank_of(image, device);
    if (rank <= best_rank || rank > ceiling || (rank == ceiling && image <= previous)) continue;
    best = image;
    best_rank = rank;
  }
  return best;
}

// The image that most nearly fits; zeroed if none is even for the device's machine.
static lt_target find_rival(lt_images images, lt_target device) {
  lt_target rival = {0};
  for (size_t i = 0; i < images.count; i++) {
    lt_target target = images.at[i].target;
    if (target.machine == device.machine &&
        (!rival.machine || strcmp(target.processor, device.processor) == 0))
      rival = target;
  }
  return rival;
}

lt_status lt_choice_explain_misfit(lt_images images, const lt_target *devices,
                                   size_t device_count) {
  lt_list_text held = {.separator = ", "}, present = held, flags = {.separator = " or "};
  for (size_t i = 0; i < images.count; i++) {
    const lt_image *image = &images.at[i];
    bool is_bitcode = image->format == LT_IMAGE_BITCODE && !image->awaits_link;
    lt_list_add(&held, "%s%s", lt_target_name(image->target).text,
                is_bitcode ? " as LLVM bitcode" : "");
  }
  for (size_t i = 0; i < device_count; i++) {
    lt_list_add(&present, "%s", lt_target_name(devices[i]).text);
    lt_list_add(&flags, "%s", lt_target_flag(devices[i], find_rival(images, devices[i])).text);
  }
  return lt_fail("it was built for %s, and the machine has %s%s%s", lt_list_or(&held, "no device"),
                 lt_list_or(&present, "no device"), device_count ? "; build it with " : "",
                 flags.text);
}
