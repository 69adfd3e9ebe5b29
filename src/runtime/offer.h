// Which of the machine's devices the program gets, and with which numbers.
#ifndef LIGHTER_RUNTIME_OFFER_H
#define LIGHTER_RUNTIME_OFFER_H

#include "runtime/device.h"
#include "runtime/registry.h"

extern _Atomic uint64_t lt_offer_generation; // of the registry, when the offer was last made

LT_MUST_USE lt_status lt_offer_renew(void);

// Numbers the devices that meet the requirements and that registered code can run on, or all of
// them while there is no code. Those that have a number keep it, and lt_devices has the result.
static inline LT_MUST_USE lt_status lt_offer_devices(void) {
  return lt_offer_generation == lt_registry_generation ? LT_OK : lt_offer_renew();
}

// The same numbers, for a process that will use no device: it reports no use, starts no checker and
// joins no cluster. Follows lt_settings_load.
LT_MUST_USE lt_status lt_offer_preview(void);

// After an offer of no devices. `*is_chosen` tells whether the user's settings asked for that.
LT_FAILURE lt_status lt_offer_explain_none(bool *is_chosen);

// For a library that has no image for the device with that number. Under the registry's lock.
LT_FAILURE lt_status lt_offer_explain_misfit(const lt_library *library, int number);

#endif
