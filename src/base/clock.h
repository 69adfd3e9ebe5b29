// The monotonic clock, which all processes of a machine share.
#ifndef LIGHTER_BASE_CLOCK_H
#define LIGHTER_BASE_CLOCK_H

#include <stdint.h>
#include <time.h>

static inline uint64_t lt_now_ns(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

// A signal may cut it short.
static inline void lt_sleep_ns(uint64_t span) {
  struct timespec parts = {(time_t)(span / 1000000000), (long)(span % 1000000000)};
  nanosleep(&parts, NULL);
}

#endif
