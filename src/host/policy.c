#include "host/policy.h"

#include "base/parse.h"
#include "base/settings.h"

#include <limits.h>

const lt_ident lt_no_ident = {.flags = LT_IDENT_KMPC, .site = ";unknown;unknown;0;0;;"};

lt_policy lt_host_policy(void) {
  if (__kmpc_get_target_offload) return (lt_policy)__kmpc_get_target_offload();
  const char *text = lt_environment("OMP_TARGET_OFFLOAD");
  if (text && lt_parse_word(text, "disabled")) return LT_POLICY_DISABLED;
  return text && lt_parse_word(text, "mandatory") ? LT_POLICY_MANDATORY : LT_POLICY_DEFAULT;
}

int lt_host_default_device_from_environment(void) {
  const char *text = lt_environment("OMP_DEFAULT_DEVICE");
  uint64_t number;
  return text && lt_parse_count(text, &number) ? (int)LT_MIN(number, INT_MAX) : 0;
}
