// Prints the trace of a profile that a program has written over.
#include "observe/profile/trace.h"

#include <string.h>

static lt_profile profile;

int main(void) {
  static const char name[] = ";v<int>[\"a\"]\xff\n;x.c;1;1;;";
  memcpy(profile.texts + 1, name, sizeof name);
  memset(profile.texts + sizeof profile.texts - 8, 'x', 8);
  profile.text_bytes = profile.subject_count = UINT32_MAX;
  profile.program = sizeof profile.texts - 4;
  profile.dropped_events = 5;
  profile.subjects[1] = (lt_profile_subject){.name = 1, .site = UINT32_MAX};
  profile.subjects[2] = (lt_profile_subject){.place = 99, .kernel = UINT32_MAX};
  const lt_profile_event events[] = {
      {10, 30, 8, .subject = 1, .kind = LT_WORK_COPY_IN, .waste = 1 << LT_WASTE_ROUND_TRIP_IN},
      {20, 40, .subject = UINT32_MAX, .kind = LT_WORK_KERNEL},
      {5, 50, .subject = 2, .thread = 3, .kind = LT_WORK_CONSTRUCT},
      {1, 2, .kind = 999},
      {1, 2, .device = -1},
      {1, 2, .device = LT_PROFILE_MOST_DEVICES},
      {2, 1, .kind = LT_WORK_FREE}};
  memcpy(profile.events, events, sizeof events);
  profile.event_count = LT_COUNT_OF(events);
  lt_trace_write(stdout, &profile, 0);
  return 0;
}
