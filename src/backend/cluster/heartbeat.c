#include "backend/cluster/heartbeat.h"

#include "backend/cluster/messages.h"
#include "base/clock.h"
#include "base/settings.h"

// Fixed, since ranks may have different timeouts.
#define INTERVAL_NS (250 * LT_MILLISECOND)

uint64_t lt_heartbeat_timeout_ns(void) {
  return lt_setting_value(LT_SETTING_CLUSTER_TIMEOUT) * 1000 * LT_MILLISECOND;
}

uint64_t lt_heartbeat_elapsed(uint64_t *last_ns) {
  uint64_t now = lt_now_ns(), elapsed = *last_ns ? now - *last_ns : 0;
  *last_ns = now;
  return LT_MIN(elapsed, INTERVAL_NS / 2);
}

lt_status lt_heartbeat_advance(lt_heartbeat *heartbeat, int rank, uint64_t elapsed_ns) {
  static const uint32_t kind = LT_NOTICE_HEARTBEAT;
  heartbeat->silent_ns += elapsed_ns;
  heartbeat->unsent_ns += elapsed_ns;
  if (lt_heartbeat_timeout_ns() && heartbeat->silent_ns > lt_heartbeat_timeout_ns())
    return lt_fail("nothing has come from it for %d s (--cluster-timeout)",
                   (int)lt_setting_value(LT_SETTING_CLUSTER_TIMEOUT));
  if (heartbeat->unsent_ns < INTERVAL_NS) return LT_OK;
  LT_TRY(lt_mpi_poll(&heartbeat->sent));
  if (heartbeat->sent.is_pending) return LT_OK;
  heartbeat->unsent_ns = 0;
  return lt_mpi_send((lt_route){rank, LT_TAG_NOTICE}, &kind, sizeof kind, &heartbeat->sent);
}
