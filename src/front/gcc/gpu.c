#include "front/gcc/gpu.h"

#include "base/log.h"
#include "base/settings.h"
#include "front/gcc/original.h"
#include "host/libgomp/libgomp.h"
#include "image/gcc_images.h"
#include "runtime/checking.h"
#include "runtime/observing.h"

#include <dlfcn.h>

typedef struct {
  lt_object at[16];
  size_t count;
} registrants;

static void note_import(LT_UNUSED lt_object_import import, void *is_found) {
  *(bool *)is_found = true;
}

static bool list_registrant(const lt_object *object, void *argument) {
  registrants *found = argument;
  bool registers = false;
  if (!lt_object_is_image(object))
    lt_object_imports(object, "GOMP_offload_register_ver", note_import, &registers);
  if (registers) found->at[found->count++] = *object;
  return found->count < LT_COUNT_OF(found->at);
}

static bool fits(lt_gcc_image image) {
  int (*count_devices)(int) = (int (*)(int))dlsym(lt_libgomp.handle, "acc_get_num_devices");
  uint64_t kind = image.kind == LT_GCC_NVPTX ? LT_KIND_CUDA : LT_KIND_HSA;
  return (lt_setting_peek(LT_SETTING_DEVICES) & kind) && count_devices &&
         count_devices(image.kind) > 0;
}

static bool has_fitting_image(const lt_object *object) {
  static const char topic;
  lt_gcc_original original = {.object = *object};
  lt_gcc_images images = {0};
  lt_status status = lt_gcc_original_open(&original);
  if (!status) status = lt_gcc_images_find(&original.elf, &images);
  lt_status_free(status); // it is met again when the twin is made
  lt_gcc_original_close(&original);
  for (size_t i = 0; i < images.count; i++) {
    if (!fits(images.at[i])) continue;
    lt_log_warning(
        NULL, &topic,
        lt_fail("'%s' has an image from GCC for this machine's GPU (%s), which Lighter "
                "does not run, so it is left to libgomp; --devices cpu uses a CPU device",
                lt_gcc_original_name(&original), lt_gcc_image_target(images.at[i])));
    return true;
  }
  return false;
}

bool lt_gcc_gpu_is_for_libgomp(void) {
  registrants found = {0};
  if (lt_checking_is_wanted() || lt_environment(LT_PROFILE_VARIABLE) ||
      lt_setting_peek(LT_SETTING_ISOLATED) || lt_setting_peek(LT_SETTING_CLUSTER))
    return false;
  lt_objects_visit(list_registrant, &found);
  for (size_t i = 0; i < found.count; i++)
    if (has_fitting_image(&found.at[i])) return true;
  return false;
}
