#include "machine.h"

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

lt_machine_verdict lt_machine_choose(const lt_machine *machine, size_t device,
                                     const lt_image_set *set) {
  lt_machine_device asked = machine->devices.at[device];
  lt_images images = lt_image_set_images(set);
  uint64_t unmet =
      (machine->requirements | set->host.requirements) & ~(asked.meets | LT_REQUIRES_NOTHING);
  const lt_image *best = lt_choice_next(images, asked.target, NULL);
  lt_machine_verdict verdict = {.image = unmet ? NULL : best};
  if (!best) explain_misfit(images, asked.target, &verdict);
  else if (unmet)
    snprintf(verdict.reason, sizeof verdict.reason, "the program requires %s, which %s cannot give",
             lt_requirements_text(unmet).text, lt_target_name(asked.target).text);
  else
    snprintf(verdict.reason, sizeof verdict.reason, "%s", lt_image_fit(best, asked.target).reason);
  return verdict;
}
