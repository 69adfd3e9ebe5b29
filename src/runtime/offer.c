#include "runtime/offer.h"

#include "base/log.h"
#include "base/settings.h"
#include "base/usage.h"
#include "host/host.h"
#include "runtime/checking.h"
#include "runtime/driver.h"
#include "runtime/requires.h"

typedef struct {
  int index;
  lt_device_traits traits;
  uint64_t checked_through; // no library up to this serial number has an image for it
  bool is_offered;
} candidate;

typedef LT_VECTOR(candidate) candidates;

// Parallel to lt_backends, and guarded by the registry's lock.
static struct {
  const lt_backend *backend; // once its devices have been counted
  uint64_t checked_through;  // no library up to this serial number has an image of its machine
  candidates devices;
} kinds[LT_MOST_BACKENDS];

_Atomic uint64_t lt_offer_generation;
static lt_status settings_failure;

static void start(void) {
  lt_usage_report();
  lt_settings_warn_of_strays(false);
  settings_failure = lt_settings_load();
}

static bool has_images_of_kind(size_t kind) {
  uint16_t machine = lt_backends[kind]->machine;
  LT_FOR_EACH_LIBRARY(library, kinds[kind].checked_through) {
    LT_FOR_EACH(const lt_image, image, library->images)
      if (machine == EM_NONE || image->target.machine == machine) return true;
    kinds[kind].checked_through = library->serial;
  }
  return false;
}

static lt_status list_devices(const lt_backend *backend, candidates *found) {
  int count = backend->count_devices();
  if (!LT_VECTOR_RESERVE(*found, (size_t)count)) return lt_out_of_memory();
  for (int index = 0; index < count; index++)
    LT_VECTOR_NEXT(*found) = (candidate){.index = index, .traits = backend->traits(index)};
  return LT_OK;
}

// A back end and its driver may be loaded here, so the lock is let go and threads may race.
static lt_status survey(size_t kind) {
  const lt_backend *backend = lt_backends[kind];
  candidates found = {0};
  lt_registry_unlock();
  bool lacks_driver = false;
  lt_status status = lt_driver_load(backend, &lacks_driver);
  if (!status && !lacks_driver) status = lt_backend_load(backend, &backend);
  if (!status && !lacks_driver) status = list_devices(backend, &found);
  lt_registry_lock();
  if (!status && !kinds[kind].backend) {
    kinds[kind].devices = found;
    kinds[kind].backend = backend;
  } else {
    LT_VECTOR_FREE(found);
  }
  return status;
}

// Starting a GPU's driver takes long, so it waits for code that could use it.
static lt_status survey_machine(bool wholly) {
  for (size_t kind = 0; lt_backends[kind]; kind++)
    if (!kinds[kind].backend && lt_setting_allows_kind(lt_backends[kind]->kind) &&
        (wholly || has_images_of_kind(kind)))
      LT_TRY(survey(kind));
  return LT_OK;
}

static bool has_image_for(candidate *device) {
  LT_FOR_EACH_LIBRARY(library, device->checked_through) {
    if (lt_library_runs_on(library, device->traits.target)) return true;
    device->checked_through = library->serial;
  }
  return false;
}

static bool has_no_code_yet(void) { return lt_devices.count == 0 && !lt_registry_after(0); }

static void warn_of_surplus(void) {
  lt_log_warning(NULL, &lt_devices,
                 lt_fail("there are more devices than the limit of %d; the rest are not offered",
                         LT_MOST_DEVICES));
}

static void number_devices(void) {
  bool offers_all = has_no_code_yet();
  int count = lt_devices.count;
  for (size_t kind = 0; lt_backends[kind]; kind++) {
    LT_FOR_EACH(candidate, device, kinds[kind].devices) {
      if (device->is_offered || lt_requires_unmet(&device->traits) ||
          !(offers_all || has_image_for(device)))
        continue;
      if (count == LT_MOST_DEVICES) {
        warn_of_surplus();
        break;
      }
      device->is_offered = true;
      lt_devices.slots[count++] =
          (lt_device_slot){kinds[kind].backend, device->index, device->traits, NULL};
    }
  }
  lt_devices.count = count;
}

static lt_status prepare_backends(void) {
  LT_TRY(lt_checking_start());
  for (const lt_backend *const *listed = lt_backends; *listed; listed++) {
    const lt_backend *backend = NULL;
    if ((*listed)->machine != EM_NONE || !lt_setting_allows_kind((*listed)->kind)) continue;
    LT_TRY(lt_backend_load(*listed, &backend));
    if (backend->prepare) LT_TRY(backend->prepare());
  }
  return LT_OK;
}

lt_status lt_offer_renew(void) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, start);
  if (settings_failure) return lt_fail("%s", lt_status_text(settings_failure));
  bool is_disabled = lt_host.policy() == LT_POLICY_DISABLED;
  if (!is_disabled) LT_TRY(prepare_backends());
  lt_status status = LT_OK;
  lt_registry_lock();
  if (!is_disabled) lt_requires_settle_calls();
  for (uint64_t generation = 0; !is_disabled && !status && generation != lt_registry_generation;) {
    generation = lt_registry_generation;
    status = survey_machine(has_no_code_yet());
  }
  if (!status) {
    number_devices();
    lt_offer_generation = lt_registry_generation;
  }
  lt_registry_unlock();
  return status;
}

lt_status lt_offer_preview(void) {
  lt_registry_lock();
  lt_status status = survey_machine(has_no_code_yet());
  if (!status) number_devices();
  lt_registry_unlock();
  return status;
}

static lt_status explain(const lt_library *library, const lt_target *devices, size_t count) {
  lt_label name = lt_library_name(library);
  if (library->unusable_image)
    return lt_fail("a device image of %s cannot be used: %s", name.text,
                   lt_status_text(library->unusable_image));
  return lt_status_wrap(lt_choice_explain_misfit(lt_library_images(library), devices, count),
                        "no image of %s fits", name.text);
}

lt_status lt_offer_explain_misfit(const lt_library *library, int number) {
  for (int other = 0; other < lt_devices.count; other++)
    if (lt_library_runs_on(library, lt_devices.slots[other].traits.target))
      return lt_status_wrap(explain(library, &lt_devices.slots[number].traits.target, 1),
                            "it can run on device %d, but not here", other);
  return explain(library, &lt_devices.slots[number].traits.target, 1);
}

static lt_status explain_empty_machine(bool *is_chosen) {
  if (lt_setting_allows_kind("cluster"))
    return lt_fail("no rank of the job has a device that its settings let it offer");
  *is_chosen = lt_setting_allows_kind("cpu") || lt_setting_allows_kind("isolated");
  if (*is_chosen) return lt_fail("LIGHTER_CPU_DEVICES is 0");
  return lt_fail("LIGHTER_DEVICES is '%.80s', and the machine has no such device",
                 lt_environment(lt_settings[LT_SETTING_DEVICES].variable));
}

static lt_status explain_machine(bool *is_chosen) {
  enum { MOST_NAMED = 16 };
  lt_target targets[MOST_NAMED];
  lt_list_text lacking = {.separator = ", "};
  size_t count = 0;
  uint64_t unmet = 0;
  for (size_t kind = 0; lt_backends[kind]; kind++) {
    LT_FOR_EACH(candidate, device, kinds[kind].devices) {
      lt_target target = device->traits.target;
      if (count < MOST_NAMED && (count == 0 || strcmp(lt_target_name(targets[count - 1]).text,
                                                      lt_target_name(target).text) != 0))
        targets[count++] = target;
      if (!has_no_code_yet() && !has_image_for(device)) continue;
      unmet |= lt_requires_unmet(&device->traits);
      lt_list_add(&lacking, "%s", lt_target_name(target).text);
    }
  }
  if ((unmet & LT_REQUIRES_SHARED_MEMORY) && lt_setting_allows_kind("isolated"))
    return lt_fail("%s, which an isolated device cannot give: it does not see the host's memory",
                   lt_requires_describe(LT_REQUIRES_SHARED_MEMORY).text);
  if ((unmet & LT_REQUIRES_SHARED_MEMORY) && lt_setting_allows_kind("cluster"))
    return lt_fail("%s, which another rank's device cannot give: it does not see the host's memory",
                   lt_requires_describe(LT_REQUIRES_SHARED_MEMORY).text);
  if (unmet)
    return lt_fail("%s, which the machine's %s cannot give", lt_requires_describe(unmet).text,
                   lacking.text);
  const lt_library *library = lt_registry_after(0);
  if (count == 0 || !library) return explain_empty_machine(is_chosen);
  return explain(library, targets, count);
}

lt_status lt_offer_explain_none(bool *is_chosen) {
  *is_chosen = lt_host.policy() == LT_POLICY_DISABLED;
  if (*is_chosen) return lt_fail("OMP_TARGET_OFFLOAD is disabled");
  lt_registry_lock();
  lt_status status = survey_machine(true);
  if (!status) status = explain_machine(is_chosen);
  lt_registry_unlock();
  return status;
}
