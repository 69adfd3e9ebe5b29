#include "host/icv.h"

#include "base/parse.h"
#include "base/settings.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>

enum { SCHEDULE_STATIC = 1, DEFAULT_ALLOCATOR = 1 };
#define SCHEDULE_MONOTONIC 0x80000000U

static const char *device_variable(const char *name, int device_number) {
  char numbered[32], variable[96];
  snprintf(numbered, sizeof numbered, "_DEV_%d", device_number);
  const char *const suffixes[] = {numbered, "_DEV", "_ALL", ""};
  for (size_t i = 0; i < LT_COUNT_OF(suffixes); i++) {
    snprintf(variable, sizeof variable, "%s%s", name, suffixes[i]);
    const char *text = lt_environment(variable);
    if (text) return text;
  }
  return NULL;
}

// The host's runtime warns of bad values itself; here they count as unset.
static int leading_count(const char *text, int otherwise) {
  uint64_t count;
  return text && lt_parse_leading_count(text, &count) ? (int)LT_MIN(count, INT_MAX) : otherwise;
}

int lt_icvs_initial_count(const char *variable, int device_number) {
  return leading_count(device_variable(variable, device_number), 0);
}

size_t lt_icvs_initial_stack_size(int device_number) {
  const char *text = device_variable("OMP_STACKSIZE", device_number);
  uint64_t size = 0;
  if (!text) return 0;
  if (lt_parse_count(text, &size)) return LT_MIN(size, SIZE_MAX / 2 / LT_KIB) * LT_KIB;
  return lt_parse_size(text, &size) ? LT_MIN(size, SIZE_MAX / 2) : 0;
}

static int switch_value(const char *text, int otherwise) {
  uint64_t value;
  return text && lt_parse_switch(text, &value) ? (int)value : otherwise;
}

// 1 + the index of the first word that occurs in `text`, or 0.
static unsigned find_word(const char *text, const char *const *words, size_t count) {
  for (unsigned i = 0; text && i < count; i++)
    if (strcasestr(text, words[i])) return i + 1;
  return 0;
}

static void read_schedule(const char *text, lt_task_icvs *icvs) {
  static const char *const kinds[] = {"static", "dynamic", "guided", "auto"};
  unsigned kind = find_word(text, kinds, LT_COUNT_OF(kinds));
  icvs->schedule = kind ? kind : SCHEDULE_STATIC;
  if (!kind) return;
  if (strcasestr(text, "monotonic") && !strcasestr(text, "nonmonotonic"))
    icvs->schedule |= SCHEDULE_MONOTONIC;
  const char *comma = strchr(text, ',');
  icvs->chunk = leading_count(comma ? comma + 1 : NULL, kind != SCHEDULE_STATIC);
}

static uintptr_t read_allocator(const char *text) {
  static const char *const names[] = {"omp_default_mem", "omp_large_cap", "omp_const",
                                      "omp_high_bw",     "omp_low_lat",   "omp_cgroup",
                                      "omp_pteam",       "omp_thread"};
  unsigned handle = find_word(text, names, LT_COUNT_OF(names));
  return handle ? handle : DEFAULT_ALLOCATOR;
}

static int read_max_active_levels(int device_number, const char *threads) {
  const char *binding = lt_environment("OMP_PROC_BIND");
  bool lists_levels = (threads && strchr(threads, ',')) || (binding && strchr(binding, ','));
  bool nests = switch_value(lt_environment("OMP_NESTED"), lists_levels);
  return leading_count(device_variable("OMP_MAX_ACTIVE_LEVELS", device_number),
                       nests ? INT_MAX : 1);
}

lt_policy lt_icvs_initial_policy(void) {
  const char *text = lt_environment("OMP_TARGET_OFFLOAD");
  if (text && lt_parse_word(text, "disabled")) return LT_POLICY_DISABLED;
  return text && lt_parse_word(text, "mandatory") ? LT_POLICY_MANDATORY : LT_POLICY_DEFAULT;
}

int lt_icvs_initial_default_device(void) {
  const char *text = lt_environment("OMP_DEFAULT_DEVICE");
  uint64_t number;
  return text && lt_parse_count(text, &number) ? (int)LT_MIN(number, INT_MAX) : 0;
}

void lt_icvs_initial(int device_number, int processors, lt_initial_icvs *icvs) {
  const char *threads = device_variable("OMP_NUM_THREADS", device_number);
  int thread_count = leading_count(threads, 0);
  int dynamic = switch_value(device_variable("OMP_DYNAMIC", device_number), -1);
  *icvs = (lt_initial_icvs){
      .task = {.threads = thread_count ? thread_count : processors,
               .dynamic = dynamic == 1,
               .max_active_levels = read_max_active_levels(device_number, threads),
               .default_device = lt_icvs_initial_default_device(),
               .allocator = read_allocator(device_variable("OMP_ALLOCATOR", device_number))},
      .thread_limit = lt_icvs_initial_count("OMP_THREAD_LIMIT", device_number),
      .teams = lt_icvs_initial_count("OMP_NUM_TEAMS", device_number),
      .teams_thread_limit = lt_icvs_initial_count("OMP_TEAMS_THREAD_LIMIT", device_number),
      .dynamic_is_forbidden = dynamic == 0};
  read_schedule(device_variable("OMP_SCHEDULE", device_number), &icvs->task);
}
