#include "offer.h"

#include "backend/cpu/cpu.h"
#include "backend/cuda/cuda.h"
#include "backend/hsa/hsa.h"
#include "base/settings.h"

#include <stdio.h>
#include <unistd.h>

static void add_devices(lt_rank_offer *offer, const lt_backend *backend, size_t most) {
  int present = lt_setting_allows_kind(backend->kind) ? backend->count_devices() : 0;
  for (int index = 0; index < present && offer->count < most; index++) {
    lt_greeted_device *told = &offer->greeting.devices[offer->count];
    told->traits = backend->traits(index);
    backend->describe(index, &told->info);
    offer->devices[offer->count++] =
        (lt_served_device){.backend = backend, .index = index, .checks_ranges = true};
  }
}

size_t lt_rank_offer_make(lt_rank_offer *offer) {
  lt_greeting *greeting = &offer->greeting;
  snprintf(greeting->version, sizeof greeting->version, "%s", LT_CLUSTER_VERSION);
  gethostname(greeting->host, sizeof greeting->host - 1);
  lt_status status = lt_settings_load();
  if (status) {
    snprintf(greeting->failure, sizeof greeting->failure, "%s", lt_status_text(status));
    lt_status_free(status);
  } else {
    add_devices(offer, &lt_cuda_backend, LT_WORKER_MOST_DEVICES - 1);
    add_devices(offer, &lt_hsa_backend, LT_WORKER_MOST_DEVICES - 1);
    offer->gpu_count = offer->count;
    add_devices(offer, &lt_cpu_backend, offer->count + 1);
  }
  return offsetof(lt_greeting, devices) + offer->count * sizeof *greeting->devices;
}
