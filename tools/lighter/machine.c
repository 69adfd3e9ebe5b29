#include "machine.h"

#include "jit/installed.h"
#include "runtime/offer.h"

#include <stdio.h>

static lt_status add_device(lt_machine *machine, lt_machine_device device) {
  if (machine->devices.count == LT_MOST_DEVICES)
    return lt_fail("there are more devices than the limit of %d", LT_MOST_DEVICES);
  if (!LT_VECTOR_RESERVE(machine->devices, 1)) return lt_out_of_memory();
  LT_VECTOR_NEXT(machine->devices) = device;
  return LT_OK;
}

lt_status lt_machine_add_local(lt_machine *machine) {
  LT_TRY(lt_offer_devices());
  for (int number = 0; number < lt_devices.count; number++) {
    const lt_device_traits *traits = &lt_devices.slots[number].traits;
    LT_TRY(add_device(machine, (lt_machine_device){traits->target, traits->meets}));
  }
  return LT_OK;
}

lt_status lt_machine_add(lt_machine *machine, const char *architecture) {
  lt_target target;
  LT_TRY(lt_target_parse(architecture, &target));
  return add_device(machine, (lt_machine_device){target, lt_requirements_possible(target)});
}

lt_status lt_machine_add_list(lt_machine *machine, const char *list) {
  for (const char *item = list;; item++) {
    char architecture[sizeof(lt_target_text)];
    size_t length = strcspn(item, ",");
    snprintf(architecture, sizeof architecture, "%.*s", (int)length, item);
    LT_TRY(lt_machine_add(machine, architecture));
    item += length;
    if (!*item) return LT_OK;
  }
}

static void explain_misfit(lt_images images, lt_target device, lt_machine_verdict *verdict) {
  lt_list_text near_misses = {.separator = "; "};
  for (size_t i = 0; i < images.count; i++)
    if (images.at[i].target.machine == device.machine)
      lt_list_add(&near_misses, "%s: %s", lt_target_name(images.at[i].target).text,
                  lt_image_fit(&images.at[i], device).reason);
  lt_status misfit = lt_choice_explain_misfit(images, &device, 1);
  snprintf(verdict->reason, sizeof verdict->reason, *near_misses.text ? "%.700s (%s)" : "%.700s%s",
           lt_status_text(misfit), near_misses.text);
  lt_status_free(misfit);
}

// Without an LLVM that can compile it, bitcode gives way to the next image, as it does in a run.
static const lt_image *choose(lt_images images, lt_target device, lt_status *lack, char *llvm) {
  const lt_image *image = NULL;
  while ((image = lt_choice_next(images, device, image)) && image->format == LT_IMAGE_BITCODE &&
         !image->awaits_link) {
    lt_status status = lt_llvm_find(image->bytes, NULL, llvm);
    if (!status) break;
    lt_status_free(*lack);
    *lack = status;
  }
  return image;
}

static void explain_fit(lt_images images, lt_target device, const lt_image *best, const char *llvm,
                        lt_machine_verdict *verdict) {
  bool is_bitcode = best->format == LT_IMAGE_BITCODE, has_rival = false;
  for (const lt_image *other = best; (other = lt_choice_next(images, device, other));)
    has_rival |= !best->awaits_link && (other->format == LT_IMAGE_BITCODE) != is_bitcode;
  bool names_llvm = is_bitcode && !best->awaits_link;
  snprintf(verdict->reason, sizeof verdict->reason, "%s%s%.400s%s",
           lt_image_fit(best, device).reason, names_llvm ? " by " : "", names_llvm ? llvm : "",
           !has_rival   ? ""
           : is_bitcode ? "; LIGHTER_PREFER_BITCODE puts it before the native image"
                        : "; it comes before the bitcode unless LIGHTER_PREFER_BITCODE is on");
}

lt_machine_verdict lt_machine_choose(const lt_machine *machine, size_t device,
                                     const lt_image_set *set) {
  lt_machine_device asked = machine->devices.at[device];
  lt_images images = lt_image_set_images(set);
  uint64_t unmet =
      (machine->requirements | set->host.requirements) & ~(asked.meets | LT_REQUIRES_NOTHING);
  char llvm[PATH_MAX] = "";
  lt_status lack = LT_OK;
  const lt_image *best = choose(images, asked.target, &lack, llvm);
  lt_machine_verdict verdict = {.image = unmet ? NULL : best};
  if (!best && lack) snprintf(verdict.reason, sizeof verdict.reason, "%s", lt_status_text(lack));
  else if (!best) explain_misfit(images, asked.target, &verdict);
  else if (unmet)
    snprintf(verdict.reason, sizeof verdict.reason, "the program requires %s, which %s cannot give",
             lt_requirements_text(unmet).text, lt_target_name(asked.target).text);
  else explain_fit(images, asked.target, best, llvm, &verdict);
  lt_status_free(lack);
  return verdict;
}
