#include "runtime/requires.h"

#include "base/log.h"
#include "base/settings.h"
#include "runtime/registry.h"

#include <stdio.h>

enum { BITS = 64 };

// For each bit, how many libraries and threads' calls require it.
static size_t holders[BITS];
static uint64_t required;

// Libraries with kernels, by the bits that they must agree on.
static size_t libraries_with[LT_REQUIRES_OF_ALL_UNITS + 1];

static LT_THREAD_LOCAL lt_unit_requirements calls;

static void count_holder(uint64_t requirements, int change) {
  for (; requirements; requirements &= requirements - 1) {
    int bit = __builtin_ctzl(requirements);
    holders[bit] += (size_t)change;
    required = (required & ~((uint64_t)1 << bit)) | (uint64_t)(holders[bit] != 0) << bit;
  }
}

void lt_requires_note_call(uint64_t requirements) {
  count_holder(requirements & ~calls.of_any, 1);
  lt_units_add(&calls, requirements);
}

uint64_t lt_requires_unmet(const lt_device_traits *traits) {
  return required & ~(traits->meets | LT_REQUIRES_NOTHING);
}

lt_label lt_requires_describe(uint64_t requirements) {
  lt_label name = {"the program"}, label;
  LT_FOR_EACH_LIBRARY(library, 0) {
    if (!(library->requirements.of_any & requirements)) continue;
    name = lt_library_name(library);
    requirements &= library->requirements.of_any;
    break;
  }
  snprintf(label.text, sizeof label.text, "%.180s requires %.120s", name.text,
           lt_requirements_text(requirements).text);
  return label;
}

static uint64_t lacking(int number, uint64_t requirements) {
  return requirements & ~(lt_devices.slots[number].traits.meets | LT_REQUIRES_NOTHING);
}

static lt_status asks_too_much(const char *name, uint64_t requirements, int number) {
  return lt_fail("%s requires %s, which device %d (%s) lacks; that device was offered before the "
                 "requirement was known",
                 name, lt_requirements_text(lacking(number, requirements)).text, number,
                 lt_target_name(lt_devices.slots[number].traits.target).text);
}

lt_status lt_requires_check(const lt_library *library, int number) {
  uint64_t requirements = library->requirements.of_any;
  if (!lacking(number, requirements)) return LT_OK;
  return asks_too_much(lt_library_name(library).text, requirements, number);
}

// `library` is null for calls that belong to none.
static void warn_of_units(const lt_library *library, lt_unit_requirements units) {
  static const char of_units, of_devices;
  uint64_t disputed = units.of_any & ~units.of_all & LT_REQUIRES_OF_ALL_UNITS;
  int number = 0;
  while (number < lt_devices.count && !lacking(number, units.of_any)) number++;
  if (!disputed && number == lt_devices.count) return;
  lt_label name = library ? lt_library_name(library) : (lt_label){"the program"};
  if (number < lt_devices.count)
    lt_log_warning(NULL, library ? library->descriptor : &of_devices,
                   asks_too_much(name.text, units.of_any, number));
  else
    lt_log_warning(NULL, &of_units,
                   lt_fail("the source files of %s disagree: one requires %s and another does not; "
                           "it now holds for all of them",
                           name.text, lt_requirements_text(disputed).text));
}

static size_t terms_of(const lt_library *library) {
  return library->requirements.of_any & LT_REQUIRES_OF_ALL_UNITS;
}

static const lt_library *find_opponent(const lt_library *library) {
  size_t others = 0;
  for (size_t terms = 0; terms < LT_COUNT_OF(libraries_with); terms++)
    if (terms != terms_of(library)) others += libraries_with[terms];
  if (others)
    LT_FOR_EACH_LIBRARY(other, 0)
      if (other->has_kernels && terms_of(other) != terms_of(library)) return other;
  return NULL;
}

static void warn_of_other_libraries(const lt_library *library) {
  static bool has_warned;
  const lt_library *other = has_warned ? NULL : find_opponent(library);
  if (!other) return;
  has_warned = true;
  bool asks_more = terms_of(library) & ~terms_of(other);
  const lt_library *with = asks_more ? library : other, *without = asks_more ? other : library;
  lt_log_warning(NULL, &has_warned,
                 lt_fail("%s requires %s and %s does not, but OpenMP wants them to agree; it now "
                         "holds for both",
                         lt_library_name(with).text,
                         lt_requirements_text(terms_of(with) & ~terms_of(without)).text,
                         lt_library_name(without).text));
}

static lt_unit_requirements take_calls(const lt_library *library) {
  lt_unit_requirements taken = calls;
  count_holder(calls.of_any, -1);
  calls = (lt_unit_requirements){0};
  if (taken.has_units) return taken;
  // The calls of one file come before all its descriptors, of which `lighter wrap` adds more.
  const lt_library *previous = lt_registry_after(library->serial - LT_MIN(library->serial, 2));
  bool inherits = previous != library && previous->states_requirements_by_call &&
                  lt_library_is_beside(previous, (uintptr_t)library->descriptor);
  return inherits ? previous->requirements : taken;
}

static bool meets_all_offered(const lt_library *library) {
  for (int number = 0; number < lt_devices.count; number++)
    if (lacking(number, library->requirements.of_any)) return false;
  return true;
}

void lt_requires_admit(lt_library *library) {
  lt_unit_requirements called = take_calls(library), *units = &library->requirements;
  if (called.has_units) {
    library->states_requirements_by_call = true;
    lt_units_add(units, called.of_any);
    lt_units_add(units, called.of_all);
  }
  count_holder(units->of_any, 1);
  warn_of_units(library, *units);
  if (!library->has_kernels) return;
  if (meets_all_offered(library)) warn_of_other_libraries(library);
  libraries_with[terms_of(library)]++;
}

void lt_requires_withdraw(const lt_library *library) {
  count_holder(library->requirements.of_any, -1);
  if (library->has_kernels) libraries_with[terms_of(library)]--;
}

void lt_requires_settle_calls(void) {
  if (calls.has_units) warn_of_units(NULL, calls);
  calls = (lt_unit_requirements){0};
}

static bool is_zero_copy(const lt_device_traits *traits) {
  if (!(traits->meets & LT_REQUIRES_SHARED_MEMORY)) return false;
  if (traits->target.machine == EM_AMDGPU)
    return traits->target.xnack == LT_FEATURE_ON &&
           (traits->is_apu || lt_setting_value(LT_SETTING_APU_MAPS));
  return lt_setting_value(LT_SETTING_ZERO_COPY) && !lt_machine_is_gpu(traits->target.machine);
}

// Shared memory lasts even when its library goes, as the program may have come to rely on it.
void lt_requires_set_sharing(lt_device *device) {
  if (required & device->traits.meets & LT_REQUIRES_SHARED_MEMORY)
    device->table.sharing = LT_SHARES_UNLESS_CLOSE;
  else if (device->table.sharing == LT_SHARES_NOTHING && is_zero_copy(&device->traits))
    device->table.sharing = LT_SHARES_ALL;
}
