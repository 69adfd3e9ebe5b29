// The flags of LIBOMPTARGET_INFO, and the pieces of its lines. Scripts match on LLVM's wording.
#ifndef LIGHTER_OBSERVE_INFO_LINE_H
#define LIGHTER_OBSERVE_INFO_LINE_H

#include "watch/event.h"

#include <inttypes.h>
#include <stdio.h>

enum {
  LT_INFO_ARGUMENTS = 0x1,
  LT_INFO_LOOKUPS = 0x2,
  LT_INFO_TABLE = 0x4,
  LT_INFO_CHANGES = 0x8,
  LT_INFO_LAUNCHES = 0x10,
  LT_INFO_COPIES = 0x20,
  LT_INFO_ABSENCES = 0x40,
};

#define LT_INFO_ADDRESS "0x%016" PRIxPTR

extern _Atomic uint32_t lt_info_flags;

typedef struct {
  const char *part; // of LLVM's runtime, which starts the line
  int device;
} lt_info_voice;

static inline lt_info_voice lt_info_voice_of(int device) {
  return (lt_info_voice){"omptarget", device};
}

// One whole line, however long, in one write.
void lt_info_say(lt_info_voice voice, const char *format, ...) LT_PRINTF(2, 3);

// The same for a device, if `flag` is set. Otherwise the arguments are not evaluated.
#define LT_INFO(flag, observed, ...)                                                               \
  do {                                                                                             \
    if (lt_info_flags & (flag)) lt_info_say(lt_info_voice_of((observed)->number), __VA_ARGS__);    \
  } while (0)

// "a[0:n]", or "unknown".
lt_label lt_info_name(const char *name);

// "heat.c:12:1", or "unknown:0:0".
lt_label lt_info_place(lt_position position);
lt_label lt_info_place_of(const lt_activity *construct);

#endif
