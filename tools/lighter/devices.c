// `lighter devices`
#include "base/settings.h"
#include "cluster.h"
#include "command.h"
#include "json_writer.h"
#include "runtime/offer.h"

#include <string.h>
#include <unistd.h>

enum { JSON_VERSION = 1 };

static const lt_syntax syntax = {
    "devices",
    "[OPTION...]\n\n"
    "Lists the devices that a program will see, by their OpenMP device numbers.",
    .operands = LT_TAKES_NOTHING};

static lt_device_info describe(const lt_device_slot *slot) {
  lt_device_info info = {0};
  slot->backend->describe(slot->index, &info);
  if (!info.rank) gethostname(info.host, sizeof info.host - 1);
  return info;
}

static bool is_cluster(void) { return lt_setting_value(LT_SETTING_CLUSTER); }

static const char *kind_of(const lt_device_slot *slot) {
  return is_cluster() ? lt_target_kind(slot->traits.target) : slot->backend->kind;
}

// A processor's `arch` has no level, so that it is the same on every machine of its kind.
static lt_target_text arch_of(const lt_device_slot *slot) {
  lt_target target = slot->traits.target;
  if (lt_machine_is_cpu(target.machine)) target.level = 1;
  target.xnack = target.sramecc = LT_FEATURE_ANY;
  return lt_target_name(target);
}

static void print_table(int count) {
  if (count == 0) {
    bool is_chosen;
    lt_status why = lt_offer_explain_none(&is_chosen);
    printf("No devices: %s.\n", lt_status_text(why));
    lt_status_free(why);
    return;
  }
  int uid_width = 8, host_width = 4;
  for (int number = 0; number < count; number++) {
    uid_width = LT_MAX(uid_width, (int)strlen(lt_devices.slots[number].traits.uid));
    if (is_cluster())
      host_width = LT_MAX(host_width, (int)strlen(describe(&lt_devices.slots[number]).host));
  }
  printf("%-6s  ", "DEVICE");
  if (is_cluster()) printf("%-*s  %4s  ", host_width, "HOST", "RANK");
  printf("%-4s  %-*s  %-8s  %5s  %10s  %s\n", "KIND", uid_width, "UID", "ARCH", "CORES", "MEMORY",
         "NAME");
  for (int number = 0; number < count; number++) {
    const lt_device_slot *slot = &lt_devices.slots[number];
    lt_device_info info = describe(slot);
    printf("%-6d  ", number);
    if (is_cluster()) printf("%-*s  %4d  ", host_width, info.host, info.rank);
    printf("%-4s  %-*s  %-8s  %5d  %6.1f GiB  %s\n", kind_of(slot), uid_width, slot->traits.uid,
           arch_of(slot).text, info.compute_units, (double)info.memory_bytes / (double)LT_GIB,
           info.name);
  }
}

static json_t *device_of(int number) {
  const lt_device_slot *slot = &lt_devices.slots[number];
  lt_device_info info = describe(slot);
  json_t *place = is_cluster() ? LT_JSON_OBJECT({"host", lt_json_text(info.host)},
                                                {"rank", json_integer(info.rank)})
                               : json_object();
  return LT_JSON_OBJECT(
      {"number", json_integer(number)}, {NULL, place}, {"kind", lt_json_text(kind_of(slot))},
      {"uid", lt_json_text(slot->traits.uid)}, {"arch", lt_json_text(arch_of(slot).text)},
      {"target", lt_json_text(lt_target_name(slot->traits.target).text)},
      {"name", lt_json_text(info.name)}, {"compute_units", json_integer(info.compute_units)},
      {"memory_bytes", lt_json_count(info.memory_bytes)});
}

static lt_status print_json(int count) {
  lt_json_writer json = {.out = stdout};
  lt_json_open(&json, NULL, "{");
  lt_json_put(&json, "version", json_integer(JSON_VERSION));
  lt_json_open(&json, "devices", "[");
  for (int number = 0; number < count; number++) lt_json_put(&json, NULL, device_of(number));
  lt_json_close(&json, "]");
  return lt_json_finish(&json);
}

static int list_devices(char **arguments) {
  bool as_json = lt_options_read(&syntax, arguments).values[LT_OPTION_DEVICES_JSON];
  lt_status status = lt_settings_load();
  if (!status) status = lt_cluster_begin();
  if (!status) status = lt_offer_devices();
  if (status) return lt_terminal_fail(status);
  int count = lt_devices.count;
  if (as_json) status = print_json(count);
  else print_table(count);
  return status ? lt_terminal_fail(status) : lt_command_finish_output();
}

int lt_command_devices(char **arguments) {
  int result = list_devices(arguments);
  lt_cluster_end();
  return result;
}
